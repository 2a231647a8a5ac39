package flows

import (
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const etcdIdentityCheck CheckID = "etcd-identity"

var _ = etcdSubject.AddCheck(Check{
	ID:             etcdIdentityCheck,
	Run:            onEtcdHost(checkEtcdIdentity),
	WithoutKubelet: true,
})

const EtcdMemberRemoved CauseID = "etcd-member-removed"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdMemberRemoved,
	Symptom:    Etcd,
	Layer:      DatastoreLayer,
	Check:      etcdIdentityCheck,
	Explains:   etcdDownSymptoms,
	Remedies:   []Remedy{rejoinRemedy},
	Signatures: etcdMemberRemovedLines,
	Inspect:    []string{"etcdctl", "member", "list", "-w", "table"},
	Guide:      guideToStranger,
})

var etcdMemberRemovedLines = lines{
	proves("etcd-removed", "member has been permanently removed from the cluster", "data-dir used by this member must be removed"),
	suggests("etcd-removed-peer", "rejected stream from remote peer because it was removed", "since it was removed",
		"reject message from removed member", "rejected Raft message from removed member").with("reject").alsoAtStart(),
	suggests("etcd-tombstone", "this node has been removed from the cluster please restart"),
}.until(etcdServing)

const EtcdClusterIDMismatch CauseID = "etcd-cluster-id-mismatch"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdClusterIDMismatch,
	Symptom:    Etcd,
	Layer:      DatastoreLayer,
	Check:      etcdIdentityCheck,
	Explains:   etcdDownSymptoms,
	Remedies:   []Remedy{rejoinRemedy},
	Signatures: etcdClusterIDMismatchLines,
	Inspect:    []string{"etcdctl", "endpoint", "status", "-w", "fields"},
	Guide:      guideToStranger,
})

var etcdClusterIDMismatchLines = lines{
	proves("etcd-other-cluster", "cluster ID mismatch"),
}

const EtcdMemberConflict CauseID = "etcd-member-conflict"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdMemberConflict,
	Symptom:    Etcd,
	Layer:      DatastoreLayer,
	Check:      etcdIdentityCheck,
	Explains:   etcdDownSymptoms,
	Remedies:   []Remedy{rejoinRemedy},
	Signatures: etcdMemberConflictLines,
	Inspect:    []string{"etcdctl", "member", "list", "-w", "table"},
	Guide:      guideToStranger,
})

var etcdMemberConflictLines = lines{
	proves("etcd-bootstrapped-before", "has already been bootstrapped").with("member"),
	proves("etcd-member-exists", "Peer URLs already exists", "etcdserver: member ID already exist", "etcdserver: peerURL exists"),
	suggests("etcd-members-differ", "member count is unequal", "unmatched member while checking PeerURLs", "PeerURLs: no match found for existing member", "error validating peerURLs"),
	suggests("etcd-member-unstarted", "too many learner members in cluster", "re-configuration failed due to not enough started members").alsoAtStart(),
}.until(etcdServing)

func checkEtcdIdentity(env Env, etcd *facts.Etcd) (Result, error) {
	r, err := readRoster(env, etcd)
	if err != nil {
		return Result{}, err
	}
	fine := passed(raw(r.id))
	known := slices.DeleteFunc(slices.Clone(r.peers), func(p peer) bool { return p.cluster() == "" || p.emptied })
	if i := slices.IndexFunc(r.peers, func(p peer) bool { return p.emptied }); i >= 0 && (r.own.Quorum || !slices.ContainsFunc(known, peer.hasQuorum)) {
		// The data is here, so the fault is that host's, though it has quorum and may bear this cluster's ID.
		p := r.peers[i]
		f := r.stranger(env, p, EtcdClusterIDMismatch, p.evidence().Text)
		f.Elsewhere, f.Host = true, hostOf(p.PeerURL)
		return failed(f.Evidence[0].Text, f), nil
	}
	kin := slices.IndexFunc(known, func(p peer) bool { return r.cluster == "" || p.cluster() == r.cluster })
	if r.own.Quorum && len(r.members) > 1 {
		// This member's cluster has quorum, so a stranger at a member's address is that host's fault.
		if i := slices.IndexFunc(known, func(p peer) bool { return p.cluster() != r.cluster }); i >= 0 {
			f := r.stranger(env, known[i], EtcdClusterIDMismatch, msg.New("evidence.other-cluster", "host", hostOf(known[i].PeerURL)))
			f.Elsewhere, f.Host = true, hostOf(known[i].PeerURL)
			return failed(f.Evidence[0].Text, f), nil
		}
		return fine, nil
	}
	var f Finding
	switch {
	case len(known) == 0:
		f = r.saysItIsAStranger(env)
	case kin < 0:
		f = r.stranger(env, known[0], EtcdClusterIDMismatch, msg.New("evidence.other-cluster", "host", hostOf(known[0].PeerURL)))
	default:
		p := known[kin]
		if majority, there := r.majority(); there && majority.cluster() == p.cluster() {
			p = majority
		}
		f = r.inListOf(env, p)
	}
	if f.Evidence == nil {
		return fine, nil
	}
	return failed(f.Cause.Title(), f), nil
}

// inListOf has no evidence if a peer of the same cluster lists this member as it is.
func (r roster) inListOf(env Env, p peer) Finding {
	list, host := p.members(), hostOf(p.PeerURL)
	at := slices.IndexFunc(list, func(m facts.Member) bool { return m.PeerURL == r.etcd.Peer.URL })
	switch {
	case list == nil || slices.ContainsFunc(list, func(m facts.Member) bool { return m.ID == r.id }):
	case at >= 0 && (r.id != "" || list[at].Name != ""): // an entry that has never started awaits an empty member
		return r.stranger(env, p, EtcdMemberConflict, msg.New("evidence.entry-taken", "host", host, "url", r.etcd.Peer.URL, "id", list[at].ID))
	case r.id != "":
		return r.stranger(env, p, EtcdMemberRemoved, msg.New("evidence.not-listed", "host", host, "id", r.id))
	}
	return Finding{}
}

func (r roster) stranger(env Env, p peer, cause CauseID, seen msg.Message) Finding {
	f := found(cause, Confirmed, Evidence{Text: seen, Source: p.PeerURL})
	if !p.status.Quorum && cause != EtcdClusterIDMismatch {
		f.Confidence = Likely // its list may be the older one
	}
	for _, side := range r.bothSides(env, p) {
		f.Evidence = append(f.Evidence, Evidence{Text: side})
	}
	return f
}

// saysItIsAStranger goes by the log where no peer can be asked.
func (r roster) saysItIsAStranger(env Env) Finding {
	f := found(EtcdClusterIDMismatch, Likely, Quote(env, etcdClusterIDMismatchLines, Within(retryHorizon), etcdLog(env, r.etcd))...)
	if f.Evidence == nil && !r.own.Serving {
		if f = found(EtcdMemberRemoved, Likely, dyingWords(env, r.etcd, etcdMemberRemovedLines)...); f.Evidence == nil {
			f = found(EtcdMemberConflict, Likely, dyingWords(env, r.etcd, etcdMemberConflictLines)...)
		}
	}
	return f
}

func guideToStranger(env Env, f Finding) []Instruction {
	if f.Reported || f.Elsewhere {
		return nil
	}
	return append([]Instruction{advise(msg.New("guide.which-side"))}, leftToRancher(env)...)
}
