package flows

import (
	"cmp"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const etcdQuorumCheck CheckID = "etcd-quorum"

var _ = etcdSubject.AddCheck(Check{
	ID:             etcdQuorumCheck,
	Run:            onEtcdHost(checkEtcdQuorum),
	DependsOn:      []CheckID{etcdIdentityCheck, etcdAddressCheck, etcdSyncCheck, firewallCheck},
	Reads:          []CheckID{etcdProcessCheck, kubeletRunningCheck, runtimeCheck},
	WithoutKubelet: true,
})

const EtcdQuorumLost CauseID = "etcd-quorum-lost"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdQuorumLost,
	Symptom:    Etcd,
	Layer:      ControlPlaneLayer,
	Check:      etcdQuorumCheck,
	Explains:   []CauseID{ControlPlaneDown, ServerUnreachable},
	Remedies:   []Remedy{{ID: "continue-alone", Plan: continueAlone, LastResort: true}},
	Signatures: etcdQuorumLostLines,
	Guide:      guideToQuorum,
})

var etcdQuorumLostLines = lines{
	suggests("etcd-cannot-publish", "failed to publish local member to cluster through raft", "publish error: etcdserver: request timed out").alsoAtStart(),
	suggests("etcd-no-leader", "etcdserver: no leader", "RAFT NO LEADER", "/health error; no leader", "serving /health false; no leader", "no leader at term").alsoAtStart(),
	suggests("etcd-leader-stepped-down", "stepped down to follower since quorum is not active").alsoAtStart(),
	// Every start begins with one election.
	suggests("etcd-election", "is starting a new election at term").repeated(3).alsoAtStart(),
	hints("etcd-peer-down", "prober detected unhealthy status", "health check for peer", "failed to reach the peer").with("dial tcp", "could not connect", "timeout").alsoAtStart(),
	hints("etcd-unhealthy", "failed to commit proposal: context deadline exceeded", "Etcd Cluster is not healthy", "etcd cluster is unavailable or misconfigured",
		"etcdserver: unhealthy cluster", "etcd cluster is unhealthy: hosts", "cannot fetch cluster info from peer urls", "timed out waiting for read index response").alsoAtStart(),
}.until(leaderElected, etcdServing)

func checkEtcdQuorum(env Env, etcd *facts.Etcd) (Result, error) {
	r, err := readRoster(env, etcd)
	switch {
	case err != nil:
		return Result{}, err
	case r.own.Leader != "" && r.own.Members == nil:
		return passed(msg.New("detail.etcd-learner")), nil
	case !r.own.Listening:
		return r.quorumWhileDown(env), nil
	case r.members == nil:
		return Result{}, &facts.Problem{Reason: facts.TimedOut, Subject: etcd.Client.URL, Detail: r.own.Error}
	}
	reachable, all := r.reachableVoters(), voters(r.members)
	detail := r.tally()
	if r.own.Quorum {
		if i := slices.IndexFunc(r.members, func(m facts.Member) bool { return m.ID == r.own.Leader }); i >= 0 {
			detail = msg.New("detail.leader", "reachable", itoa(reachable), "count", itoa(all), "name", r.members[i].Name, "version", r.own.Version)
		}
		if absent := r.absentVoters(); absent != nil && !env.settling() {
			return warned(detail, absent...), nil
		}
		return passed(detail), nil
	}
	evidence := r.quorumEvidence()
	if reachable > all/2 && !r.own.Serving {
		return Result{}, &facts.Problem{Reason: facts.TimedOut, Subject: etcd.Client.URL, Detail: r.own.Error}
	} else if reachable > all/2 {
		return failedWithoutCause(detail, evidence...), nil
	}
	return failed(detail, found(EtcdQuorumLost, env.unlessSettling(Confirmed), evidence...)), nil
}

// quorumWhileDown judges by the member's files. A liveness probe or a start timeout keeps killing
// a member that has no quorum, so it is often found between two starts.
func (r roster) quorumWhileDown(env Env) Result {
	sound := r.members != nil && r.store.WAL.Damage+r.store.Database.Damage == ""
	if !sound || r.reachableVoters() > voters(r.members)/2 || !keepsBeingStarted(env, r.etcd) {
		return failedWithoutCause(msg.New("detail.no-answer", "name", r.etcd.Client.URL), r.peerEvidence()...)
	}
	evidence := append(r.quorumEvidence(), Evidence{Text: msg.New("evidence.between-starts"), Source: r.etcd.Client.URL})
	return failed(r.tally(), found(EtcdQuorumLost, env.unlessSettling(Likely), evidence...))
}

func keepsBeingStarted(env Env, etcd *facts.Etcd) bool {
	if etcd.StaticPod {
		return !etcd.Absent && !kubeletFailing(env) && !env.Fails(runtimeCheck)
	}
	process := env.Result(etcdProcessCheck)
	return (process.Status == OK || process.Status == Failed) && !process.Found(EtcdStopped)
}

func (r roster) votes(p peer) bool {
	return slices.ContainsFunc(r.members, func(m facts.Member) bool { return m.PeerURL == p.PeerURL && !m.Learner })
}

// reachableVoters counts this member, and those whose peer port answers, since votes go through it.
func (r roster) reachableVoters() int {
	reachable := 1
	for _, p := range r.peers {
		if r.votes(p) && p.view.Answers && !p.emptied && cmp.Or(p.cluster(), r.cluster) == r.cluster {
			reachable++
		}
	}
	return reachable
}

func (r roster) absentVoters() (absent []Finding) {
	for _, p := range r.peers {
		if r.votes(p) && !p.answers() {
			f := found(EtcdStopped, Possible, p.evidence())
			f.Elsewhere, f.Host = true, hostOf(p.PeerURL)
			absent = append(absent, f)
		}
	}
	return absent
}

func (r roster) tally() msg.Message {
	all := voters(r.members)
	return msg.New("detail.voters", "reachable", itoa(r.reachableVoters()), "count", itoa(all), "needed", itoa(all/2+1))
}

func (r roster) quorumEvidence() []Evidence {
	index := msg.New("evidence.raft-index", "index", itoa(cmp.Or(r.own.Index, r.store.WAL.Committed)))
	return slices.Concat([]Evidence{{Text: r.tally()}}, r.peerEvidence(), []Evidence{{Text: index, Source: r.etcd.DataDir}})
}

func guideToQuorum(env Env, f Finding) []Instruction {
	etcd := env.Node.Layout.Etcd
	if etcd == nil || f.Reported {
		return nil
	}
	r, _ := readRoster(env, etcd) // the finding came from it
	var steps []Instruction
	for _, p := range r.peers {
		if p.emptied {
			steps = append(steps, advise(msg.New("guide.stop-emptied-peer", "host", hostOf(p.PeerURL))))
		} else if !p.answers() {
			steps = append(steps, advise(msg.New("guide.bring-back", "host", hostOf(p.PeerURL)), "wizard", "--symptom", string(Etcd)))
		}
	}
	steps = append(steps, advise(msg.New("guide.may-be-cut-off")))
	if etcd.Managed {
		return append(steps, advise(msg.New("guide.rancher-restore"), "wizard", "snapshots"))
	}
	return append(steps, advise(msg.New("guide.continue-last")))
}
