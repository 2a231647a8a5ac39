package webhook

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// onBackend is a remedy that works on the backend of a finding.
func onBackend(id string, remedy func(diagnosis.Env, backend) (plan.Plan, error)) diagnosis.Remedy {
	return diagnosis.Remedy{ID: id, Plan: func(env diagnosis.Env, f diagnosis.Finding) (plan.Plan, error) {
		if backendOf(f) == nil {
			return plan.Plan{}, diagnosis.ErrDoesNotApply
		}
		b, err := backendOf(f).load(env)
		if err != nil {
			return plan.Plan{}, err
		}
		return remedy(env, b)
	}}
}

// callsWork names the checks that show a backend at work.
// Its policy is back by then, or the dry run would prove nothing.
func (b backend) callsWork() []string {
	if b.all[0].Aggregated {
		return diagnosis.VerifyBy(ids.AggregatedAPIsCheck)
	}
	return diagnosis.VerifyBy(webhookEndpointsCheck, ids.WebhookNetworkCheck,
		webhookPodCheck, webhookTLSCheck, ids.WebhookAdmissionCheck, webhookEnforcedCheck)
}

func scaleUp(env diagnosis.Env, b backend) (plan.Plan, error) {
	workload, scaledDown := b.scaledDown()
	if !scaledDown {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	scale := &plan.Scale{
		Credentials: env.Node.Layout.Admin, Namespace: b.ref.Namespace, Deployment: workload.Name, To: 1,
	}
	if workload.Kind != facts.Deployments {
		scale.Kind = workload.Kind
	}
	return b.withPolicyRestored(env, plan.Plan{
		Why: msg.New("why.scale-up", "deployment", workload.Name), Risk: plan.Disruptive,
		Steps: []plan.Step{{Action: scale}},
		Effects: []msg.Message{
			msg.New("effect.pod-starts"), msg.New("effect.was-scaled-down", "name", workload.Name),
		},
		UndoEffects: []msg.Message{msg.New("effect.webhook-stops")},
		Lasting:     msg.New("lasting.replicas"),
	}, b.gates(false, false), plan.Await{}), nil
}

func raiseLimit(env diagnosis.Env, b backend) (plan.Plan, error) {
	pods := slices.DeleteFunc(b.crashing(), func(pod facts.Pod) bool { return !outgrew(pod) })
	if len(pods) == 0 || len(b.Workloads) != 1 {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	exit, workload := pods[0].LastExit, b.Workloads[0]
	set := &plan.SetField{
		Credentials: env.Node.Layout.Admin,
		Object:      facts.WorkloadPath(b.ref.Namespace, cmp.Or(workload.Kind, facts.Deployments), workload.Name),
		Field: facts.Field{
			"spec", "template", "spec", "containers", facts.Named(exit.Container), "resources", "limits", "memory",
		}, From: strconv.Quote(exit.MemoryLimit),
	}
	// It differs where a LimitRange gave the pod its limit, or where that has been raised already.
	declared, err := facts.FieldValue.Ask(env,
		facts.FieldQuery{Credentials: set.Credentials, Object: set.Object, Field: set.Field})
	limit, parseErr := resource.ParseQuantity(exit.MemoryLimit)
	if declared != set.From || parseErr != nil {
		return plan.Plan{}, cmp.Or(err, diagnosis.ErrDoesNotApply)
	}
	limit.Add(limit)
	set.To = strconv.Quote(limit.String())
	p := plan.Plan{
		Why:  msg.New("why.raise-limit", "limit", exit.MemoryLimit),
		Risk: plan.Disruptive, Steps: []plan.Step{{Action: set}},
		Effects:     []msg.Message{msg.New("effect.more-memory", "limit", limit.String())},
		UndoEffects: []msg.Message{msg.New("effect.fault-returns")}, Lasting: msg.New("lasting.limit"),
	}
	if workload.Kind == facts.StatefulSets {
		return b.replacing(env, pods, p, false) // it waits for a broken pod to be ready before it replaces it
	}
	return b.withPolicyRestored(env, p, b.gates(false, false), plan.Await{Deleted: uidsOf(pods)}), nil
}

func breakDeadlock(env diagnosis.Env, b backend) (plan.Plan, error) {
	hooks, _ := b.deadlock(env)
	if hooks == nil {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	p := plan.Plan{
		Why: msg.New("why.break-deadlock"), Lasting: msg.New("lasting.exempt-namespace", "namespace", b.ref.Namespace),
	}
	await := plan.Await{}
	// A pod that crashes over its own webhook may be minutes from its next try.
	crashing := replaceable(b.crashing())
	p.Steps, await.Deleted = b.removals(env, crashing), uidsOf(crashing)
	for _, workload := range b.Workloads {
		if workload.Replicas > 0 {
			await.Retry = workload.Creator
		}
	}
	return b.withPolicyRestored(env, p, hooks, await), nil
}

// removeEntry is for what an uninstalled program left behind.
// Rancher's is never that, and a CRD's objects would become unreadable.
func removeEntry(env diagnosis.Env, b backend) (plan.Plan, error) {
	if b.Found || slices.ContainsFunc(b.all,
		func(h facts.Webhook) bool { return h.Conversion || strings.HasSuffix(h.Configuration, "cattle.io") }) {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	if env.Answers[ids.AnswerUninstalled] != b.Target() {
		return plan.Plan{}, &diagnosis.Question{Key: ids.AnswerUninstalled, Choices: []string{b.Target()}}
	}
	p := plan.Plan{
		Why: msg.New("why.remove-entry", "service", b.Target()), Risk: plan.Disruptive,
		UndoEffects: []msg.Message{msg.New("effect.fault-returns")},
		Verify:      diagnosis.VerifyBy(ids.WebhookListCheck, webhookServiceCheck, ids.AggregatedAPIsCheck),
	}
	for _, hook := range b.all {
		query := facts.FieldQuery{Credentials: env.Node.Layout.Admin, Object: hook.Object(), Field: hook.Entry()}
		if hook.Aggregated {
			query.Field = facts.Field{"metadata", "uid"}
		}
		now, err := facts.FieldValue.Ask(env, query)
		if err != nil {
			return p, err
		}
		if hook.Aggregated {
			p.Steps = append(p.Steps, plan.Step{
				Action: &plan.Delete{Credentials: query.Credentials, Object: query.Object, UID: strings.Trim(now, `"`)},
			})
			p.Effects = append(p.Effects, msg.New("effect.api-removed", "name", hook.Name))
			continue
		}
		p.Steps = append(p.Steps, plan.Step{
			Action: &plan.SetField{
				Credentials: query.Credentials, Object: query.Object, Field: query.Field, From: now, To: facts.Absent,
			},
		})
		p.Effects = append(p.Effects,
			msg.New("effect.never-checked", "name", hook.Name, "requests", strings.Join(hook.Matches, "; ")))
	}
	return p, nil
}
