package flows

import (
	"path"
	"slices"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

var (
	etcdDataCheck   = etcdCheck("etcd-data", checkEtcdData)
	etcdAccessCheck = etcdCheck("etcd-access", checkEtcdAccess)
)

const EtcdDataMissing CauseID = "etcd-data-missing"

var etcdDataMissing = &Cause{
	ID: EtcdDataMissing, Symptom: Etcd, Check: etcdDataCheck,
	Explains:   append([]CauseID{EtcdClusterIDMismatch, EtcdMemberConflict}, etcdDownSymptoms...),
	Remedies:   []Remedy{{ID: "mount-etcd-disk", plan: mountEtcdDisk}, rejoinRemedy, ownDatabaseRemedy, restoreRemedy},
	signatures: etcdDataMissingLines,
	guide: func(env Env, _ Finding) []Instruction {
		etcd := env.Node.Layout.Etcd
		if etcd == nil {
			return nil
		}
		steps := []Instruction{advise(msg.New("guide.do-not-start-etcd"))}
		if data, _ := facts.EtcdData.Ask(env, etcd.DataDir); data.Unmounted != "" {
			return append(steps, advise(msg.New("guide.mount"), "mount", data.Unmounted))
		}
		return slices.Concat(steps, []Instruction{advise(msg.New("guide.find-etcd-disk"), "lsblk", "-f"), advise(msg.New("guide.rejoin-or-restore"))}, leftToRancher(env))
	},
}

var etcdDataMissingLines = lines{
	// The leader remembers entries that this member no longer has.
	suggests("raft-log-lost", "Was the raft log corrupted, truncated, or lost?"),
	suggests("etcd-wal-absent", "wal: file not found"),
}.until(etcdServing)

const EtcdDataDirPermission CauseID = "etcd-data-dir-permission"

var etcdDataDirPermission = &Cause{
	ID: EtcdDataDirPermission, Symptom: Etcd, Check: etcdAccessCheck,
	Explains:   etcdDownSymptoms,
	Remedies:   []Remedy{{ID: "own-etcd-data", plan: ownEtcdData}},
	signatures: etcdDataDirPermissionLines,
}

var etcdDataDirPermissionLines = lines{
	proves("etcd-dir-denied", "cannot access data directory", "error listing data dir", "failed to list data directory", "cannot access member directory",
		"cannot write to member directory", "create snapshot directory").with("permission denied", "desired file permission"),
	proves("etcd-file-denied", "permission denied").with("member/snap", "member/wal", "/member: ", "open /var/lib/etcd", "mkdir /var/lib/etcd", "/server/db/etcd").unless("du: ", "ls: ", "find: "),
}.until(etcdServing)

// dataEvidence says what is left in the data directory.
func dataEvidence(env Env, etcd *facts.Etcd) []Evidence {
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	switch {
	case err != nil:
		return nil // the data check says why
	case data.MountUnit != "":
		return []Evidence{{Text: msg.New("evidence.unmounted", "mount", data.Unmounted), Source: data.MountUnit}}
	case data.Unmounted != "":
		return []Evidence{{Text: msg.New("evidence.unmounted", "mount", data.Unmounted), Source: fstabFile}}
	case !data.HasWAL:
		return []Evidence{{Text: msg.New("evidence.no-wal"), Source: path.Join(etcd.DataDir, "member/wal")}}
	}
	return []Evidence{{Text: msg.New("evidence.data-present", "size", size(data.DBSize), "time", stamp(data.LastWrite)), Source: etcd.DataDir}}
}

// refounded reports whether the kubelet has started etcd on an emptied directory: the member is far
// younger than its CA, and lacks the object that kubeadm writes into every cluster.
func refounded(env Env, etcd *facts.Etcd, data facts.DataDir) bool {
	const installing, marker = 10 * time.Minute, "/registry/configmaps/kube-system/kubeadm-config"
	if env.Node.Distribution != facts.Kubeadm || !etcd.StaticPod || etcd.Installed.IsZero() || data.Founded.Sub(etcd.Installed) < installing {
		return false
	}
	markers, err := facts.EtcdKeys.Ask(env, facts.KeyQuery{Member: etcd.Client, Key: marker})
	if err != nil || markers > 0 {
		return false
	}
	// An API server with another prefix keeps nothing under this one. One that ran on
	// through the wipe writes only its leases there, and no namespace.
	all, err := facts.EtcdKeys.Ask(env, facts.KeyQuery{Member: etcd.Client})
	own, _ := facts.EtcdKeys.Ask(env, facts.KeyQuery{Member: etcd.Client, Key: "/registry", Under: true})
	return err == nil && (all == 0 || own > 0)
}

func checkEtcdData(env Env, etcd *facts.Etcd) (Result, error) {
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	if err == nil && data.HasWAL && refounded(env, etcd, data) {
		text := msg.New("evidence.refounded", "time", stamp(data.Founded))
		return failed(text, found(EtcdDataMissing, Likely, append([]Evidence{{Text: text, Source: etcd.DataDir}}, snapshotEvidence(env)...)...)), nil
	} else if err != nil || data.HasWAL {
		return passed(raw(etcd.DataDir + " " + size(data.DBSize))), err
	}
	finding := found(EtcdDataMissing, Confirmed, append(dataEvidence(env, etcd), snapshotEvidence(env)...)...)
	if data.Unmounted == "" {
		// A member that has never started looks the same.
		finding.Confidence = Likely
		if etcd.MayBeNew || etcd.StaticPod && neverStarted(env) {
			finding.Confidence = Possible
		}
	}
	detail := msg.New("detail.no-data", "path", etcd.DataDir)
	if data.Beneath > 0 && data.Beneath < env.Node.Uptime {
		finding.Evidence = slices.Insert(finding.Evidence, 1, Evidence{Text: msg.New("evidence.founded-beneath", "ago", span(data.Beneath)), Source: etcd.DataDir})
	} else if etcdIsWell(env, etcd) {
		return warned(detail, finding), nil // it serves from somewhere; its next start is the risk
	}
	return failed(detail, finding), nil
}

// neverStarted reports whether no pod runs here at all, as after a first start that failed.
func neverStarted(env Env) bool {
	running, err := facts.RunningPods.Ask(env, env.Node.Layout.Runtime)
	return err == nil && len(running) == 0
}

func mountEtcdDisk(env Env, f Finding) (plan.Plan, error) {
	etcd := env.Node.Layout.Etcd
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	// One that has served from the bare mount point since before this boot may hold the newer data.
	if err == nil && (data.Unmounted == "" || f.Warning) {
		return plan.Plan{}, errDoesNotApply
	} else if err != nil {
		return plan.Plan{}, err
	}
	into, err := backupDir(env, etcd.DataDir)
	mount := plan.Step{Run: &plan.Run{
		Args: []string{"mount", data.Unmounted}, Undo: []string{"umount", data.Unmounted}, Done: &plan.Sign{File: "/proc/self/mounts", Words: data.Unmounted},
	}}
	if data.MountUnit != "" {
		mount = plan.Do(plan.Start, facts.Service{Unit: data.MountUnit})
	}
	mount.BeforeUndo = &plan.Safeguard{Closed: path.Join(etcd.DataDir, "member"), Into: into}
	p := plan.Plan{
		Why: msg.New("why.mount-etcd-disk", "mount", data.Unmounted), Risk: plan.Disruptive, UndoRisk: plan.Destructive,
		Steps:       whileAllStopped(env, etcd, data, plan.Step{Gate: &plan.Gate{Closed: data.Unmounted}}, mount),
		UndoEffects: []msg.Message{msg.New("effect.etcd-left-stopped")},
		Lasting:     msg.New("lasting.etcd-mount", "mount", data.Unmounted), Verify: checkIDs(etcdDataCheck, etcdServingCheck, etcdAPICheck),
	}
	if data.Beneath > 0 {
		p.Effects = []msg.Message{msg.New("effect.hidden-beneath", "mount", data.Unmounted)}
	}
	return p, err
}

func checkEtcdAccess(env Env, etcd *facts.Etcd) (Result, error) {
	if etcdIsWell(env, etcd) {
		return passed(msg.Message{}), nil
	}
	if data, err := facts.EtcdData.Ask(env, etcd.DataDir); err != nil || !data.HasWAL {
		return notApplicable(), err
	}
	access, err := facts.EtcdAccess.Ask(env, facts.AccessQuery{Dir: etcd.DataDir, Owner: etcd.Owner})
	if err != nil {
		return Result{}, err
	}
	said := dyingWords(env, etcd, etcdDataDirPermissionLines)
	var seen Evidence
	switch {
	case len(access.Denied) > 0:
		first := access.Denied[0]
		seen = Evidence{Source: first.Path, Text: msg.New("evidence.etcd-denied", "count", itoa(len(access.Denied)), "user", itoa(etcd.Owner.UID), "owner", itoa(first.Owner.UID), "mode", first.Mode)}
	case access.Mode != "0700" && said != nil: // a few releases insist on it
		seen = Evidence{Source: etcd.DataDir, Text: msg.New("evidence.etcd-dir-mode", "mode", access.Mode)}
	default:
		return passed(msg.Message{}), nil
	}
	return failed(seen.Text, found(EtcdDataDirPermission, Confirmed, append([]Evidence{seen}, said...)...)), nil
}

func ownEtcdData(env Env, _ Finding) (plan.Plan, error) {
	etcd := env.Node.Layout.Etcd
	data, err := usableData(env, etcd)
	if err != nil {
		return plan.Plan{}, err
	}
	copied, err := safeguardStopped(env, etcd, data, 0)
	return plan.Plan{
		Why: msg.New("why.own-etcd-data", "user", itoa(etcd.Owner.UID)), Risk: plan.Disruptive,
		Steps:  whileStopped(env, etcd, data, plan.Step{Safeguard: copied}, plan.Step{Own: &plan.Own{Dir: etcd.DataDir, Owner: etcd.Owner}}),
		Verify: checkIDs(etcdAccessCheck, etcdServingCheck),
	}, err
}
