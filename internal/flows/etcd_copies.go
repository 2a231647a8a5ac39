package flows

import (
	"slices"

	"k8s-wizard/internal/facts"
)

// dataCopy is a copy of a cluster's data that can be seen from this node. Keys is negative if they could not be counted.
type dataCopy struct {
	facts.Database
	// place is a path, or a peer's host.
	place string
	// cluster and index are etcd's cluster ID and raft index. A snapshot has neither.
	cluster string
	index   uint64
	// own is set on the member's, which a plan displaces. The others stay where they are.
	own bool
	// unread is set on one that is there, and could not be looked into.
	unread bool
}

func liveCopy(place string, status facts.MemberStatus) dataCopy {
	return dataCopy{
		Database: facts.Database{Revision: status.Revision, Keys: -1, Members: status.Members, Kubernetes: status.Kubernetes},
		place:    place, cluster: status.Cluster, index: status.Index,
	}
}

func countKeys(env Env, member facts.EtcdEndpoint) int64 {
	keys, err := facts.EtcdKeys.Ask(env, facts.KeyQuery{Member: member})
	if err != nil {
		return -1
	}
	return keys
}

// uncountedOwnCopy is what the member serves or, if it does not, what lies in its directory, on a bare mount point too.
func uncountedOwnCopy(env Env, etcd *facts.Etcd) dataCopy {
	own := dataCopy{place: etcd.DataDir}
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	if status, _ := facts.EtcdStatus.Ask(env, etcd.Client); status.Serving {
		own = liveCopy(etcd.DataDir, status)
	} else if data.HasWAL || data.DBSize > 0 || data.Beneath > 0 {
		var store facts.Store
		store, err = facts.EtcdStore.Ask(env, etcd.DataDir)
		own.Database, own.cluster, own.index = store.Database, store.WAL.Cluster, store.WAL.Committed
	}
	if own.own, own.unread = true, err != nil; own.unread {
		own.Keys = -1
	}
	return own
}

func ownCopy(env Env, etcd *facts.Etcd) dataCopy {
	own := uncountedOwnCopy(env, etcd)
	if own.Keys < 0 && !own.unread {
		own.Keys = countKeys(env, etcd.Client)
	}
	return own
}

func (r roster) peerCopy(env Env, p peer) dataCopy {
	if !p.status.Serving {
		return dataCopy{Database: facts.Database{Keys: -1}, place: hostOf(p.PeerURL), cluster: p.cluster(), unread: true}
	}
	theirs := liveCopy(hostOf(p.PeerURL), p.status)
	theirs.Keys = countKeys(env, r.etcd.Client.At(p.ClientURL))
	return theirs
}

func (s Snapshot) dataCopy() dataCopy { return dataCopy{Database: s.Contents, place: s.Path} }

func differ(a, b string) bool { return a != "" && b != "" && a != b }

// otherCluster is false where that cannot be told. An emptied first member founds its new cluster under the old cluster ID.
func (c dataCopy) otherCluster(other dataCopy) bool {
	return differ(c.cluster, other.cluster) || differ(c.Kubernetes.ID, other.Kubernetes.ID)
}

// dwarfs reports whether the other is all but empty beside it, as a cluster founded by mistake is.
func (c dataCopy) dwarfs(other dataCopy) bool {
	if other.Keys < 0 || other.Damage != "" || other.Keys >= c.Keys {
		return false
	}
	return c.Kubernetes.ID != "" && other.Kubernetes.ID == "" || 2*other.Keys < c.Keys && other.Revision < c.Revision
}

// lacks reports whether a cluster that goes on from this copy would have less or older data than the other holds.
func (c dataCopy) lacks(other dataCopy) bool {
	isMember := c.cluster != ""
	switch {
	case other.unread:
		return other.own || c.otherCluster(other)
	case other.Damage != "":
		// Its own cluster has all that it had, and has got at least as far.
		return isMember && (c.otherCluster(other) || other.index > 2*c.index)
	case other.Keys == 0, c.dwarfs(other), other.Revision == c.Revision+revisionBump: // the last is this one restored, and never written to
		return false
	case other.Revision > c.Revision, other.own && isMember && c.otherCluster(other):
		return true
	case c.Keys < 0, c.Kubernetes.ID != "" && c.Kubernetes.ID == other.Kubernetes.ID:
		return false // a later revision of one cluster may well have fewer keys
	case other.own && c.cluster != other.cluster:
		return other.Keys > c.Keys
	}
	return other.Keys > 2*c.Keys
}

// listsMember reports whether its member list has this node's member, or one that this member knows.
func (c dataCopy) listsMember(etcd *facts.Etcd, own dataCopy) bool {
	known := slices.Concat(own.Members, etcd.Initial)
	if etcd.Peer.URL != "" {
		known = append(known, facts.Member{PeerURL: etcd.Peer.URL})
	}
	// Names such as etcd1 recur from cluster to cluster, and prove nothing.
	return len(known) == 0 || len(c.Members) == 0 || slices.ContainsFunc(c.Members, func(m facts.Member) bool {
		return slices.ContainsFunc(known, func(k facts.Member) bool { return k.PeerURL == m.PeerURL })
	})
}

// isForeignSnapshot reports whether a snapshot was taken of another cluster than this member's.
func isForeignSnapshot(env Env, etcd *facts.Etcd, saved dataCopy) bool {
	own := uncountedOwnCopy(env, etcd)
	if own.Kubernetes.ID != "" && saved.Kubernetes.ID != "" {
		if own.Kubernetes.ID == saved.Kubernetes.ID {
			return false
		} else if !isEmptied(env, etcd) {
			return true
		}
	}
	return saved.Fit != facts.TokenFits && !saved.listsMember(etcd, own)
}

// savedCopies are this cluster's snapshots, and the databases that earlier fixes have kept.
func savedCopies(env Env, etcd *facts.Etcd) (copies []dataCopy) {
	list, _ := restorable(env, "") // a place that cannot be listed is not in sight
	for _, s := range list {
		if s.Usable() && !s.Foreign {
			copies = append(copies, s.dataCopy())
		}
	}
	return copies
}

func keysOf(c dataCopy) string {
	if c.Keys < 0 {
		return "?"
	}
	return itoa(c.Keys)
}
