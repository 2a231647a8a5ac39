package flows

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/sourcegraph/conc"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// roster is this member, and what each of the others says.
type roster struct {
	etcd *facts.Etcd
	own  facts.MemberStatus
	// store is read only where the member does not serve.
	store       facts.Store
	id, cluster string
	// members is this member's own list; nil if it has none to give.
	members []facts.Member
	peers   []peer
}

type peer struct {
	facts.Member
	view   facts.PeerView
	status facts.MemberStatus
	// emptied is set on one that has founded a cluster of next to nothing, while this member holds the data.
	emptied bool
}

func (p peer) answers() bool   { return p.view.Answers || p.status.Listening }
func (p peer) hasQuorum() bool { return p.status.Quorum }
func (p peer) cluster() string { return cmp.Or(p.status.Cluster, p.view.Cluster) }

func (p peer) members() []facts.Member {
	if p.status.Members != nil {
		return p.status.Members
	}
	return p.view.Members
}

func hostOf(address string) string {
	target, err := url.Parse(address)
	if err != nil {
		return address
	}
	return target.Hostname()
}

func voters(members []facts.Member) (count int) {
	for _, m := range members {
		if !m.Learner {
			count++
		}
	}
	return count
}

func readRoster(env Env, etcd *facts.Etcd) (r roster, err error) {
	r.etcd = etcd
	if r.own, err = facts.EtcdStatus.Ask(env, etcd.Client); err != nil {
		return r, err
	}
	r.id, r.cluster, r.members = r.own.ID, r.own.Cluster, r.own.Members
	if data, _ := facts.EtcdData.Ask(env, etcd.DataDir); !r.own.Serving && data.HasWAL {
		if r.store, err = facts.EtcdStore.Ask(env, etcd.DataDir); err != nil {
			return r, err
		}
		r.id, r.cluster = r.store.WAL.ID, r.store.WAL.Cluster
		// A damaged database may have lost part of the list.
		if slices.ContainsFunc(r.store.Database.Members, r.isSelf) {
			r.members = r.store.Database.Members
		}
	}
	others := r.members
	// An emptied member lists only itself, and its settings may still name the real cluster.
	listless := others == nil || len(others) == 1 && isEmptied(env, etcd)
	if listless {
		others = etcd.Initial
		if etcd.JoinsAt != "" {
			others = append(slices.Clone(others), r.memberAt(hostOf(etcd.JoinsAt)))
		}
	}
	for typed := range strings.FieldsFuncSeq(env.Answers[AnswerEtcdPeer], func(r rune) bool { return r == ',' || r == ' ' }) {
		others = append(slices.Clone(others), r.memberAt(typed))
	}
	// The settings of kubeadm's first node name no other.
	if r.meet(env, others); listless && len(r.peers) == 0 && (!r.own.Listening || r.members != nil) {
		r.meet(env, membersInSnapshot(env, etcd))
	}
	// The peers may know of members that this one does not.
	for _, p := range slices.Clone(r.peers) {
		if !r.own.Quorum || len(r.members) == 1 {
			r.meet(env, p.members())
		}
	}
	for i, p := range r.peers {
		r.peers[i].emptied = p.status.Serving && (p.cluster() != r.cluster || !r.isListedBy(p)) && ownCopy(env, etcd).dwarfs(r.peerCopy(env, p))
	}
	return r, nil
}

// membersInSnapshot are those of the newest one that was taken of the real cluster.
func membersInSnapshot(env Env, etcd *facts.Etcd) []facts.Member {
	if !isEmptied(env, etcd) {
		newest, _ := newestUsable(env)
		return newest.Contents.Members
	}
	if lost := snapshotsOfLostData(env, etcd); len(lost) > 0 {
		return lost[0].Contents.Members
	}
	return nil
}

func (r roster) isListedBy(p peer) bool { return slices.ContainsFunc(p.members(), r.isSelf) }

// memberAt takes a host to use the same scheme and port as this one, unless it is given as a URL.
func (r roster) memberAt(host string) facts.Member {
	if strings.Contains(host, "://") {
		return facts.Member{PeerURL: host}
	}
	own, err := url.Parse(cmp.Or(r.etcd.Peer.URL, "https://:2380"))
	if err != nil {
		return facts.Member{PeerURL: host}
	}
	return facts.Member{PeerURL: own.Scheme + "://" + net.JoinHostPort(host, own.Port())}
}

func (r roster) isSelf(m facts.Member) bool {
	return m.ID != "" && m.ID == r.id || m.PeerURL == r.etcd.Peer.URL
}

// meet asks those of the members that have not been asked.
func (r *roster) meet(env Env, members []facts.Member) {
	var strangers []facts.Member
	for _, m := range members {
		same := func(other facts.Member) bool { return other.PeerURL == m.PeerURL }
		ip, _ := netip.ParseAddr(hostOf(m.PeerURL))
		// An entry with one of this host's addresses, and no port of its own, is this member under another name.
		alias := !ip.IsLoopback() && env.Node.IsSelf(hostOf(m.PeerURL)) && m.PeerURL == r.memberAt(hostOf(m.PeerURL)).PeerURL
		if !r.isSelf(m) && !alias && !slices.ContainsFunc(strangers, same) && !slices.ContainsFunc(r.peers, func(p peer) bool { return same(p.Member) }) {
			strangers = append(strangers, m)
		}
	}
	r.peers = append(r.peers, together(strangers, func(m facts.Member) peer { return askPeer(env, r.etcd, m) })...)
}

// askPeer takes one that could not be asked for one that answers: only silence may allow a reset.
func askPeer(env Env, etcd *facts.Etcd, m facts.Member) peer {
	p := peer{Member: m}
	askView := func() {
		var err error
		if p.view, err = facts.EtcdPeer.Ask(env, etcd.Peer.At(m.PeerURL)); err != nil {
			p.view = facts.PeerView{Answers: true, Error: err.Error()}
		}
	}
	askStatus := func() {
		var err error
		if p.status, err = facts.EtcdStatus.Ask(env, etcd.Client.At(p.ClientURL)); err != nil {
			p.status = facts.MemberStatus{Listening: true, Error: err.Error()}
		}
	}
	// A client URL on loopback is that host's own.
	usable := func(address string) bool {
		host := hostOf(address)
		ip, _ := netip.ParseAddr(host)
		return address != "" && (host == hostOf(m.PeerURL) || !ip.IsLoopback() && !ip.IsUnspecified() && host != "localhost")
	}
	if usable(p.ClientURL) {
		var asking conc.WaitGroup
		asking.Go(askView)
		asking.Go(askStatus)
		asking.Wait()
		return p
	}
	p.ClientURL = ""
	askView()
	if i := slices.IndexFunc(p.view.Members, func(other facts.Member) bool { return other.PeerURL == m.PeerURL }); i >= 0 && usable(p.view.Members[i].ClientURL) {
		p.Member = p.view.Members[i]
		askStatus()
	}
	return p
}

// majority is a peer through which a cluster with quorum can be changed: this member's own if there
// is one, and else the one that has got furthest.
func (r roster) majority() (peer, bool) {
	serving := slices.DeleteFunc(slices.Clone(r.peers), func(p peer) bool { return !p.status.Quorum })
	if len(serving) == 0 {
		return peer{}, false
	}
	if i := slices.IndexFunc(serving, func(p peer) bool { return p.cluster() == r.cluster && r.isListedBy(p) }); i >= 0 {
		return serving[i], true
	}
	// The first of that cluster, so that the choice does not change as its members' revisions move.
	furthest := slices.MaxFunc(serving, func(a, b peer) int { return cmp.Compare(a.status.Revision, b.status.Revision) })
	return serving[slices.IndexFunc(serving, furthest.isWith)], true
}

// isWith reports whether the other is a member of its cluster.
func (p peer) isWith(other peer) bool {
	listed := slices.ContainsFunc(p.members(), func(m facts.Member) bool { return m.PeerURL == other.PeerURL })
	return other.PeerURL == p.PeerURL || listed && other.cluster() == p.cluster() && len(other.members()) == len(p.members())
}

func (p peer) evidence() Evidence {
	host := hostOf(p.PeerURL)
	switch {
	case !p.answers():
		return Evidence{Text: msg.New("evidence.member-silent", "host", host), Source: p.PeerURL, Quote: p.view.Error}
	case !p.view.Answers:
		return Evidence{Text: msg.New("evidence.peer-port-silent", "host", host), Source: p.PeerURL, Quote: p.view.Error}
	case p.emptied:
		return Evidence{Text: msg.New("evidence.peer-emptied", "host", host), Source: p.ClientURL}
	case p.status.Quorum:
		return Evidence{Text: msg.New("evidence.peer-serves", "host", host, "index", itoa(p.status.Index)), Source: p.ClientURL}
	}
	return Evidence{Text: msg.New("evidence.peer-waits", "host", host), Source: p.PeerURL, Quote: cmp.Or(p.view.Error, p.status.Error)}
}

func (r roster) peerEvidence() (evidence []Evidence) {
	for _, p := range r.peers {
		evidence = append(evidence, p.evidence())
	}
	return evidence
}

// bothSides compares what this member holds with what a peer does.
func (r roster) bothSides(env Env, p peer) []msg.Message {
	var sides []msg.Message
	own := ownCopy(env, r.etcd)
	if own.Revision > 0 {
		sides = append(sides, msg.New("evidence.side-here", "cluster", r.cluster, "revision", itoa(own.Revision), "keys", keysOf(own)))
	}
	if p.status.Serving {
		theirs := r.peerCopy(env, p)
		sides = append(sides, msg.New("evidence.side-there", "host", theirs.place, "cluster", p.cluster(), "revision", itoa(theirs.Revision), "keys", keysOf(theirs)))
		if theirs.Keys >= 0 && 2*theirs.Keys < own.Keys {
			sides = append(sides, msg.New("evidence.side-smaller"))
		}
	}
	return sides
}
