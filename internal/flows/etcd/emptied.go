package etcd

import (
	"slices"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/etcdstate"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/lists"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// guideToSnapshot names the snapshot to restore, which is not the newest once the empty cluster has taken its own.
func guideToSnapshot(env diagnosis.Env, etcd *facts.Etcd) []diagnosis.Instruction {
	lost := etcdstate.SnapshotsOfLostData(env, etcd)
	if len(lost) == 0 {
		return nil
	}
	s, fix := lost[0], []string{"wizard", "fix", string(EtcdDataMissing), "--remedy"}
	steps := []diagnosis.Instruction{
		diagnosis.Advise(msg.New("guide.keep-snapshots"), append(slices.Clone(fix), keepSnapshotsRemedy)...),
	}
	restore := msg.New("guide.restore-this", "path", s.Path,
		"time", human.Time(s.Modified), "keys", human.Int(s.Contents.Keys))
	if etcd.Managed {
		return append(steps, diagnosis.Advise(restore))
	}
	return append(steps,
		diagnosis.Advise(restore, append(fix, "restore-snapshot", "--answer", ids.AnswerSnapshot+"="+s.Path)...))
}

const keepSnapshotsRemedy = "safeguard-snapshots"

// safeguardSnapshots copies the newest good ones to where no retention reaches them.
func safeguardSnapshots(env diagnosis.Env, f diagnosis.Finding) (plan.Plan, error) {
	const kept = 3
	etcd := env.Node.Layout.Etcd
	lost := lists.First(kept, etcdstate.SnapshotsOfLostData(env, etcd))
	if len(lost) == 0 || f.Confidence == diagnosis.Possible {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	copies, need := plan.Safeguard{Others: keptWith(env, etcd)}, int64(0)
	for _, s := range lost {
		copies.Others, need = append(copies.Others, s.Path), need+s.Size
	}
	copied, err := placeSafeguard(env, copies, etcd.DataDir, need, 0)
	return plan.Plan{
		Why: msg.New("why.safeguard-snapshots"), Risk: plan.Safe, Steps: []plan.Step{{Action: copied}},
	}, err
}

// stopEtcd keeps a member from creating a cluster, so that the rest of the node can be repaired before its data is.
func stopEtcd(env diagnosis.Env, f diagnosis.Finding) (plan.Plan, error) {
	etcd := env.Node.Layout.Etcd
	if f.Warning || etcd.Joins || etcd.Fallback != nil || !wouldStart(env, etcd) {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	return plan.Plan{
		Why: msg.New("why.stop-etcd"), Risk: plan.Disruptive, Steps: []plan.Step{keepStopped(env, etcd)},
	}, noInstallerRestore(env)
}

// wouldStart is true of a static pod even while the kubelet is stopped: the kubelet's repair would start it.
func wouldStart(env diagnosis.Env, etcd *facts.Etcd) bool {
	return etcdstate.AwaitsStart(env, etcd) || etcd.StaticPod && !etcd.Absent && !etcdstate.Listens(env, etcd)
}

// keepStopped has no undo: start-etcd or a recovery starts the member again, once that is safe.
func keepStopped(env diagnosis.Env, etcd *facts.Etcd) plan.Step {
	hold := distro.Of(env.Node).StopEtcd(etcd)
	hold.Empty = true
	return plan.Step{Action: &hold}
}
