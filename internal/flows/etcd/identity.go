package etcd

import (
	"slices"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/etcdstate"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/flows/loglines"
	"k8s-wizard/internal/msg"
)

const etcdIdentityCheck diagnosis.CheckID = "etcd-identity"

var _ = Subject.AddCheck(diagnosis.Check{
	ID:             etcdIdentityCheck,
	Run:            onEtcdHost(checkEtcdIdentity),
	WithoutKubelet: true,
})

const EtcdMemberRemoved diagnosis.CauseID = "etcd-member-removed"

var _ = Subject.AddCause(diagnosis.Cause{
	ID:         EtcdMemberRemoved,
	Symptom:    ids.Etcd,
	Layer:      ids.DatastoreLayer,
	Check:      etcdIdentityCheck,
	Explains:   etcdDownSymptoms,
	Remedies:   []diagnosis.Remedy{rejoinRemedy},
	Signatures: etcdMemberRemovedLines,
	Inspect:    []string{"etcdctl", "member", "list", "-w", "table"},
	Guide:      guideToIdentity,
})

var etcdMemberRemovedLines = diagnosis.Signatures{
	diagnosis.Proves("etcd-removed", "member has been permanently removed from the cluster",
		"data-dir used by this member must be removed"),
	diagnosis.Suggests("etcd-removed-peer",
		"rejected stream from remote peer because it was removed", "since it was removed",
		"reject message from removed member", "rejected Raft message from removed member").With("reject").AlsoAtStart(),
	diagnosis.Suggests("etcd-tombstone", "this node has been removed from the cluster please restart"),
}.Until(loglines.EtcdServing)

const EtcdClusterIDMismatch diagnosis.CauseID = "etcd-cluster-id-mismatch"

var _ = Subject.AddCause(diagnosis.Cause{
	ID:         EtcdClusterIDMismatch,
	Symptom:    ids.Etcd,
	Layer:      ids.DatastoreLayer,
	Check:      etcdIdentityCheck,
	Explains:   etcdDownSymptoms,
	Remedies:   []diagnosis.Remedy{rejoinRemedy},
	Signatures: etcdClusterIDMismatchLines,
	Inspect:    []string{"etcdctl", "endpoint", "status", "-w", "fields"},
	Guide:      guideToIdentity,
})

var etcdClusterIDMismatchLines = diagnosis.Signatures{
	diagnosis.Proves("etcd-other-cluster", "cluster ID mismatch"),
}

var _ = Subject.AddCause(diagnosis.Cause{
	ID:         ids.EtcdMemberConflict,
	Symptom:    ids.Etcd,
	Layer:      ids.DatastoreLayer,
	Check:      etcdIdentityCheck,
	Explains:   etcdDownSymptoms,
	Remedies:   []diagnosis.Remedy{rejoinRemedy},
	Signatures: etcdMemberConflictLines,
	Inspect:    []string{"etcdctl", "member", "list", "-w", "table"},
	Guide:      guideToIdentity,
})

var etcdMemberConflictLines = diagnosis.Signatures{
	diagnosis.Proves("etcd-bootstrapped-before", "has already been bootstrapped").With("member"),
	diagnosis.Proves("etcd-member-exists", "Peer URLs already exists",
		"etcdserver: member ID already exist", "etcdserver: peerURL exists"),
	diagnosis.Suggests("etcd-members-differ", "member count is unequal", "unmatched member while checking PeerURLs",
		"PeerURLs: no match found for existing member", "error validating peerURLs"),
	diagnosis.Suggests("etcd-member-unstarted", "too many learner members in cluster",
		"re-configuration failed due to not enough started members").AlsoAtStart(),
}.Until(loglines.EtcdServing)

func checkEtcdIdentity(env diagnosis.Env, etcd *facts.Etcd) (diagnosis.Result, error) {
	r, err := etcdstate.ReadMembership(env, etcd)
	if err != nil {
		return diagnosis.Result{}, err
	}
	fine := diagnosis.Pass(msg.Raw(r.ID))
	known := slices.DeleteFunc(slices.Clone(r.Peers), func(p etcdstate.Peer) bool {
		return p.Cluster() == "" || p.Emptied
	})
	if i := slices.IndexFunc(r.Peers, func(p etcdstate.Peer) bool { return p.Emptied }); i >= 0 &&
		(r.Own.Quorum || !slices.ContainsFunc(known, etcdstate.Peer.HasQuorum)) {
		// The data is here, so the fault is that host's, though it has quorum and may have this cluster's ID.
		p := r.Peers[i]
		f := identityFinding(env, r, p, EtcdClusterIDMismatch, p.Evidence().Text)
		f.Elsewhere, f.Host = true, etcdstate.HostOf(p.PeerURL)
		return diagnosis.Fail(f.Evidence[0].Text, f), nil
	}
	kin := slices.IndexFunc(known, func(p etcdstate.Peer) bool { return r.Cluster == "" || p.Cluster() == r.Cluster })
	if r.Own.Quorum && len(r.Members) > 1 {
		// This member's cluster has quorum, so a stranger at a member's address is that host's fault.
		if i := slices.IndexFunc(known, func(p etcdstate.Peer) bool { return p.Cluster() != r.Cluster }); i >= 0 {
			f := identityFinding(env, r, known[i], EtcdClusterIDMismatch,
				msg.New("evidence.other-cluster", "host", etcdstate.HostOf(known[i].PeerURL)))
			f.Elsewhere, f.Host = true, etcdstate.HostOf(known[i].PeerURL)
			return diagnosis.Fail(f.Evidence[0].Text, f), nil
		}
		return fine, nil
	}
	var f diagnosis.Finding
	switch {
	case len(known) == 0:
		f = identityFromLog(env, r)
	case kin < 0:
		f = identityFinding(env, r, known[0], EtcdClusterIDMismatch,
			msg.New("evidence.other-cluster", "host", etcdstate.HostOf(known[0].PeerURL)))
	default:
		p := known[kin]
		if majority, there := r.Majority(); there && majority.Cluster() == p.Cluster() {
			p = majority
		}
		f = compareWithPeer(env, r, p)
	}
	if f.Evidence == nil {
		return fine, nil
	}
	return diagnosis.Fail(f.Cause.Title(), f), nil
}

// compareWithPeer has no evidence if a peer of the same cluster lists this member as it is.
func compareWithPeer(env diagnosis.Env, r etcdstate.Membership, p etcdstate.Peer) diagnosis.Finding {
	list, host := p.Members(), etcdstate.HostOf(p.PeerURL)
	at := slices.IndexFunc(list, func(m facts.Member) bool { return m.PeerURL == r.Etcd.Peer.URL })
	switch {
	case list == nil || slices.ContainsFunc(list, func(m facts.Member) bool { return m.ID == r.ID }):
	case at >= 0 && (r.ID != "" || list[at].Name != ""): // an entry that has never started awaits an empty member
		return identityFinding(env, r, p, ids.EtcdMemberConflict,
			msg.New("evidence.entry-taken", "host", host, "url", r.Etcd.Peer.URL, "id", list[at].ID))
	case r.ID != "":
		return identityFinding(env, r, p, EtcdMemberRemoved, msg.New("evidence.not-listed", "host", host, "id", r.ID))
	}
	return diagnosis.Finding{}
}

func identityFinding(
	env diagnosis.Env, r etcdstate.Membership, p etcdstate.Peer, cause diagnosis.CauseID, seen msg.Message,
) diagnosis.Finding {
	f := diagnosis.NewFinding(cause, diagnosis.Confirmed, diagnosis.Evidence{Text: seen, Source: p.PeerURL})
	if !p.Status.Quorum && cause != EtcdClusterIDMismatch {
		f.Confidence = diagnosis.Likely // its list may be the older one
	}
	for _, side := range r.BothSides(env, p) {
		f.Evidence = append(f.Evidence, diagnosis.Evidence{Text: side})
	}
	return f
}

// identityFromLog goes by the log where no peer can be asked.
func identityFromLog(env diagnosis.Env, r etcdstate.Membership) diagnosis.Finding {
	f := diagnosis.NewFinding(EtcdClusterIDMismatch, diagnosis.Likely, diagnosis.Quote(env,
		etcdClusterIDMismatchLines, diagnosis.Within(inspect.RetryHorizon), etcdLog(env, r.Etcd))...)
	if f.Evidence == nil && !r.Own.Serving {
		f = diagnosis.NewFinding(EtcdMemberRemoved, diagnosis.Likely,
			lastErrors(env, r.Etcd, etcdMemberRemovedLines)...)
		if f.Evidence == nil {
			f = diagnosis.NewFinding(ids.EtcdMemberConflict, diagnosis.Likely,
				lastErrors(env, r.Etcd, etcdMemberConflictLines)...)
		}
	}
	return f
}

func guideToIdentity(env diagnosis.Env, f diagnosis.Finding) []diagnosis.Instruction {
	if f.Reported || f.Elsewhere {
		return nil
	}
	return append([]diagnosis.Instruction{diagnosis.Advise(msg.New("guide.which-side"))}, leftToRancher(env)...)
}
