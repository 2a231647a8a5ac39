package etcd

import (
	"cmp"
	"path"
	"slices"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/etcdstate"
	"k8s-wizard/internal/flows/guard"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/flows/repair"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const mountRemedy, forgetDiskRemedy = "mount-etcd-disk", "forget-etcd-disk"

// etcdDisk is the unmounted disk above the data. An automount is not among those listed, so less is known of it.
func etcdDisk(env diagnosis.Env, data facts.DataDir) facts.UnmountedDisk {
	// it only adds to what the data directory shows
	disks := diagnosis.Optional(env, facts.UnmountedDisks, facts.None{})
	i := slices.IndexFunc(disks, func(disk facts.UnmountedDisk) bool { return disk.Point == data.Unmounted })
	if i >= 0 {
		return disks[i]
	}
	return facts.UnmountedDisk{Point: data.Unmounted, Unit: data.MountUnit}
}

// checkBareMountPoint judges a member that has written where its disk should be.
func checkBareMountPoint(
	env diagnosis.Env, etcd *facts.Etcd, data facts.DataDir, f diagnosis.Finding,
) diagnosis.Result {
	detail, beneath := msg.New("detail.no-data", "path", etcd.DataDir), etcdstate.OwnCopy(env, etcd)
	seen := msg.New("evidence.founded-beneath", "ago", human.Duration(data.Beneath))
	if beneath.HoldsData() {
		detail = msg.New("evidence.unmounted", "mount", data.Unmounted)
		seen = msg.New("evidence.data-beneath", "ago", human.Duration(data.Beneath), "keys", etcdstate.KeysOf(beneath))
	}
	f.Evidence = slices.Insert(f.Evidence, 1, diagnosis.Evidence{Text: seen, Source: etcd.DataDir})
	restoredHere := beneath.Kubernetes.ID != "" &&
		beneath.Kubernetes.Created.Before(data.Founded.Add(-etcdstate.InstallTime))
	if etcdstate.IsHealthy(env, etcd) && beneath.HoldsData() &&
		(restoredHere || data.Beneath > etcdstate.SettledAfter && !etcdstate.LacksMarker(env, etcd.Client)) {
		return diagnosis.Warn(detail, f) // the cluster lives here now; the risk is that the disk comes back
	}
	return diagnosis.Fail(detail, f)
}

func guideToDisk(env diagnosis.Env, etcd *facts.Etcd, data facts.DataDir) []diagnosis.Instruction {
	disk := etcdDisk(env, data)
	forget := []string{"wizard", "fix", string(EtcdDataMissing), "--remedy", forgetDiskRemedy}
	switch {
	case data.Beneath > 0 && etcdstate.OwnCopy(env, etcd).HoldsData():
		return []diagnosis.Instruction{
			diagnosis.Advise(msg.New("guide.which-data", "mount", data.Unmounted)),
			diagnosis.Advise(msg.New("guide.stay-beneath"), forget...),
		}
	case disk.Missing:
		return []diagnosis.Instruction{
			diagnosis.Advise(msg.New("guide.attach-disk", "device", disk.Device), "lsblk", "-f"),
			diagnosis.Advise(msg.New("guide.disk-gone"), forget...),
		}
	}
	return []diagnosis.Instruction{
		diagnosis.Advise(msg.New("guide.do-not-start-etcd")),
		diagnosis.Advise(msg.New("guide.mount"), "mount", data.Unmounted),
		diagnosis.Advise(msg.New("guide.disk-gone"), forget...),
	}
}

func mountEtcdDisk(env diagnosis.Env, f diagnosis.Finding) (plan.Plan, error) {
	etcd := env.Node.Layout.Etcd
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	if err == nil && (data.Unmounted == "" || f.Warning && data.Beneath == 0) {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	} else if err != nil {
		return plan.Plan{}, err
	}
	disk := etcdDisk(env, data)
	if disk.Missing {
		return plan.Plan{}, msg.Fail("refuse.disk-missing", "device", disk.Device, "mount", disk.Point)
	}
	into, err := backupDir(env, etcd.DataDir)
	mount := repair.MountStep(disk)
	mount.BeforeUndo = &plan.Safeguard{Closed: path.Join(etcd.DataDir, "member"), Into: into}
	p := plan.Plan{
		Why: msg.New("why.mount-etcd-disk", "mount", disk.Point), Risk: plan.Disruptive, UndoRisk: plan.Destructive,
		Steps:       []plan.Step{{Action: &plan.Gate{Closed: disk.Point}}, mount},
		UndoEffects: []msg.Message{msg.New("effect.etcd-left-stopped")},
		Lasting:     msg.New("lasting.etcd-mount", "mount", disk.Point), Verify: diagnosis.VerifyBy(etcdDataCheck),
	}
	if data.Beneath > 0 {
		p.Effects = []msg.Message{msg.New("effect.hidden-beneath", "mount", disk.Point)}
		// A failure, or the undo, then starts the member on that data again.
		if data.HasWAL = etcdstate.OwnCopy(env, etcd).HoldsData(); data.HasWAL && err == nil {
			var copied *plan.Safeguard
			copied, err = safeguardStopped(env, etcd, data, 0)
			err = guard.UnlessUnrecorded(err)
			p.Why, p.Steps = msg.New("why.mount-over-data",
				"mount", disk.Point), slices.Insert(p.Steps, 0, plan.Step{Action: copied})
			p.UndoEffects = []msg.Message{msg.New("effect.back-to-beneath", "mount", disk.Point)}
		}
	}
	if nothingCanStartEtcd(env, etcd) { // so there is nothing to stop, and the node's own repair comes next
		p.UndoEffects = nil
		return p, err
	}
	if disk.ForNode && etcd.StaticPod {
		node := plan.Hold{Services: []facts.Service{env.Node.Layout.Kubelet, env.Node.Layout.Runtime.Service}}
		p.Steps = slices.Concat([]plan.Step{{Action: &node}}, p.Steps, []plan.Step{{Action: (*plan.Release)(&node)}})
		p.Effects = append(p.Effects, msg.New("effect.node-restarts", "mount", disk.Point))
	}
	p.Steps = whileAllStopped(env, etcd, data, p.Steps...)
	p.Verify = diagnosis.VerifyBy(etcdDataCheck, ids.EtcdServingCheck, etcdAPICheck)
	return p, err
}

func nothingCanStartEtcd(env diagnosis.Env, etcd *facts.Etcd) bool {
	if etcdstate.Listens(env, etcd) {
		return false
	}
	return etcd.StaticPod && guard.StaticPodsWork(env) != nil ||
		etcd.Service.Container != "" && env.Fails(ids.RuntimeCheck)
}

// forgetEtcdDisk stops declaring a disk that is gone or outdated, after which the other recoveries apply.
func forgetEtcdDisk(env diagnosis.Env, _ diagnosis.Finding) (plan.Plan, error) {
	etcd := env.Node.Layout.Etcd
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	if err != nil || data.Unmounted == "" {
		return plan.Plan{}, cmp.Or(err, diagnosis.ErrDoesNotApply)
	}
	disk := etcdDisk(env, data)
	p := plan.Plan{Why: msg.New("why.forget-etcd-disk", "mount", disk.Point), Risk: plan.Destructive}
	switch {
	case disk.Unit != "":
		p.Steps = []plan.Step{plan.Do(plan.Disable, facts.Service{Unit: disk.Unit})}
	case disk.Line == 0:
		return p, diagnosis.ErrDoesNotApply
	default:
		edit, err := repair.ChangeFile(env, inspect.FstabFile, conf.Change{Op: conf.CommentOut, Line: disk.Line})
		if err != nil {
			return p, err
		}
		p.Steps = []plan.Step{edit, plan.Do(plan.ReloadUnits, facts.Service{})}
	}
	device := cmp.Or(disk.Device, disk.Unit)
	if env.Answers[ids.AnswerGiveUp] != device {
		return p, &diagnosis.Question{
			Key: ids.AnswerGiveUp, Choices: []string{device}, Statement: true,
			Because: msg.New("because.disk-unseen", "device", device, "mount", disk.Point),
		}
	}
	p.Effects = []msg.Message{msg.New("effect.gives-up-unread", "place", device)}
	if data.Beneath > 0 && etcdstate.OwnCopy(env, etcd).HoldsData() {
		p.Verify = diagnosis.VerifyBy(etcdDataCheck)
	} else if p.Effects = append(p.Effects, msg.New("effect.recover-next")); etcdstate.Listens(env, etcd) ||
		wouldStart(env, etcd) {
		p.Steps = slices.Insert(p.Steps, 0, keepStopped(env, etcd))
	}
	return p, nil
}
