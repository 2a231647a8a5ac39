package etcd

import (
	"path"
	"slices"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// workspace has a rebuild's room, and its safeguard's.
func (r recovery) workspace(env diagnosis.Env, from dataSource) (*plan.Rebuild, *plan.Safeguard, error) {
	need := from.size + plan.WALRoom
	if from.snapshot != "" {
		need += from.size
	}
	keep, err := roomBesideData(env, r.Etcd.DataDir, need)
	if err != nil {
		return nil, nil, err
	}
	copied, err := safeguardStopped(env, r.Etcd, r.data, need)
	return &plan.Rebuild{
		Workspace: r.data.Workspace, Snapshot: from.snapshot, Checksum: from.checksum,
		DataDir: r.Etcd.DataDir, Owner: r.Etcd.Owner, KeepFree: keep,
	}, copied, err
}

// rebuildOrder stages a snapshot before anything stops. The member's own files must be closed first.
func rebuildOrder(rebuild *plan.Rebuild, copied *plan.Safeguard) (before, stopped []plan.Step) {
	if rebuild.Snapshot != "" && !inspect.IsUnder(rebuild.Snapshot, path.Join(rebuild.DataDir, "member")) {
		return []plan.Step{{Action: rebuild}}, []plan.Step{{Action: copied}}
	}
	return nil, []plan.Step{{Action: copied}, {Action: rebuild}}
}

// rebuildSteps make the new member beside the old, so that no one-shot flag is ever in its settings.
func (r recovery) rebuildSteps(env diagnosis.Env, from dataSource, silence []plan.Step) ([]plan.Step, error) {
	rebuild, copied, err := r.workspace(env, from)
	if err != nil {
		return nil, err
	}
	if rebuild.Tool, err = etcdTool(env, r.Etcd, from, rebuild.Workspace); err != nil {
		return nil, err
	}
	member := path.Join(r.Etcd.DataDir, "member")
	swap := plan.Swap{Live: member, Spare: plan.Staged(rebuild.Workspace)}
	beforeUndo := &plan.Safeguard{Closed: member, Into: copied.Into, KeepFree: copied.KeepFree}
	before, stopped := rebuildOrder(rebuild, copied)
	steps := slices.Concat(before, whileAllStopped(env, r.Etcd, r.data,
		slices.Concat(stopped, silence, []plan.Step{{Action: &swap, BeforeUndo: beforeUndo}})...))
	if kubelet := inspect.ServiceState(env, env.Node.Layout.Kubelet); kubelet.Running {
		steps = append(steps, plan.Do(plan.Restart, env.Node.Layout.Kubelet))
	}
	return steps, nil
}

// resetSteps leave the work to RKE2 or k3s, which also restore their certificates from the data.
func (r recovery) resetSteps(env diagnosis.Env, from dataSource, silence []plan.Step) ([]plan.Step, error) {
	rebuild, copied, err := r.workspace(env, from)
	if err != nil {
		return nil, err
	}
	reset := plan.Reset{Unit: r.Etcd.Service.Unit, Args: []string{"--cluster-reset"}}
	before, stopped := []plan.Step(nil), []plan.Step{{Action: copied}}
	if from.snapshot == "" {
		reset.Flag = path.Join(path.Dir(r.Etcd.DataDir), "reset-flag")
	} else {
		if inspect.IsUnder(rebuild.Workspace, r.Etcd.DataDir) {
			// they rename that directory, which a mount point does not allow
			return nil, msg.Fail("refuse.data-is-mount", "path", r.Etcd.DataDir)
		}
		before, stopped = rebuildOrder(rebuild, copied)
		reset.Args = append(reset.Args,
			"--cluster-reset-restore-path="+path.Join(rebuild.Workspace, plan.StagedSnapshot), "--etcd-s3=false")
	}
	for _, file := range r.Etcd.Fallback { // or k3s may copy the empty cluster's objects into the restored one
		stopped = append(stopped, plan.Step{Action: &plan.MoveAside{Path: file}})
	}
	if r.Etcd.JoinsAt != "" {
		reset.Args = append(reset.Args, "--server=")
	}
	steps := whileStopped(env, r.Etcd, r.data,
		slices.Concat(stopped, silence, []plan.Step{{Action: &reset, Commits: true}})...)
	if r.Etcd.Fallback != nil { // what is stopped is no etcd, and a failure starts it again
		steps[0].Action = &plan.Hold{Services: plan.As[*plan.Hold](steps[0]).Services}
	}
	return append(before, steps...), nil
}
