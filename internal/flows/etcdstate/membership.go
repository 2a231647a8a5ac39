package etcdstate

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/sourcegraph/conc"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/lists"
	"k8s-wizard/internal/msg"
)

// Membership is this member, and what each of the others says.
type Membership struct {
	Etcd *facts.Etcd
	Own  facts.MemberStatus
	// Store is read only where the member does not serve.
	Store       facts.Store
	ID, Cluster string
	// Members is this member's own list; nil if it has none to give.
	Members []facts.Member
	Peers   []Peer
}

// Peer is another member, and what its two ports say.
type Peer struct {
	facts.Member
	View   facts.PeerView
	Status facts.MemberStatus
	// Emptied is set on one that has created a cluster of next to nothing, while this member holds the data.
	Emptied bool
}

// Answers reports whether either of its ports does.
func (p Peer) Answers() bool { return p.View.Answers || p.Status.Listening }

// HasQuorum is false for one that does not answer.
func (p Peer) HasQuorum() bool { return p.Status.Quorum }

// Cluster is its cluster's ID; empty if it did not tell.
func (p Peer) Cluster() string { return cmp.Or(p.Status.Cluster, p.View.Cluster) }

// Members is its own list; nil if it did not tell.
func (p Peer) Members() []facts.Member {
	if p.Status.Members != nil {
		return p.Status.Members
	}
	return p.View.Members
}

// HostOf is the host of a URL.
func HostOf(address string) string {
	target, err := url.Parse(address)
	if err != nil {
		return address
	}
	return target.Hostname()
}

// Voters counts those that are no learners.
func Voters(members []facts.Member) (count int) {
	for _, m := range members {
		if !m.Learner {
			count++
		}
	}
	return count
}

// ReadMembership asks this member, or reads its files, and then asks every peer that it learns of.
func ReadMembership(env diagnosis.Env, etcd *facts.Etcd) (r Membership, err error) {
	r.Etcd = etcd
	if r.Own, err = facts.EtcdStatus.Ask(env, etcd.Client); err != nil {
		return r, err
	}
	r.ID, r.Cluster, r.Members = r.Own.ID, r.Own.Cluster, r.Own.Members
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	if err != nil && !r.Own.Serving {
		return r, err
	}
	if !r.Own.Serving && data.HasWAL {
		if r.Store, err = facts.EtcdStore.Ask(env, etcd.DataDir); err != nil {
			return r, err
		}
		r.ID, r.Cluster = r.Store.WAL.ID, r.Store.WAL.Cluster
		// A damaged database may have lost part of the list.
		if slices.ContainsFunc(r.Store.Database.Members, r.isSelf) {
			r.Members = r.Store.Database.Members
		}
	}
	others := r.Members
	// An emptied member lists only itself, and its settings may still name the real cluster.
	listless := others == nil || len(others) == 1 && IsEmptied(env, etcd)
	if listless {
		others = etcd.Initial
		if etcd.JoinsAt != "" {
			others = append(slices.Clone(others), r.MemberAt(HostOf(etcd.JoinsAt)))
		}
	}
	for typed := range strings.FieldsFuncSeq(env.Answers[ids.AnswerEtcdPeer],
		func(r rune) bool { return r == ',' || r == ' ' }) {
		others = append(slices.Clone(others), r.MemberAt(typed))
	}
	// The settings of kubeadm's first node name no other.
	if r.AskPeers(env, others); listless && len(r.Peers) == 0 && (!r.Own.Listening || r.Members != nil) {
		r.AskPeers(env, membersInSnapshot(env, etcd))
	}
	// The peers may know of members that this one does not.
	for _, p := range slices.Clone(r.Peers) {
		if !r.Own.Quorum || len(r.Members) == 1 {
			r.AskPeers(env, p.Members())
		}
	}
	for i, p := range r.Peers {
		r.Peers[i].Emptied = p.Status.Serving && (p.Cluster() != r.Cluster || !r.IsListedBy(p)) &&
			OwnCopy(env, etcd).FarLargerThan(r.PeerCopy(env, p))
	}
	return r, nil
}

// membersInSnapshot are those of the newest one that was taken of the real cluster.
func membersInSnapshot(env diagnosis.Env, etcd *facts.Etcd) []facts.Member {
	if !IsEmptied(env, etcd) {
		newest, _ := NewestUsable(env)
		return newest.Contents.Members
	}
	if lost := SnapshotsOfLostData(env, etcd); len(lost) > 0 {
		return lost[0].Contents.Members
	}
	return nil
}

// IsListedBy reports whether the peer counts this member as one of its own.
func (r Membership) IsListedBy(p Peer) bool { return slices.ContainsFunc(p.Members(), r.isSelf) }

// MemberAt takes a host to use the same scheme and port as this one, unless it is given as a URL.
func (r Membership) MemberAt(host string) facts.Member {
	if strings.Contains(host, "://") {
		return facts.Member{PeerURL: host}
	}
	own, err := url.Parse(cmp.Or(r.Etcd.Peer.URL, "https://:2380"))
	if err != nil {
		return facts.Member{PeerURL: host}
	}
	return facts.Member{PeerURL: own.Scheme + "://" + net.JoinHostPort(host, own.Port())}
}

func (r Membership) isSelf(m facts.Member) bool {
	return m.ID != "" && m.ID == r.ID || m.PeerURL == r.Etcd.Peer.URL
}

// AskPeers asks those of the members that have not been asked.
func (r *Membership) AskPeers(env diagnosis.Env, members []facts.Member) {
	var strangers []facts.Member
	for _, m := range members {
		same := func(other facts.Member) bool { return other.PeerURL == m.PeerURL }
		ip, _ := netip.ParseAddr(HostOf(m.PeerURL))
		// An entry with one of this host's addresses, and no port of its own, is this member under another name.
		alias := !ip.IsLoopback() && env.Node.IsSelf(HostOf(m.PeerURL)) &&
			m.PeerURL == r.MemberAt(HostOf(m.PeerURL)).PeerURL
		if !r.isSelf(m) && !alias && !slices.ContainsFunc(strangers, same) &&
			!slices.ContainsFunc(r.Peers, func(p Peer) bool { return same(p.Member) }) {
			strangers = append(strangers, m)
		}
	}
	r.Peers = append(r.Peers, lists.Parallel(strangers, func(m facts.Member) Peer {
		return askPeer(env, r.Etcd, m)
	})...)
}

// askPeer takes one that could not be asked for one that answers: only silence may allow a reset.
func askPeer(env diagnosis.Env, etcd *facts.Etcd, m facts.Member) Peer {
	p := Peer{Member: m}
	askView := func() {
		var err error
		if p.View, err = facts.EtcdPeer.Ask(env, etcd.Peer.At(m.PeerURL)); err != nil {
			p.View = facts.PeerView{Answers: true, Error: err.Error()}
		}
	}
	askStatus := func() {
		var err error
		if p.Status, err = facts.EtcdStatus.Ask(env, etcd.Client.At(p.ClientURL)); err != nil {
			p.Status = facts.MemberStatus{Listening: true, Error: err.Error()}
		}
	}
	// A client URL on loopback is that host's own.
	usable := func(address string) bool {
		host := HostOf(address)
		ip, _ := netip.ParseAddr(host)
		return address != "" &&
			(host == HostOf(m.PeerURL) || !ip.IsLoopback() && !ip.IsUnspecified() && host != "localhost")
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
	i := slices.IndexFunc(p.View.Members, func(other facts.Member) bool { return other.PeerURL == m.PeerURL })
	if i >= 0 && usable(p.View.Members[i].ClientURL) {
		p.Member = p.View.Members[i]
		askStatus()
	}
	return p
}

// Majority is a peer through which a cluster with quorum can be changed: this member's own if there
// is one, and else the one that has got furthest.
func (r Membership) Majority() (Peer, bool) {
	serving := slices.DeleteFunc(slices.Clone(r.Peers), func(p Peer) bool { return !p.Status.Quorum })
	if len(serving) == 0 {
		return Peer{}, false
	}
	i := slices.IndexFunc(serving, func(p Peer) bool { return p.Cluster() == r.Cluster && r.IsListedBy(p) })
	if i >= 0 {
		return serving[i], true
	}
	// The first of that cluster, so that the choice does not change as its members' revisions move.
	furthest := slices.MaxFunc(serving, func(a, b Peer) int {
		return cmp.Compare(a.Status.Revision, b.Status.Revision)
	})
	return serving[slices.IndexFunc(serving, furthest.IsWith)], true
}

// IsWith reports whether the other is a member of its cluster.
func (p Peer) IsWith(other Peer) bool {
	listed := slices.ContainsFunc(p.Members(), func(m facts.Member) bool { return m.PeerURL == other.PeerURL })
	return other.PeerURL == p.PeerURL ||
		listed && other.Cluster() == p.Cluster() && len(other.Members()) == len(p.Members())
}

// Evidence says how the peer answered.
func (p Peer) Evidence() diagnosis.Evidence {
	host := HostOf(p.PeerURL)
	switch {
	case !p.Answers():
		return diagnosis.Evidence{
			Text: msg.New("evidence.member-silent", "host", host), Source: p.PeerURL, Quote: p.View.Error,
		}
	case !p.View.Answers:
		return diagnosis.Evidence{
			Text: msg.New("evidence.peer-port-silent", "host", host), Source: p.PeerURL, Quote: p.View.Error,
		}
	case p.Emptied:
		return diagnosis.Evidence{Text: msg.New("evidence.peer-emptied", "host", host), Source: p.ClientURL}
	case p.Status.Quorum:
		return diagnosis.Evidence{
			Text:   msg.New("evidence.peer-serves", "host", host, "index", human.Int(p.Status.Index)),
			Source: p.ClientURL,
		}
	}
	return diagnosis.Evidence{
		Text:   msg.New("evidence.peer-waits", "host", host),
		Source: p.PeerURL, Quote: cmp.Or(p.View.Error, p.Status.Error),
	}
}

// PeerEvidence says that of every peer.
func (r Membership) PeerEvidence() (evidence []diagnosis.Evidence) {
	for _, p := range r.Peers {
		evidence = append(evidence, p.Evidence())
	}
	return evidence
}

// BothSides compares what this member holds with what a peer does.
func (r Membership) BothSides(env diagnosis.Env, p Peer) []msg.Message {
	var sides []msg.Message
	own := OwnCopy(env, r.Etcd)
	if own.Revision > 0 {
		sides = append(sides, msg.New("evidence.side-here", "cluster", r.Cluster,
			"revision", human.Int(own.Revision), "keys", KeysOf(own)))
	}
	if p.Status.Serving {
		theirs := r.PeerCopy(env, p)
		sides = append(sides, msg.New("evidence.side-there", "host", theirs.Place,
			"cluster", p.Cluster(), "revision", human.Int(theirs.Revision), "keys", KeysOf(theirs)))
		if theirs.Keys >= 0 && 2*theirs.Keys < own.Keys {
			sides = append(sides, msg.New("evidence.side-smaller"))
		}
	}
	return sides
}

// Votes reports whether this member lists the peer as a voter.
func (r Membership) Votes(p Peer) bool {
	return slices.ContainsFunc(r.Members, func(m facts.Member) bool { return m.PeerURL == p.PeerURL && !m.Learner })
}
