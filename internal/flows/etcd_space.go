package flows

import (
	"slices"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const etcdSpaceCheck CheckID = "etcd-space"

var _ = etcdSubject.AddCheck(Check{
	ID:             etcdSpaceCheck,
	Run:            onEtcdHost(checkEtcdSpace),
	WithoutKubelet: true,
})

const etcdSyncCheck CheckID = "etcd-syncs"

var _ = etcdSubject.AddCheck(Check{
	ID:             etcdSyncCheck,
	Run:            onEtcdHost(checkEtcdSyncs),
	WithoutKubelet: true,
})

const EtcdNospace CauseID = "etcd-nospace"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdNospace,
	Symptom:    Etcd,
	Layer:      DatastoreLayer,
	Check:      etcdSpaceCheck,
	Explains:   []CauseID{ControlPlaneDown, ServerUnreachable},
	Remedies:   []Remedy{{ID: "reclaim-space", Plan: reclaimSpace}},
	Signatures: etcdNospaceLines,
	Inspect:    []string{"etcdctl", "endpoint", "status", "-w", "table"},
	Guide: func(_ Env, f Finding) []Instruction {
		if f.Reported {
			return nil
		}
		return []Instruction{advise(msg.New("guide.reclaim-space")), advise(msg.New("guide.raise-quota"))}
	},
})

var etcdNospaceLines = lines{
	proves("etcd-over-quota", "database space exceeded", "etcdserver: no space", "alarm:NOSPACE", "ALARM NOSPACE", "alarm raised", "message exceeded backend quota",
		"Alarm on etcd member", "Alarm(s): NOSPACE").
		with("space", "quota"),
}.until(alarmDisarmed)

const EtcdSlowDisk CauseID = "etcd-slow-disk"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdSlowDisk,
	Symptom:    Etcd,
	Layer:      ControlPlaneLayer,
	Check:      etcdSyncCheck,
	Explains:   []CauseID{EtcdQuorumLost, ControlPlaneDown},
	Signatures: etcdSlowDiskLines,
	Inspect:    []string{"iostat", "-x", "2", "5"},
})

var etcdSlowDiskLines = lines{
	suggests("etcd-slow-sync", "slow fdatasync", "sync duration of").by(byEtcd...).repeated(2).alsoAtStart(),
	suggests("etcd-late-heartbeat", "failed to send out heartbeat on time").by(byEtcd...).repeated(3).alsoAtStart(),
	hints("etcd-stalled-request", "took too long").by(byEtcd...).matching(`took too long \(\d+\.\d+s\)|"took":"\d+\.\d+s"`),
	hints("etcd-slow-request", "took too long").with("apply request", "apply entries", "to execute").by(byEtcd...).repeated(4),
}

var slowSyncLines = etcdSlowDiskLines.Only("etcd-slow-sync")

func checkEtcdSpace(env Env, etcd *facts.Etcd) (Result, error) {
	own, err := facts.EtcdStatus.Ask(env, etcd.Client)
	if err != nil || !own.Serving {
		return notApplicable(), err
	}
	detail := msg.New("detail.etcd-size", "size", size(own.Size), "quota", size(etcd.Quota))
	f := found(EtcdNospace, Confirmed, Evidence{Text: msg.New("evidence.etcd-size", "size", size(own.Size), "used", size(own.InUse), "quota", size(etcd.Quota)), Source: etcd.Client.URL})
	if i := slices.IndexFunc(own.Alarms, func(a facts.Alarm) bool { return a.Name == "NOSPACE" }); i >= 0 {
		f.Evidence = slices.Insert(f.Evidence, 0, Evidence{Text: msg.New("evidence.nospace-alarm", "id", own.Alarms[i].ID)})
		return failed(detail, f), nil
	}
	if etcd.Quota > 0 && own.Size >= etcd.Quota/20*19 {
		return warned(detail, f), nil
	}
	return passed(detail), nil
}

func reclaimSpace(env Env, _ Finding) (plan.Plan, error) {
	etcd := env.Node.Layout.Etcd
	r, err := readRoster(env, etcd)
	if err != nil {
		return plan.Plan{}, err
	}
	if !r.own.Quorum {
		return plan.Plan{}, msg.Fail("refuse.no-quorum")
	}
	// Defragmenting writes a second database beside the first.
	if _, err := roomBesideData(env, etcd.DataDir, r.own.InUse); err != nil {
		return plan.Plan{}, err
	}
	copied, err := safeguardServing(env, etcd, r.own, r.own.InUse)
	p := plan.Plan{
		Why: msg.New("why.reclaim-space"), Risk: plan.Destructive, Lasting: msg.New("guide.raise-quota"),
		Steps:   []plan.Step{{Action: copied}, {Action: &plan.Order{Verb: plan.Compact, Via: etcd.Client}, Commits: true}},
		Effects: []msg.Message{msg.New("effect.compaction"), msg.New("effect.defragment")},
		Verify:  checkIDs(etcdSpaceCheck, etcdServingCheck, etcdAPICheck),
	}
	members := []peer{{Member: facts.Member{ID: r.id, ClientURL: etcd.Client.URL}}}
	for _, other := range r.peers {
		if other.status.Quorum && other.cluster() == r.cluster {
			members = append(members, other)
		} else {
			p.Effects = append(p.Effects, msg.New("effect.peer-skipped", "host", hostOf(other.PeerURL)))
		}
	}
	if len(members) > 1 {
		p.Effects = append(p.Effects, msg.New("effect.peers-room", "size", size(r.own.InUse)))
	}
	// The leader goes last, so that at most one election is caused.
	if i := slices.IndexFunc(members, func(m peer) bool { return m.ID == r.own.Leader }); i >= 0 {
		members = append(slices.Concat(members[:i], members[i+1:]), members[i])
	}
	for _, m := range members {
		p.Steps = append(p.Steps, plan.Step{Action: &plan.Order{Verb: plan.Defragment, Via: etcd.Client.At(m.ClientURL)}})
	}
	p.Steps = append(p.Steps, plan.Step{Action: &plan.Order{Verb: plan.DisarmSpace, Via: etcd.Client}})
	return p, err
}

// checkEtcdSyncs wants syncs of over a second that go on: several, over a minute or more, often, and until now.
func checkEtcdSyncs(env Env, etcd *facts.Etcd) (Result, error) {
	const several, lasting, atLeastEvery = 5, time.Minute, 2 * time.Minute
	log, err := ReadLog(env, etcdLog(env, etcd))
	if err != nil {
		return Result{}, err
	}
	slow, _ := log.Latest(slowSyncLines, Within(retryHorizon))
	took := slow.Last.Sub(slow.First)
	if slow.Count < several || took < lasting {
		return passed(msg.Message{}), nil
	}
	detail := msg.New("evidence.slow-syncs", "count", itoa(slow.Count), "for", span(took))
	f := found(EtcdSlowDisk, env.unlessSettling(Likely), Evidence{Text: detail}, log.Evidence(slow))
	if took > time.Duration(slow.Count)*atLeastEvery {
		return warned(detail, f), nil
	}
	return failed(detail, f), nil
}
