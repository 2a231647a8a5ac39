package webhook

import (
	"slices"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

func (b backend) podsAt(endpoints []facts.Endpoint) (pods []facts.Pod) {
	for _, endpoint := range endpoints {
		if pod, known := b.pod(endpoint.Pod); known && !slices.Contains(uidsOf(pods), pod.UID) {
			pods = append(pods, pod)
		}
	}
	return pods
}

func uidsOf(pods []facts.Pod) (uids []string) {
	for _, pod := range pods {
		uids = append(uids, pod.UID)
	}
	return uids
}

func replaceable(pods []facts.Pod) []facts.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod facts.Pod) bool {
		return !pod.Controlled || pod.State == "Terminating"
	})
}

// removals delete the pods that are not ready. A ready one may do other work than answer
// the webhook, so each is evicted only once the one before it has been replaced.
func (b backend) removals(env diagnosis.Env, pods []facts.Pod) []plan.Step {
	var deletions, evictions []plan.Step
	evicted := 0
	for _, pod := range pods {
		step := plan.Step{
			Action: &plan.DeletePod{
				Credentials: env.Node.Layout.Admin, Pod: b.podQuery(env, pod.Name).Pod, UID: pod.UID, Evict: pod.Ready,
			},
		}
		if !pod.Ready {
			deletions = append(deletions, step)
			continue
		}
		if evicted > 0 {
			evictions = append(evictions, plan.Step{Action: new(b.awaitNewPods(env, pods, evicted))})
		}
		evictions, evicted = append(evictions, step), evicted+1
	}
	return append(deletions, evictions...)
}

// awaitNewPods waits for that many more ready pods than those that stay.
func (b backend) awaitNewPods(env diagnosis.Env, going []facts.Pod, count int) plan.Await {
	await := plan.Await{Credentials: env.Node.Layout.Admin, Service: b.ref, Deleted: uidsOf(going)}
	await.Pods = b.readyPods(await.Deleted) + count
	return await
}

// readyPods counts those behind the Service, but for the ones with these UIDs.
func (b backend) readyPods(except []string) int {
	return len(slices.DeleteFunc(b.podsAt(b.Endpoints), func(pod facts.Pod) bool {
		return slices.Contains(except, pod.UID)
	}))
}

// replacing ends a plan by having those pods replaced. writesSecrets is set when it, or the new pod, must do that.
func (b backend) replacing(env diagnosis.Env, pods []facts.Pod, p plan.Plan, writesSecrets bool) (plan.Plan, error) {
	if pods = replaceable(pods); len(pods) == 0 {
		return p, diagnosis.ErrDoesNotApply
	}
	ready := slices.DeleteFunc(slices.Clone(pods), func(pod facts.Pod) bool { return !pod.Ready })
	// The eviction would be refused too, but only after the steps before it. One controller's pods share their budget.
	if len(ready) > 0 {
		if budget := b.history(env, ready[0]).Budget; budget != "" {
			return p, msg.Fail("refuse.disruption-budget", "name", budget,
				"command", b.kubectl("delete pod "+ready[0].Name))
		}
	}
	p.Risk, p.Steps, p.Effects = plan.Disruptive, append(p.Steps,
		b.removals(env, pods)...), append(p.Effects, msg.New("effect.pod-replaced"))
	return b.withPolicyRestored(env, p, b.gates(writesSecrets, true),
		b.awaitNewPods(env, pods, max(len(ready), 1))), nil
}

// replacePod is for a pod that is listed as ready and does not serve; one that crashes would only crash again.
func replacePod(env diagnosis.Env, b backend) (plan.Plan, error) {
	r, err := b.reach(env)
	if err != nil {
		return plan.Plan{}, err
	}
	dead, _ := b.unresponsive(env, r)
	return b.replacing(env, b.podsAt(dead), plan.Plan{Why: msg.New("why.replace-pod")}, false)
}

// reschedulePod does early what the cluster does after five minutes, or never if the pod tolerates that.
func reschedulePod(env diagnosis.Env, b backend) (plan.Plan, error) {
	// A kubelet or a runtime that is merely restarted is Ready again well within this.
	const blip = time.Minute
	var stranded []facts.Pod
	refusal := diagnosis.ErrDoesNotApply
	for _, pod := range replaceable(b.Pods) {
		if !pod.Movable || pod.Ready {
			continue
		}
		switch history := b.history(env, pod); {
		case history.NodeDown == "":
		case inspect.KubeletStartingUp(history.NodeDown) || history.NodeDownFor < blip:
			refusal = msg.Fail("refuse.node-may-return", "node", pod.Node)
		case history.OtherNode == "" && history.Unread != nil:
			refusal = history.Unread
		case history.OtherNode == "":
			refusal = msg.Fail("refuse.no-other-node", "node", pod.Node)
		default:
			stranded = append(stranded, pod)
		}
	}
	if stranded == nil {
		return plan.Plan{}, refusal
	}
	history := b.history(env, stranded[0])
	return b.replacing(env, stranded, plan.Plan{
		Why: msg.New("why.move-pod", "node", stranded[0].Node,
			"for", human.Duration(history.NodeDownFor), "other", history.OtherNode),
		Effects: []msg.Message{msg.New("effect.pod-lingers")},
	}, false)
}
