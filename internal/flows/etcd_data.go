package flows

import (
	"path"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const etcdDataCheck CheckID = "etcd-data"

var _ = etcdSubject.AddCheck(Check{
	ID:             etcdDataCheck,
	Run:            onEtcdHost(checkEtcdData),
	Reads:          []CheckID{runtimeCheck},
	WithoutKubelet: true,
})

const etcdAccessCheck CheckID = "etcd-access"

var _ = etcdSubject.AddCheck(Check{
	ID:             etcdAccessCheck,
	Run:            onEtcdHost(checkEtcdAccess),
	WithoutKubelet: true,
})

const EtcdDataMissing CauseID = "etcd-data-missing"

var _ = etcdSubject.AddCause(Cause{
	ID:       EtcdDataMissing,
	Symptom:  Etcd,
	Layer:    DatastoreLayer,
	Check:    etcdDataCheck,
	Explains: append([]CauseID{EtcdClusterIDMismatch, EtcdMemberConflict}, etcdDownSymptoms...),
	Remedies: []Remedy{
		{ID: mountRemedy, Plan: mountEtcdDisk, Traits: []Trait{MountsEtcdDisk}}, rejoinRemedy, ownDatabaseRemedy, restoreRemedy,
		{ID: keepSnapshotsRemedy, Plan: safeguardSnapshots}, {ID: "stop-etcd", Plan: stopEtcd, LastResort: true},
		{ID: forgetDiskRemedy, Plan: forgetEtcdDisk, LastResort: true, Traits: []Trait{GivesUpEtcdDisk}},
	},
	Signatures: etcdDataMissingLines,
	Guide:      guideToData,
})

var etcdDataMissingLines = lines{
	// The leader remembers entries that this member no longer has.
	suggests("raft-log-lost", "Was the raft log corrupted, truncated, or lost?"),
	suggests("etcd-wal-absent", "wal: file not found"),
}.until(etcdServing)

const EtcdDataDirPermission CauseID = "etcd-data-dir-permission"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdDataDirPermission,
	Symptom:    Etcd,
	Layer:      DatastoreLayer,
	Check:      etcdAccessCheck,
	Explains:   etcdDownSymptoms,
	Remedies:   []Remedy{{ID: "own-etcd-data", Plan: ownEtcdData}},
	Signatures: etcdDataDirPermissionLines,
})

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

func checkEtcdData(env Env, etcd *facts.Etcd) (Result, error) {
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	if err != nil || data.HasWAL {
		loss, err := findEmptied(env, etcd)
		if loss == nil {
			return passed(raw(etcd.DataDir + " " + size(data.DBSize))), err
		}
		finding := found(EtcdDataMissing, Likely, append([]Evidence{{Text: loss.seen, Source: etcd.DataDir}}, snapshotEvidence(env)...)...)
		detail := msg.New("detail.refounded", "time", stamp(data.Founded))
		if !loss.recent {
			return warned(detail, finding), nil
		}
		return failed(detail, finding), nil
	}
	finding := found(EtcdDataMissing, Confirmed, append(dataEvidence(env, etcd), snapshotEvidence(env)...)...)
	switch {
	case data.Beneath > 0:
		return checkBareMountPoint(env, etcd, data, finding), nil
	case data.Unmounted != "":
	case etcd.Fallback != nil:
		finding.Evidence = slices.Insert(finding.Evidence, 1, Evidence{Text: msg.New("evidence.fell-back"), Source: etcd.Fallback[0]})
	case atFirstStart(env, etcd):
		return passed(msg.New("detail.first-start")), nil
	case etcd.MayBeNew || etcd.StaticPod && etcd.Installed.IsZero() && neverStarted(env):
		finding.Confidence = Possible // a member that has never started looks the same
	default:
		finding.Confidence = Likely
	}
	detail := msg.New("detail.no-data", "path", etcd.DataDir)
	if etcdIsWell(env, etcd) {
		return warned(detail, finding), nil // it serves from somewhere; its next start is the risk
	}
	return failed(detail, finding), nil
}

// neverStarted reports whether no pod runs here at all, as after a first start that failed.
func neverStarted(env Env) bool {
	running, err := facts.RunningPods.Ask(env, env.Node.Layout.Runtime)
	return err == nil && len(running) == 0
}

func guideToData(env Env, f Finding) []Instruction {
	etcd := env.Node.Layout.Etcd
	if etcd == nil || f.Elsewhere {
		return nil
	}
	data, _ := facts.EtcdData.Ask(env, etcd.DataDir) // the finding came from it
	if data.Unmounted != "" {
		return guideToDisk(env, etcd, data)
	}
	first, snapshot := msg.New("guide.do-not-start-etcd"), guideToSnapshot(env, etcd)
	if data.HasWAL || etcd.Fallback != nil {
		first = msg.New("guide.do-not-rebuild")
		if snapshot != nil {
			snapshot = append(snapshot, advise(msg.New("guide.begun-afresh")))
		}
	}
	steps := []Instruction{advise(first), advise(msg.New("guide.find-etcd-disk"), "lsblk", "-f"), advise(msg.New("guide.rejoin-or-restore"))}
	return slices.Concat(steps, snapshot, leftToRancher(env))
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
		Steps:  whileStopped(env, etcd, data, plan.Step{Action: copied}, plan.Step{Action: &plan.Own{Dir: etcd.DataDir, Owner: etcd.Owner}}),
		Verify: checkIDs(etcdAccessCheck, etcdServingCheck),
	}, err
}
