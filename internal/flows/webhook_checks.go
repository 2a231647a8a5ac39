package flows

import (
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const webhookListCheck CheckID = "webhook-configurations"

var _ = webhookSubject.AddCheck(Check{
	ID:        webhookListCheck,
	Run:       checkWebhookList,
	DependsOn: []CheckID{serverCheck},
	Annotate:  func(env Env, report *Report) { report.Callees = callees(env) },
})

const conversionListCheck CheckID = "conversion-webhooks"

var _ = webhookSubject.AddCheck(Check{
	ID:       conversionListCheck,
	Run:      checkConversionList,
	Requires: webhookListCheck,
})

const relaxedCheck CheckID = "webhook-enforced"

var _ = webhookSubject.AddCheck(Check{
	ID:       relaxedCheck,
	Run:      checkRelaxed,
	Schedule: InEveryWalk,
})

const egressCheck CheckID = "webhook-egress"

// The hops between the API server and a webhook, in order.
var _ = webhookSubject.AddCheck(Check{
	ID:        egressCheck,
	Run:       eachOf(backends, judgeEgress),
	DependsOn: []CheckID{httpProxyCheck},
	Requires:  webhookListCheck,
})

const serviceCheck CheckID = "webhook-service"

var _ = webhookSubject.AddCheck(Check{
	ID:       serviceCheck,
	Run:      eachOf(backends, judgeService),
	Requires: webhookListCheck,
})

const endpointsCheck CheckID = "webhook-endpoints"

var _ = webhookSubject.AddCheck(Check{
	ID:        endpointsCheck,
	Run:       eachOf(backends, judgeEndpoints),
	DependsOn: []CheckID{backendCheck},
	Requires:  webhookListCheck,
})

const podRouteCheck CheckID = "webhook-network"

var _ = webhookSubject.AddCheck(Check{
	ID:        podRouteCheck,
	Run:       eachOf(backends, judgeNetwork),
	DependsOn: []CheckID{firewallCheck, httpProxyCheck, kubeProxyCheck},
	Requires:  webhookListCheck,
})

const backendCheck CheckID = "webhook-pod"

var _ = webhookSubject.AddCheck(Check{
	ID:       backendCheck,
	Run:      eachOf(backends, judgePods),
	Requires: webhookListCheck,
})

const stableCheck CheckID = "webhook-stable"

var _ = webhookSubject.AddCheck(Check{
	ID:       stableCheck,
	Run:      eachOf(backends, judgeStability),
	Requires: webhookListCheck,
})

const tlsCheck CheckID = "webhook-tls"

var _ = webhookSubject.AddCheck(Check{
	ID:       tlsCheck,
	Run:      eachOf(backends, judgeTLS),
	Requires: webhookListCheck,
})

const admissionCheck CheckID = "webhook-admission"

var _ = webhookSubject.AddCheck(Check{
	ID:        admissionCheck,
	Run:       eachOf(backends, judgeAdmission),
	DependsOn: []CheckID{egressCheck, serviceCheck, endpointsCheck, podRouteCheck, backendCheck, stableCheck, tlsCheck},
	Requires:  webhookListCheck,
})

const aggregatedCheck CheckID = "aggregated-apis"

var _ = webhookSubject.AddCheck(Check{
	ID:        aggregatedCheck,
	Run:       eachOf(aggregatedBackends, judgeAggregated),
	DependsOn: []CheckID{firewallCheck, httpProxyCheck},
	Requires:  webhookListCheck,
})

// hopChecks are those at which a fault of a backend can show.
var hopChecks = []CheckID{
	egressCheck, serviceCheck, endpointsCheck, podRouteCheck, backendCheck, stableCheck, tlsCheck, admissionCheck, aggregatedCheck,
}

func checkWebhookList(env Env) (Result, error) {
	if env.Node.Layout.Admin.Kubeconfig == "" {
		return notApplicable(), nil
	}
	hooks, err := listCallees(env, facts.Webhooks)
	return passed(msg.New("detail.webhooks", "count", itoa(len(hooks)))), err
}

func checkConversionList(env Env) (Result, error) {
	hooks, err := listCallees(env, facts.ConversionWebhooks)
	if len(hooks) == 0 {
		return notApplicable(), err
	}
	return passed(msg.New("detail.webhooks", "count", itoa(len(hooks)))), err
}

// checkRelaxed is in every tree, and speaks only when there is something to put back.
func checkRelaxed(env Env) (Result, error) {
	hooks, _ := listCallees(env, facts.Webhooks) // webhookListCheck reports a failure
	var results []Result
	for _, b := range groupByBackend(env, hooks) {
		if b.hooks = b.where(func(h facts.Webhook) bool { return h.Relaxed }); len(b.hooks) == 0 {
			continue
		}
		finding := found(WebhookLeftRelaxed, Confirmed)
		for _, hook := range b.hooks {
			finding.Evidence = append(finding.Evidence, Evidence{Text: msg.New("evidence.left-relaxed", "name", hook.Name, "requests", strings.Join(hook.Matches, "; "))})
		}
		results = append(results, warned(raw(b.hooks[0].Name), b.own(env, finding)))
	}
	return worstOf(results), nil
}

func judgeService(env Env, b backend) (Result, error) {
	switch {
	case b.byURL():
		return notApplicable(), nil
	case b.HasPort:
		return passed(raw(b.ref.String())), nil
	}
	text := msg.New("evidence.no-service", "service", b.ref.String())
	if b.Found {
		text = msg.New("evidence.no-service-port", "service", b.ref.String(), "port", itoa(b.ref.Port))
	}
	return b.broken(env, text, found(WebhookServiceMissing, Confirmed, Evidence{Text: text, Source: b.kubectl("get service " + b.ref.Name)})), nil
}

func (b backend) kubectl(command string) string {
	return "kubectl -n " + b.ref.Namespace + " " + command
}

// judgeAdmission is advisory where it has nothing to go on: many healthy webhooks match nothing that is safe to send.
func judgeAdmission(env Env, b backend) (Result, error) {
	if b.failsOpen() {
		return notApplicable(), nil
	}
	admission, err := b.dryRun(env)
	switch {
	case err != nil:
		return Result{Advisory: true}, err
	case admission.Answered && admission.Error != "":
		return passed(msg.New("detail.dry-run-denied")), nil
	case admission.Answered:
		return passed(msg.New("detail.dry-run-passed")), nil
	case admission.Stalled:
		return couldNotCheck(msg.New("detail.dry-run-stalled", "service", b.target())), nil
	case !admission.CallFailed:
		return Result{Status: CouldNotCheck, Advisory: true, Detail: msg.New("detail.no-dry-run", "service", b.target())}, nil
	}
	result := b.broken(env, msg.New("detail.dry-run-failed", "service", b.target()), b.blamedBy(env, admission)...)
	result.Evidence = []Evidence{admissionEvidence(admission)}
	return result, nil
}

// blamedBy reads the API server's own words, for what no hop has shown from here.
func (b backend) blamedBy(env Env, admission facts.Admission) (findings []Finding) {
	shown := b.hopFindings(env)
	shown = slices.DeleteFunc(shown, func(f Finding) bool { return f.Warning })
	said, _ := env.Catalog.Read(admission.Error) // a string always reads
	for _, a := range said {
		finding := found(a.cause.ID, env.unlessSettling(Likely), admissionEvidence(admission))
		isShown := slices.ContainsFunc(shown, func(f Finding) bool { return f.Cause == finding.Cause })
		if a.cause.Symptom != Webhook || isShown || len(shown) > 0 && finding.Cause != WebhookProxyDialFailed {
			continue
		}
		// Where the very same way leads to a finished handshake, it is not the network that is slow.
		if r, err := b.reach(env); finding.Cause == WebhookUnreachable && err == nil && r.exact && len(r.open) > 0 && answersItself(env) {
			finding.Cause = WebhookBackendDown
			finding.Evidence = append(finding.Evidence, Evidence{Text: msg.New("evidence.handler-hangs")})
		}
		findings = append(findings, finding)
	}
	return findings
}

// judgeAggregated walks the same hops, and gives what they show as one finding.
func judgeAggregated(env Env, b backend) (Result, error) {
	call, err := b.dryRun(env)
	finding := found(APIServiceUnavailable, env.unlessSettling(Confirmed))
	for _, api := range b.where(func(h facts.Webhook) bool { return h.Unavailable != "" }) {
		text := msg.New("evidence.api-unavailable", "name", api.Name)
		finding.Evidence = append(finding.Evidence, Evidence{Text: text, Source: "kubectl get apiservice " + api.Name, Quote: api.Unavailable})
	}
	switch {
	case finding.Evidence != nil:
	case call.CallFailed:
		finding.Evidence = []Evidence{admissionEvidence(call)}
	case call.Answered:
		return passed(raw(b.all[0].Name)), nil
	default:
		return couldNotCheck(msg.New("detail.dry-run-stalled", "service", b.target())), err
	}
	var others []Finding
	for _, f := range b.hopFindings(env) {
		if f.Cause == VXLANChecksumOffload {
			others = append(others, f) // the node's own fault, with a fix of its own
			continue
		}
		for _, e := range f.Evidence {
			if e.Text.ID != b.consequence().Text.ID && !slices.ContainsFunc(finding.Evidence, e.same) {
				finding.Evidence = append(finding.Evidence, e)
			}
		}
	}
	result := b.broken(env, raw(b.all[0].Name), finding)
	result.Findings = append(result.Findings, others...)
	return result, nil
}
