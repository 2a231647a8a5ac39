package flows

import (
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const silentPodsCheck CheckID = "webhook-pods-answer"

// This check tells the firewall's check which pods it must be cutting off, if it has a rule against them.
// Each finding's target is such a pod's address.
var _ = webhookSubject.AddCheck(Check{
	ID:       silentPodsCheck,
	Run:      checkSilentPods,
	Schedule: OnDemand,
})

func checkSilentPods(env Env) (Result, error) {
	if !env.Node.Has(facts.ControlPlaneRole) {
		return notApplicable(), nil
	}
	return worstOf(together(allBackends(env), func(b backend) Result {
		result := judge(judgeNetwork).run(env, b)
		result.Findings = nil
		if result.Status == Failed {
			b, _ = b.load(env) // the result came from these two
			r, _ := b.reach(env)
			for _, dead := range r.silent {
				result.Findings = append(result.Findings, found(WebhookUnreachable, Likely, dead.evidence[0]).at(dead.Address))
			}
		}
		return result
	})), nil
}

const proxiedCallsCheck CheckID = "webhook-calls-direct"

// This check tells the HTTP proxy's check which of the API server's calls fail on their way through one.
var _ = webhookSubject.AddCheck(Check{
	ID:       proxiedCallsCheck,
	Run:      checkProxiedCalls,
	Schedule: OnDemand,
})

func checkProxiedCalls(env Env) (Result, error) {
	lost := slices.Concat(together(allBackends(env), func(b backend) []Evidence {
		b, _ = b.load(env) // the hops' checks report a failure of either
		call, _ := b.dryRun(env)
		if call.CallFailed && !b.External && len(b.Endpoints) > 0 && b.proxied(env) != nil {
			return []Evidence{admissionEvidence(call)}
		}
		return nil
	})...)
	if lost == nil {
		return passed(msg.Message{}), nil
	}
	return failedWithoutCause(msg.New("detail.through-proxy"), lost...), nil
}
