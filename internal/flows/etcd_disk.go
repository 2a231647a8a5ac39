package flows

import (
	"cmp"
	"path"
	"slices"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const mountRemedy, forgetDiskRemedy = "mount-etcd-disk", "forget-etcd-disk"

// etcdDisk is the unmounted disk above the data. An automount is not among those listed, so less is known of it.
func etcdDisk(env Env, data facts.DataDir) facts.UnmountedDisk {
	disks, _ := facts.UnmountedDisks.Ask(env, facts.None{}) // it only adds to what the data directory shows
	if i := slices.IndexFunc(disks, func(disk facts.UnmountedDisk) bool { return disk.Point == data.Unmounted }); i >= 0 {
		return disks[i]
	}
	return facts.UnmountedDisk{Point: data.Unmounted, Unit: data.MountUnit}
}

// checkBareMountPoint judges a member that has written where its disk should be.
func checkBareMountPoint(env Env, etcd *facts.Etcd, data facts.DataDir, f Finding) Result {
	detail, beneath := msg.New("detail.no-data", "path", etcd.DataDir), ownCopy(env, etcd)
	seen := msg.New("evidence.founded-beneath", "ago", span(data.Beneath))
	if beneath.holdsData() {
		detail = msg.New("evidence.unmounted", "mount", data.Unmounted)
		seen = msg.New("evidence.data-beneath", "ago", span(data.Beneath), "keys", keysOf(beneath))
	}
	f.Evidence = slices.Insert(f.Evidence, 1, Evidence{Text: seen, Source: etcd.DataDir})
	restoredHere := beneath.Kubernetes.ID != "" && beneath.Kubernetes.Created.Before(data.Founded.Add(-installing))
	if etcdIsWell(env, etcd) && beneath.holdsData() && (restoredHere || data.Beneath > settlesIn && !lacksMarker(env, etcd.Client)) {
		return warned(detail, f) // the cluster lives here now; the risk is that the disk comes back
	}
	return failed(detail, f)
}

func guideToDisk(env Env, etcd *facts.Etcd, data facts.DataDir) []Instruction {
	disk := etcdDisk(env, data)
	forget := []string{"wizard", "fix", string(EtcdDataMissing), "--remedy", forgetDiskRemedy}
	switch {
	case data.Beneath > 0 && ownCopy(env, etcd).holdsData():
		return []Instruction{advise(msg.New("guide.which-data", "mount", data.Unmounted)), advise(msg.New("guide.stay-beneath"), forget...)}
	case disk.Missing:
		return []Instruction{advise(msg.New("guide.attach-disk", "device", disk.Device), "lsblk", "-f"), advise(msg.New("guide.disk-gone"), forget...)}
	}
	return []Instruction{
		advise(msg.New("guide.do-not-start-etcd")), advise(msg.New("guide.mount"), "mount", data.Unmounted), advise(msg.New("guide.disk-gone"), forget...),
	}
}

func mountEtcdDisk(env Env, f Finding) (plan.Plan, error) {
	etcd := env.Node.Layout.Etcd
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	if err == nil && (data.Unmounted == "" || f.Warning && data.Beneath == 0) {
		return plan.Plan{}, errDoesNotApply
	} else if err != nil {
		return plan.Plan{}, err
	}
	disk := etcdDisk(env, data)
	if disk.Missing {
		return plan.Plan{}, msg.Fail("refuse.disk-missing", "device", disk.Device, "mount", disk.Point)
	}
	into, err := backupDir(env, etcd.DataDir)
	mount := mountStep(disk)
	mount.BeforeUndo = &plan.Safeguard{Closed: path.Join(etcd.DataDir, "member"), Into: into}
	p := plan.Plan{
		Why: msg.New("why.mount-etcd-disk", "mount", disk.Point), Risk: plan.Disruptive, UndoRisk: plan.Destructive,
		Steps:       []plan.Step{{Action: &plan.Gate{Closed: disk.Point}}, mount},
		UndoEffects: []msg.Message{msg.New("effect.etcd-left-stopped")},
		Lasting:     msg.New("lasting.etcd-mount", "mount", disk.Point), Verify: checkIDs(etcdDataCheck),
	}
	if data.Beneath > 0 {
		p.Effects = []msg.Message{msg.New("effect.hidden-beneath", "mount", disk.Point)}
		// A failure, or the undo, then starts the member on that data again.
		if data.HasWAL = ownCopy(env, etcd).holdsData(); data.HasWAL && err == nil {
			var copied *plan.Safeguard
			copied, err = safeguardStopped(env, etcd, data, 0)
			err = unlessUnrecorded(err)
			p.Why, p.Steps = msg.New("why.mount-over-data", "mount", disk.Point), slices.Insert(p.Steps, 0, plan.Step{Action: copied})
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
	p.Steps, p.Verify = whileAllStopped(env, etcd, data, p.Steps...), checkIDs(etcdDataCheck, etcdServingCheck, etcdAPICheck)
	return p, err
}

func nothingCanStartEtcd(env Env, etcd *facts.Etcd) bool {
	if etcdListens(env, etcd) {
		return false
	}
	return etcd.StaticPod && staticPodsWork(env) != nil || etcd.Service.Container != "" && env.Fails(runtimeCheck)
}

// forgetEtcdDisk stops declaring a disk that is gone or outdated, after which the other recoveries apply.
func forgetEtcdDisk(env Env, _ Finding) (plan.Plan, error) {
	etcd := env.Node.Layout.Etcd
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	if err != nil || data.Unmounted == "" {
		return plan.Plan{}, cmp.Or(err, errDoesNotApply)
	}
	disk := etcdDisk(env, data)
	p := plan.Plan{Why: msg.New("why.forget-etcd-disk", "mount", disk.Point), Risk: plan.Destructive}
	switch {
	case disk.Unit != "":
		p.Steps = []plan.Step{plan.Do(plan.Disable, facts.Service{Unit: disk.Unit})}
	case disk.Line == 0:
		return p, errDoesNotApply
	default:
		edit, err := changeFile(env, fstabFile, conf.Change{Op: conf.CommentOut, Line: disk.Line})
		if err != nil {
			return p, err
		}
		p.Steps = []plan.Step{edit, plan.Do(plan.ReloadUnits, facts.Service{})}
	}
	device := cmp.Or(disk.Device, disk.Unit)
	if env.Answers[AnswerGiveUp] != device {
		return p, &Question{Key: AnswerGiveUp, Choices: []string{device}, Statement: true, Because: msg.New("because.disk-unseen", "device", device, "mount", disk.Point)}
	}
	p.Effects = []msg.Message{msg.New("effect.gives-up-unread", "place", device)}
	if data.Beneath > 0 && ownCopy(env, etcd).holdsData() {
		p.Verify = checkIDs(etcdDataCheck)
	} else if p.Effects = append(p.Effects, msg.New("effect.recover-next")); etcdListens(env, etcd) || wouldStart(env, etcd) {
		p.Steps = slices.Insert(p.Steps, 0, keepStopped(env, etcd))
	}
	return p, nil
}
