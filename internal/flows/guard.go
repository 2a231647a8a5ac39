package flows

import (
	"cmp"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// Guard applies the rules that protect etcd to any plan, an undo included. It
// refuses one that could found an empty cluster, and makes one that interrupts
// a serving member destructive, as is one that empties a file.
func Guard(env Env, p plan.Plan) (plan.Plan, error) {
	p.Node = env.Node.Hostname
	if slices.ContainsFunc(p.Steps, func(s plan.Step) bool { return s.Truncate != nil }) {
		p.Risk = plan.Destructive
	}
	etcd := env.Node.Layout.Etcd
	if etcd == nil {
		return guardEmbeddedAPI(env, p), nil
	}
	if p.Undoes != "" && slices.ContainsFunc(p.Steps, func(s plan.Step) bool { return s.Safeguard != nil }) && !slices.ContainsFunc(p.Steps, plan.Step.Recovers) {
		p.Steps = withoutIdlePause(env, etcd, p.Steps)
	}
	if err := cmp.Or(guardUndoneRestore(env, etcd, p), guardStaleRecovery(env, etcd, p)); err != nil {
		return p, err
	}
	starts, interrupts := false, p.RestartsPods && etcd.StaticPod
	for _, step := range p.Steps {
		if touchesData(etcd, step) {
			return p, msg.Fail("refuse.etcd-data", "path", etcd.DataDir)
		}
		impact := impactOnEtcd(env.Node, step)
		starts, interrupts = starts || impact.starts, interrupts || impact.interrupts
	}
	if starts {
		if err := safeToStartEtcd(env, etcd, slices.ContainsFunc(p.Steps, bringsData)); err != nil {
			return p, err
		}
	}
	if !interrupts {
		// A restore stops every member on purpose, so waking one is never merely safe.
		if slices.ContainsFunc(p.Steps, func(s plan.Step) bool { return s.Release != nil || s.Control != nil && s.Control.Verb == plan.Start }) && starts && !slices.ContainsFunc(p.Steps, bringsData) {
			p.Risk = p.Risk.AtLeast(plan.Disruptive)
			p.Effects = append(slices.Clone(p.Effects), msg.New("effect.etcd-starts"))
		}
		return p, nil
	}
	saysSo := p.Risk == plan.Destructive && slices.ContainsFunc(p.Steps, plan.Step.Recovers)
	// A member that could not be asked may well be serving.
	if health, err := facts.EtcdHealth.Ask(env, etcd.Health); (err != nil || health.Listening) && !saysSo {
		p.Risk = plan.Destructive
		p.Effects = append(slices.Clone(p.Effects), msg.New("effect.interrupts-etcd"))
	}
	return p, nil
}

// guardEmbeddedAPI is for k3s without etcd, whose API server ends with its service all the same.
func guardEmbeddedAPI(env Env, p plan.Plan) plan.Plan {
	interrupts := func(s plan.Step) bool {
		return s.Control != nil && s.Control.Service == env.Node.Layout.Kubelet && (s.Control.Verb == plan.Stop || s.Control.Verb == plan.Restart)
	}
	if env.Node.Distribution != facts.K3s || !env.Node.Has(facts.ControlPlaneRole) || p.Risk == plan.Destructive || !slices.ContainsFunc(p.Steps, interrupts) {
		return p
	}
	if server, _ := apiServer(env, ""); server.Served != nil {
		p.Risk, p.Effects = plan.Destructive, append(slices.Clone(p.Effects), msg.New("effect.api-restarts"))
	}
	return p
}

// withoutIdlePause drops the stop and start around a safety copy when there is no
// etcd to pause, as after a fix that failed. The copy still refuses open files.
func withoutIdlePause(env Env, etcd *facts.Etcd, steps []plan.Step) []plan.Step {
	if process, err := facts.ServiceState.Ask(env, etcd.Service); process.Running || err != nil && !facts.Is(err, facts.Down) {
		return steps
	}
	return slices.DeleteFunc(slices.Clone(steps), func(s plan.Step) bool { return s.Control != nil && s.Control.Service == etcd.Service })
}

// guardUndoneRestore refuses to take back the data of a cluster that others have since joined.
func guardUndoneRestore(env Env, etcd *facts.Etcd, p plan.Plan) error {
	if !slices.ContainsFunc(p.Steps, func(s plan.Step) bool {
		return s.Swap != nil && s.Swap.Back != nil && liesIn(s.Swap.Live, etcd.DataDir)
	}) {
		return nil
	}
	if own, _ := facts.EtcdStatus.Ask(env, etcd.Client); own.Quorum && len(own.Members) > 1 {
		return msg.Fail("refuse.others-joined")
	}
	return nil
}

// guardStaleRecovery refuses to finish replacing the data of a member that has recovered some other way.
func guardStaleRecovery(env Env, etcd *facts.Etcd, p plan.Plan) error {
	replaces := slices.ContainsFunc(p.Steps, func(s plan.Step) bool { return s.Swap != nil || s.Reset != nil })
	if p.Finishes == "" || !replaces || !etcdIsWell(env, etcd) {
		return nil
	}
	if cause := CauseByID(CauseID(p.Cause)); cause == nil || !slices.ContainsFunc(cause.Check.Run(env).findings, func(f Finding) bool { return f.Cause == cause.ID }) {
		return msg.Fail("refuse.no-longer")
	}
	return nil
}

// bringsData is true of a step after which the data is not what it is now. Its Release looks again.
func bringsData(s plan.Step) bool {
	return s.Swap != nil || s.Reset != nil || s.BeforeUndo != nil || s.Release != nil && s.Release.Empty
}

func safeToStartEtcd(env Env, etcd *facts.Etcd, dataChanges bool) error {
	if etcd.Problem != nil {
		return msg.Fail("refuse.etcd-unknown").With(etcd.Problem.Error())
	}
	if etcd.ResetSetting != "" {
		return msg.Fail("refuse.etcd-reset-setting", "setting", etcd.ResetSetting)
	}
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	switch {
	case err != nil:
		return msg.Fail("refuse.etcd-unknown").With(err.Error())
	case dataChanges:
	case data.Unmounted != "":
		return msg.Fail("refuse.unmounted", "mount", data.Unmounted)
	case !data.HasWAL:
		return msg.Fail("refuse.etcd-empty", "path", etcd.DataDir)
	}
	return nil
}
