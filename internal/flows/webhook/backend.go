package webhook

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/lists"
	"k8s-wizard/internal/msg"
)

// backend is one Service or URL, and the webhooks that call it.
type backend struct {
	facts.Backend
	// ref is zero for a URL.
	ref facts.ServiceRef
	// hooks are those under judgement, which may be only some of all.
	hooks, all []facts.Webhook
}

func (b backend) byURL() bool { return b.ref == facts.ServiceRef{} }

// Target is the Service's namespace and name, or the URL's address.
func (b backend) Target() string {
	if b.byURL() {
		return b.all[0].Address
	}
	return b.ref.String()
}

func (b backend) where(keep func(facts.Webhook) bool) []facts.Webhook {
	return slices.DeleteFunc(slices.Clone(b.all), func(h facts.Webhook) bool { return !keep(h) })
}

func (b backend) failsOpen() bool {
	return !slices.ContainsFunc(b.hooks, func(h facts.Webhook) bool { return !h.FailsOpen })
}

// namedIn reports whether an error is about a call to this backend.
func (b backend) namedIn(text string) bool {
	return strings.Contains(text, "//"+b.ref.Host()) ||
		b.byURL() && slices.ContainsFunc(b.all, func(h facts.Webhook) bool { return failedCalling(text, h) })
}

func failedCalling(text string, hook facts.Webhook) bool {
	return strings.Contains(strings.ReplaceAll(text, `\"`, `"`), "failed calling webhook "+strconv.Quote(hook.Name))
}

// Blocks says which requests depend on a webhook.
func Blocks(hook facts.Webhook) msg.Message {
	switch {
	case hook.Conversion:
		return msg.New("blocks.conversion", "name", hook.Name)
	case hook.Aggregated:
		return msg.New("blocks.aggregated", "name", hook.Name)
	}
	return msg.Raw(strings.Join(hook.Matches, "; "))
}

func (b backend) consequence() diagnosis.Evidence {
	hook := b.hooks[max(slices.IndexFunc(b.hooks, func(h facts.Webhook) bool { return !h.FailsOpen }), 0)]
	switch {
	case !hook.Admits():
		return diagnosis.Evidence{Text: Blocks(hook)}
	case hook.FailsOpen:
		return diagnosis.Evidence{
			Text: msg.New("evidence.webhook-fails-open", "count", human.Int(len(b.hooks)), "name", hook.Name),
		}
	}
	return diagnosis.Evidence{
		Text: msg.New("evidence.webhook-blocks", "count", human.Int(len(b.hooks)), "name", hook.Name),
	}
}

// own makes a finding this backend's.
func (b backend) own(env diagnosis.Env, f diagnosis.Finding) diagnosis.Finding {
	pasted := env.Answers[ids.AnswerError]
	f.Object, f.UnrelatedToPaste = &b, strings.Contains(pasted, "calling webhook") && !b.namedIn(pasted)
	return f.At(b.Target())
}

// broken fails the check, unless requests pass anyway.
func (b backend) broken(env diagnosis.Env, detail msg.Message, findings ...diagnosis.Finding) diagnosis.Result {
	for i, f := range findings {
		f.Evidence = append(slices.Clone(f.Evidence), b.consequence())
		findings[i] = b.own(env, f)
	}
	if b.failsOpen() {
		return diagnosis.Warn(detail, findings...)
	}
	return diagnosis.Fail(detail, findings...)
}

// listCallees asks for one kind of callee. A node without credentials has none.
func listCallees(env diagnosis.Env, kind facts.Kind[facts.Credentials, []facts.Webhook]) ([]facts.Webhook, error) {
	if env.Node.Layout.Admin.Kubeconfig == "" {
		return nil, nil
	}
	return kind.Ask(env, env.Node.Layout.Admin)
}

// backends are those of admission and conversion webhooks.
func backends(env diagnosis.Env) ([]backend, error) {
	hooks, err := listCallees(env, facts.Webhooks)
	if err != nil {
		return nil, err
	}
	converters, _ := listCallees(env, facts.ConversionWebhooks) // its own check reports a failure
	return groupByBackend(env, append(hooks, converters...)), nil
}

func aggregatedBackends(env diagnosis.Env) ([]backend, error) {
	apis, err := listCallees(env, facts.AggregatedAPIs)
	return groupByBackend(env, apis), err
}

func allBackends(env diagnosis.Env) []backend {
	admission, _ := backends(env) // their own checks report a failure
	aggregated, _ := aggregatedBackends(env)
	return append(admission, aggregated...)
}

func groupByBackend(env diagnosis.Env, hooks []facts.Webhook) (list []backend) {
	for _, hook := range hooks {
		b := backend{all: []facts.Webhook{hook}}
		if hook.Service != nil {
			b.ref = *hook.Service
		}
		if b.Target() == "" || env.Target != "" && b.Target() != env.Target {
			continue
		}
		if i := slices.IndexFunc(list,
			func(other backend) bool { return other.ref == b.ref && other.Target() == b.Target() }); i >= 0 {
			list[i].all = append(list[i].all, hook)
		} else {
			list = append(list, b)
		}
	}
	for i := range list {
		list[i].hooks = list[i].all
	}
	return list
}

func (b backend) load(env diagnosis.Env) (_ backend, err error) {
	if b.byURL() {
		b.Backend = facts.Backend{Found: true, HasPort: true, External: true, Address: b.Target()}
	} else {
		b.Backend, err = facts.BackendState.Ask(env,
			facts.BackendQuery{Credentials: env.Node.Layout.Admin, Service: b.ref})
	}
	if b.External && b.Address != "" {
		b.Endpoints = []facts.Endpoint{{Address: b.Address}}
	}
	return b, err
}

// judge looks at one hop of a loaded backend.
type judge func(diagnosis.Env, backend) (diagnosis.Result, error)

func (j judge) run(env diagnosis.Env, b backend) diagnosis.Result {
	b, err := b.load(env)
	var result diagnosis.Result
	if err == nil {
		result, err = j(env, b)
	}
	if err != nil {
		return diagnosis.Result{
			Status: diagnosis.CouldNotCheck, Advisory: result.Advisory, Problem: facts.ProblemOf(b.Target(), err),
		}
	}
	return result
}

// eachOf judges every backend of a list.
func eachOf(list func(diagnosis.Env) ([]backend, error), j judge) func(diagnosis.Env) (diagnosis.Result, error) {
	return func(env diagnosis.Env) (diagnosis.Result, error) {
		all, err := list(env)
		results := lists.Parallel(all, func(b backend) diagnosis.Result { return j.run(env, b) })
		worst := diagnosis.WorstOf(results)
		fine := slices.DeleteFunc(results, func(r diagnosis.Result) bool { return r.Status != diagnosis.OK })
		if worst.Status == diagnosis.OK && !worst.Warned && len(fine) > 1 {
			worst.Detail = msg.New("detail.services", "count", human.Int(len(fine)))
		}
		return worst, err
	}
}

func (b backend) pod(name string) (facts.Pod, bool) {
	i := slices.IndexFunc(b.Pods, func(p facts.Pod) bool { return p.Name == name })
	if i < 0 {
		return facts.Pod{}, false
	}
	return b.Pods[i], true
}

// dryRun tries the backend's webhooks until one gives a clear result.
func (b backend) dryRun(env diagnosis.Env) (facts.Admission, error) {
	var unclear facts.Admission
	for _, hook := range b.hooks {
		if hook.FailsOpen {
			continue // it would be admitted whatever happened
		}
		admission, err := facts.DryRun.Ask(env, facts.DryRunQuery{Credentials: env.Node.Layout.Admin, Webhook: hook})
		if err != nil || admission.Answered || admission.CallFailed || admission.Stalled {
			return admission, err
		}
		unclear = cmp.Or(unclear, admission)
	}
	return unclear, nil
}

func admissionEvidence(admission facts.Admission) diagnosis.Evidence {
	if strings.HasPrefix(admission.Request, "GET ") {
		return diagnosis.Evidence{
			Text: msg.New("evidence.read-failed"), Source: admission.Request, Quote: admission.Error,
		}
	}
	return diagnosis.Evidence{
		Text: msg.New("evidence.dry-run-failed"), Source: admission.Request, Quote: admission.Error,
	}
}

// backendOf is nil for a finding that only a log shows.
func backendOf(f diagnosis.Finding) *backend {
	b, _ := f.Object.(*backend)
	return b
}
