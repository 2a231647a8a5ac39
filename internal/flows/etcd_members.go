package flows

import (
	"cmp"
	"net/netip"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

var (
	etcdQuorumCheck   = etcdCheck("etcd-quorum", checkEtcdQuorum)
	etcdIdentityCheck = etcdCheck("etcd-identity", checkEtcdIdentity)
	etcdAddressCheck  = etcdCheck("etcd-address", checkEtcdAddress)
)

var etcdQuorumLost = &Cause{
	ID: EtcdQuorumLost, Symptom: Etcd, Check: etcdQuorumCheck,
	Explains:   []CauseID{ControlPlaneDown, ServerUnreachable},
	Remedies:   []Remedy{{ID: "continue-alone", plan: continueAlone, lastResort: true}},
	signatures: etcdQuorumLostLines,
	guide:      guideQuorum,
}

var etcdMemberRemoved = &Cause{
	ID: EtcdMemberRemoved, Symptom: Etcd, Check: etcdIdentityCheck,
	Explains:   withoutEtcd,
	Remedies:   []Remedy{rejoinRemedy},
	signatures: etcdMemberRemovedLines,
	inspect:    []string{"etcdctl", "member", "list", "-w", "table"},
	guide:      guideStranger,
}

var etcdClusterIDMismatch = &Cause{
	ID: EtcdClusterIDMismatch, Symptom: Etcd, Check: etcdIdentityCheck,
	Explains:   withoutEtcd,
	Remedies:   []Remedy{rejoinRemedy},
	signatures: etcdClusterIDMismatchLines,
	inspect:    []string{"etcdctl", "endpoint", "status", "-w", "fields"},
	guide:      guideStranger,
}

var etcdMemberConflict = &Cause{
	ID: EtcdMemberConflict, Symptom: Etcd, Check: etcdIdentityCheck,
	Explains:   withoutEtcd,
	Remedies:   []Remedy{rejoinRemedy},
	signatures: etcdMemberConflictLines,
	inspect:    []string{"etcdctl", "member", "list", "-w", "table"},
	guide:      guideStranger,
}

var etcdAddressChanged = &Cause{
	ID: EtcdAddressChanged, Symptom: Etcd, Check: etcdAddressCheck,
	Explains:   append([]CauseID{CertSANMissing, NodeIPWrong}, withoutEtcd...),
	Remedies:   []Remedy{{ID: "reset-address", plan: resetAddress}},
	signatures: etcdAddressChangedLines,
	inspect:    []string{"ip", "-brief", "address"},
	guide:      guideAddress,
}

func checkEtcdQuorum(env Env, etcd *facts.Etcd) (Result, error) {
	r, err := readRoster(env, etcd)
	switch {
	case err != nil:
		return Result{}, err
	case r.own.Leader != "" && r.own.Members == nil:
		return passed(msg.New("detail.etcd-learner")), nil
	case !r.own.Listening:
		return Result{Status: Failed, Detail: msg.New("detail.no-answer", "name", etcd.Client.URL), Evidence: r.peerEvidence()}, nil
	case r.members == nil:
		return Result{}, &facts.Problem{Reason: facts.TimedOut, Subject: etcd.Client.URL, Detail: r.own.Error}
	}
	reachable, all := 1, voters(r.members)
	var absent []Finding
	for _, p := range r.peers {
		switch listed := slices.ContainsFunc(r.members, func(m facts.Member) bool { return m.PeerURL == p.PeerURL && !m.Learner }); {
		case listed && p.view.Answers && cmp.Or(p.cluster(), r.cluster) == r.cluster: // votes go through the peer port
			reachable++
		case listed && !p.answers():
			f := found(EtcdStopped, Possible, p.evidence())
			f.Elsewhere, f.Host = true, hostOf(p.PeerURL)
			absent = append(absent, f)
		}
	}
	detail := msg.New("detail.voters", "reachable", itoa(reachable), "count", itoa(all), "needed", itoa(all/2+1))
	if r.own.Quorum {
		if i := slices.IndexFunc(r.members, func(m facts.Member) bool { return m.ID == r.own.Leader }); i >= 0 {
			detail = msg.New("detail.leader", "reachable", itoa(reachable), "count", itoa(all), "name", r.members[i].Name, "version", r.own.Version)
		}
		if absent != nil && !env.settling() {
			return warned(detail, absent...), nil
		}
		return passed(detail), nil
	}
	index := msg.New("evidence.raft-index", "index", count64(cmp.Or(r.own.Index, r.store.WAL.Committed)))
	evidence := slices.Concat([]Evidence{{Text: detail}}, r.peerEvidence(), []Evidence{{Text: index, Source: etcd.DataDir}})
	if reachable > all/2 && !r.own.Serving {
		return Result{}, &facts.Problem{Reason: facts.TimedOut, Subject: etcd.Client.URL, Detail: r.own.Error}
	} else if reachable > all/2 {
		return Result{Status: Failed, Detail: detail, Evidence: evidence}, nil
	}
	return failed(detail, found(EtcdQuorumLost, env.unlessSettling(Confirmed), evidence...)), nil
}

func guideQuorum(env Env, f Finding) []Instruction {
	etcd := env.Node.Layout.Etcd
	if etcd == nil || f.Reported {
		return nil
	}
	r, _ := readRoster(env, etcd) // the finding came from it
	var steps []Instruction
	for _, p := range r.peers {
		if !p.answers() {
			steps = append(steps, advise(msg.New("guide.bring-back", "host", hostOf(p.PeerURL)), "wizard", "--symptom", string(Etcd)))
		}
	}
	steps = append(steps, advise(msg.New("guide.may-be-cut-off")))
	if etcd.Managed {
		return append(steps, advise(msg.New("guide.rancher-restore"), "wizard", "snapshots"))
	}
	return append(steps, advise(msg.New("guide.continue-last")))
}

func checkEtcdIdentity(env Env, etcd *facts.Etcd) (Result, error) {
	r, err := readRoster(env, etcd)
	if err != nil {
		return Result{}, err
	}
	fine := passed(raw(r.id))
	known := slices.DeleteFunc(slices.Clone(r.peers), func(p peer) bool { return p.cluster() == "" })
	kin := slices.IndexFunc(known, func(p peer) bool { return r.cluster == "" || p.cluster() == r.cluster })
	if r.own.Quorum && len(r.members) > 1 {
		// This side is whole, so a stranger at a member's address is that host's fault.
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
	f := found(EtcdClusterIDMismatch, Likely, lastWords(env, etcdLog(env, r.etcd), retryHorizon, etcdClusterIDMismatchLines)...)
	if f.Evidence == nil && !r.own.Serving {
		if f = found(EtcdMemberRemoved, Likely, dyingWords(env, r.etcd, etcdMemberRemovedLines)...); f.Evidence == nil {
			f = found(EtcdMemberConflict, Likely, dyingWords(env, r.etcd, etcdMemberConflictLines)...)
		}
	}
	return f
}

func guideStranger(env Env, f Finding) []Instruction {
	if f.Reported || f.Elsewhere {
		return nil
	}
	return append([]Instruction{advise(msg.New("guide.which-side"))}, leftToRancher(env)...)
}

// lostAddress is the address that this member is known by, or binds, and that the host no longer has.
// One that it only advertises may be a NAT's.
func lostAddress(env Env, r roster) (address string, seen msg.Message) {
	foreign := func(address string) bool {
		ip, err := netip.ParseAddr(hostOf(address))
		return err == nil && !ip.IsUnspecified() && !env.Node.IsSelf(ip.String()) && len(env.Node.Addresses) > 0
	}
	if foreign(r.etcd.Binds) && !r.own.Quorum {
		return hostOf(r.etcd.Binds), msg.New("evidence.binds-foreign", "url", r.etcd.Binds)
	}
	for _, m := range r.members {
		if m.ID == r.id && foreign(m.PeerURL) && r.etcd.Peer.URL != "" && hostOf(m.PeerURL) != hostOf(r.etcd.Peer.URL) {
			return hostOf(m.PeerURL), msg.New("evidence.listed-foreign", "url", m.PeerURL, "now", r.etcd.Peer.URL)
		}
	}
	return "", msg.Message{}
}

func checkEtcdAddress(env Env, etcd *facts.Etcd) (Result, error) {
	r, err := readRoster(env, etcd)
	address, seen := lostAddress(env, r)
	if address == "" {
		return passed(raw(etcd.Peer.URL)), err
	}
	f := found(EtcdAddressChanged, env.unlessSettling(Confirmed), append([]Evidence{{Text: seen}}, dyingWords(env, etcd, etcdAddressChangedLines)...)...)
	// A lone etcd never dials its own entry. RKE2 and k3s compare it, and refuse to start.
	if r.own.Quorum && len(r.members) == 1 && !isSupervised(env.Node) {
		return warned(seen, f), nil
	}
	return failed(seen, f), nil
}

func guideAddress(env Env, f Finding) []Instruction {
	etcd := env.Node.Layout.Etcd
	if etcd == nil || f.Reported {
		return nil
	}
	r, _ := readRoster(env, etcd) // the finding stands without it
	address, _ := lostAddress(env, r)
	steps := []Instruction{advise(msg.New("guide.address-back", "address", address), "ip", "-brief", "address")}
	switch {
	case etcd.Managed:
		return append(steps, advise(msg.New("guide.rancher-replace")))
	case isSupervised(env.Node):
		return append(steps, advise(msg.New("guide.address-supervised")))
	}
	return append(steps, advise(msg.New("guide.address-settings", "address", address)),
		advise(msg.New("guide.address-update"), "etcdctl", "member", "update", cmp.Or(r.id, "ID"), "--peer-urls="+r.memberAt("NEW-ADDRESS").PeerURL))
}
