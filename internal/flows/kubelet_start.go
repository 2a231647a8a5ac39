package flows

import (
	"slices"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/logs"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// kubeletComplaint quotes one of those lines if it still holds: a failing kubelet
// last exited over it, or a running one has just said it.
func kubeletComplaint(env Env, about lines) []Evidence {
	const justNow, sameExit = 2 * time.Minute, 5 * time.Second
	process, _ := kubeletProcess(env)
	failing := kubeletFailing(env)
	current := func(log facts.Log, match logs.Match) bool {
		if !failing {
			return within(log, match, min(justNow, process.UpFor))
		}
		exit, _ := lastMatch(log, exitLine, commandLine)
		return match.Last.IsZero() && exit.LastLine <= match.LastLine || exit.Last.Sub(match.Last) <= sameExit
	}
	said := complaintIn(env, env.Node.Layout.KubeletLog, about, current)
	if said == nil && failing && env.Node.Layout.KubeletIsChild {
		// RKE2 makes some of the kubelet's checks itself, and then never starts it.
		said = complaintIn(env, supervisorLog(env), about, current)
	}
	return said
}

// runtimeComplaint quotes one of those lines from the runtime's log, unless it has recovered since.
func runtimeComplaint(env Env, about lines) []Evidence {
	runtime := env.Node.Layout.Runtime
	if runtime.Service.Unit == "" {
		return nil
	}
	process, _ := facts.ServiceState.Ask(env, runtime.Service)
	return complaintIn(env, runtimeLog(env), about, func(log facts.Log, match logs.Match) bool {
		return !process.Running || within(log, match, process.UpFor+5*time.Second)
	})
}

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
	obstacles := []CauseID{
		CgroupControllerMissing, CgroupVersionUnsupported, CRIUnavailable, KernelDefaultsProtected, KmsgUnavailable,
		KubeletConfigInvalid, KubeletConfigMissing, SwapEnabled,
	}
	if runtime := env.Node.Layout.Runtime; runtime.Service != env.Node.Layout.Kubelet {
		obstacles = append(obstacles, RuntimeDown)
	}
	for _, check := range []*Check{kernelCheck, kubeletConfigCheck, runtimeCheck} {
		for _, f := range check.Run(env).findings {
			if f.Cause != fixed && f.Confidence != Possible && slices.Contains(obstacles, f.Cause) {
				return f.Cause, true
			}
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
		p.Verify = append(p.Verify, kubeletRunningCheck.ID)
	case kubeletFailing(env):
		p.Effects = append(p.Effects, msg.New("effect.still-blocked", "cause", string(other)))
	default:
		return p, msg.Fail("refuse.would-not-start", "cause", string(other))
	}
	return p, nil
}
