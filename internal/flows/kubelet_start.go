package flows

import (
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// refusedAtStart weighs a state in which the kubelet does not start. One that
// is already up has not met it yet, so there it is a warning.
func refusedAtStart(env Env, detail msg.Message, cause CauseID, about lines, evidence ...Evidence) Result {
	if !kubeletFailing(env) {
		return warned(detail, found(cause, Likely, append(evidence, Evidence{Text: msg.New("evidence.next-start-fails")})...))
	}
	if said := kubeletComplaint(env, about); said != nil {
		return failed(detail, found(cause, Confirmed, append(evidence, said...)...))
	}
	return failed(detail, found(cause, env.unlessSettling(Likely), evidence...))
}

// otherObstacle names a second cause that would keep the kubelet from starting.
func otherObstacle(env Env, fixed CauseID) (CauseID, bool) {
	ownRuntime := env.Node.Layout.Runtime.Service != env.Node.Layout.Kubelet
	for _, cause := range env.Catalog.Causes() {
		stops := cause.Has(StopsKubelet) || cause.Has(StopsRuntime) && ownRuntime
		isSeen := func(f Finding) bool { return f.Cause == cause.ID && f.Confidence != Possible }
		if stops && cause.ID != fixed && slices.ContainsFunc(env.Result(cause.Check).Findings, isSeen) {
			return cause.ID, true
		}
	}
	return "", false
}

// thenRestartKubelet completes a plan whose steps the kubelet notices only as it starts.
// For a mere warning it is left running.
func thenRestartKubelet(env Env, f Finding, p plan.Plan) (plan.Plan, error) {
	kubelet := env.Node.Layout.Kubelet
	p.Risk = p.Risk.AtLeast(plan.Safe)
	if f.Warning {
		if kubelet.Unit != "" {
			p.Steps = append(p.Steps, plan.Do(plan.ReloadUnits, facts.Service{}))
		}
		p.Effects = append(p.Effects, msg.New("effect.kubelet-left-running"))
		return p, nil
	}
	p.Steps, p.UndoRisk = append(p.Steps, restart(kubelet)...), plan.Disruptive
	p.UndoEffects = append(p.UndoEffects, msg.New("effect.fault-returns"))
	if kubelet == env.Node.Layout.Runtime.Service || env.Node.Layout.Runtime.Generated {
		p.Risk = p.Risk.AtLeast(plan.Disruptive)
		p.Effects = append(p.Effects, msg.New("effect.supervisor-restarts", "unit", kubelet.Unit))
	} else {
		p.Effects = append(p.Effects, msg.New("effect.kubelet-restarts"))
	}
	switch other, blocked := otherObstacle(env, f.Cause); {
	case !blocked:
		p.Verify = append(p.Verify, string(kubeletRunningCheck))
	case kubeletFailing(env):
		p.Effects = append(p.Effects, msg.New("effect.still-blocked", "cause", string(other)))
	default:
		return p, msg.Fail("refuse.would-not-start", "cause", string(other))
	}
	return p, nil
}
