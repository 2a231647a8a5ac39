// Package guard holds the rules of docs/safety.md, which every plan must pass.
package guard

import (
	"cmp"
	"slices"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/etcdstate"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// Rules come in this order so that nothing is asked about a plan that would be refused.
func Rules() []diagnosis.Rule {
	return []diagnosis.Rule{
		{Name: "risk-to-pods", Apply: raiseRisk},
		{Name: "restart-count", Apply: resetRestartCount},
		{Name: "docker-root", Apply: guardDockerRoot},
		{Name: "data-directory", Apply: onMember(guardDataDirectory)},
		{Name: "follow-up", Apply: onMember(guardFollowUp)},
		{Name: "manifests", Apply: guardManifests},
		{Name: "kubelet", Apply: guardKubeletWorks},
		{Name: "etcd-start", Apply: onMember(guardEtcdStart)},
		{Name: "best-copy", Apply: onMember(guardBestCopy)},
		{Name: "pod-disks", Apply: guardPodDisks},
		{Name: "risk", Apply: rateRisk},
	}
}

func onMember(apply func(diagnosis.Env, *facts.Etcd, *plan.Plan) error) func(diagnosis.Env, *plan.Plan) error {
	return func(env diagnosis.Env, p *plan.Plan) error {
		if env.Node.Layout.Etcd == nil {
			return nil
		}
		return apply(env, env.Node.Layout.Etcd, p)
	}
}

func hasStep(p *plan.Plan, is func(plan.Step) bool) bool { return slices.ContainsFunc(p.Steps, is) }

// isNew is false of an undo, and of the rest of a fix. Their questions were answered when the fix was planned.
func isNew(p *plan.Plan) bool { return p.Undoes == "" && p.Finishes == "" }

// guardDataDirectory leaves the member's files to recoveries, and refuses those where a copy would miss some.
func guardDataDirectory(env diagnosis.Env, etcd *facts.Etcd, p *plan.Plan) error {
	if hasStep(p, func(s plan.Step) bool { return touchesData(etcd, s) }) {
		return msg.Fail("refuse.etcd-data", "path", etcd.DataDir)
	}
	if p.Undoes != "" || !plan.Any(p.Steps,
		func(safeguard *plan.Safeguard) bool { return inspect.IsUnder(safeguard.Closed, etcd.DataDir) }) {
		return nil
	}
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	if data.Link != "" {
		return msg.Fail("refuse.data-link", "path", data.Link)
	}
	return err
}

// guardFollowUp fits an undo, or the rest of a fix, to what has happened since.
func guardFollowUp(env diagnosis.Env, etcd *facts.Etcd, p *plan.Plan) error {
	if p.Undoes != "" && plan.Has[*plan.Safeguard](p.Steps) && !hasStep(p, plan.Step.Recovers) {
		p.Steps = withoutIdlePause(env, etcd, p.Steps)
	}
	return cmp.Or(guardUndoneRestore(env, etcd, *p), guardStaleRecovery(env, etcd, *p))
}

// withoutIdlePause drops the stop and start around a safety copy when there is no
// etcd to pause, as after a fix that failed. The copy still refuses open files.
func withoutIdlePause(env diagnosis.Env, etcd *facts.Etcd, steps []plan.Step) []plan.Step {
	process, err := facts.ServiceState.Ask(env, etcd.Service)
	if process.Running || err != nil && !facts.Is(err, facts.Down) {
		return steps
	}
	return slices.DeleteFunc(slices.Clone(steps), func(s plan.Step) bool {
		c := plan.As[*plan.Control](s)
		return c != nil && c.Service == etcd.Service
	})
}

// guardUndoneRestore refuses to take back the data of a cluster that others have since joined.
func guardUndoneRestore(env diagnosis.Env, etcd *facts.Etcd, p plan.Plan) error {
	if !plan.Any(p.Steps, func(swap *plan.Swap) bool {
		return swap.Back != nil && inspect.IsUnder(swap.Live, etcd.DataDir)
	}) {
		return nil
	}
	if own := diagnosis.Need(env, facts.EtcdStatus, etcd.Client); own.Quorum && len(own.Members) > 1 {
		return msg.Fail("refuse.others-joined")
	}
	return nil
}

// guardStaleRecovery refuses to finish replacing the data of a member that has recovered some other way.
func guardStaleRecovery(env diagnosis.Env, etcd *facts.Etcd, p plan.Plan) error {
	replaces := plan.Has[*plan.Swap](p.Steps) || plan.Has[*plan.Reset](p.Steps)
	if p.Finishes == "" || !replaces || !etcdstate.IsHealthy(env, etcd) {
		return nil
	}
	cause := env.Catalog.Cause(diagnosis.CauseID(p.Cause))
	if cause == nil || !env.Result(cause.Check).Found(cause.ID) {
		return msg.Fail("refuse.no-longer")
	}
	return nil
}

// remedyOf is the one that made a plan, or the fix that the plan undoes or finishes.
func remedyOf(env diagnosis.Env, p *plan.Plan) diagnosis.Remedy {
	return env.Catalog.Remedy(diagnosis.CauseID(p.Cause), p.Remedy)
}
