package etcdstate

import (
	"path"
	"slices"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/lists"
	"k8s-wizard/internal/msg"
)

// InstallTime is the longest that a member is taken to follow its CA by.
const InstallTime = 10 * time.Minute

// SettledAfter is how long a cluster must have lived on its new data to be taken for one that
// was begun afresh on purpose.
const SettledAfter = 7 * 24 * time.Hour

// Emptied is a member that was started on an empty directory, and created a new cluster in the old one's place.
type Emptied struct {
	Seen   msg.Message
	Recent bool
}

// LacksMarker reports whether a member that serves has none of the keys of which the installer
// writes one into every cluster.
func LacksMarker(env diagnosis.Env, member facts.EtcdEndpoint) bool {
	wanted := distro.Of(env.Node).InstallerKeys()
	for _, key := range wanted {
		if count, err := countOnMember(env, facts.KeyQuery{Member: member, Key: key}); err != nil || count > 0 {
			return false
		}
	}
	if wanted == nil {
		return false
	}
	// An API server with another prefix keeps nothing under this one. One that ran on
	// through the wipe writes only its leases there, and no namespace.
	all, err := countOnMember(env, facts.KeyQuery{Member: member})
	own := diagnosis.Need(env, facts.EtcdKeys, facts.KeyQuery{Member: member, Key: "/registry", Under: true})
	return err == nil && (all == 0 || own > 0)
}

// countOnMember takes no timeout for an answer from a member that has quorum. One that refuses,
// as one that wants a password does, would do so for good, and must not block every fix.
func countOnMember(env diagnosis.Env, query facts.KeyQuery) (int64, error) {
	count, err := facts.EtcdKeys.Ask(env, query)
	if facts.Is(err, facts.TimedOut) && diagnosis.Optional(env, facts.EtcdStatus, query.Member).Quorum {
		env.Unanswered(err)
	}
	return count, err
}

// FindEmptied is nil for a member as old as its CA, and for one that was restored or has rejoined, whose cluster is.
// It fails where an earlier snapshot might have shown a loss, and could not be read.
func FindEmptied(env diagnosis.Env, etcd *facts.Etcd) (*Emptied, error) {
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	late := func(t time.Time) bool { return t.Sub(etcd.Installed) >= InstallTime }
	if err != nil || !data.HasWAL || etcd.Installed.IsZero() || !late(data.Founded) {
		return nil, err
	}
	own := UncountedOwnCopy(env, etcd)
	if own.Damage != "" || own.Kubernetes.ID != "" && !late(own.Kubernetes.Created) {
		return nil, nil
	}
	created, recent := human.Time(data.Founded), data.LastWrite.Sub(data.Founded) < SettledAfter
	if installedInFull(env, etcd) && LacksMarker(env, etcd.Client) {
		return &Emptied{msg.New("evidence.refounded-unmarked", "time", created), true}, nil
	}
	earlier, unread := findLostData(env, etcd)
	if len(earlier) > 0 {
		s, own := earlier[0], OwnCopy(env, etcd)
		return &Emptied{msg.New("evidence.refounded-smaller", "time", created,
			"revision", human.Int(own.Revision), "keys", KeysOf(own),
			"name", path.Base(s.Path), "was_revision", human.Int(s.Contents.Revision),
			"was_keys", human.Int(s.Contents.Keys)), recent}, nil
	}
	const slack = time.Minute
	createdHere := own.Kubernetes.Created.After(data.Founded.Add(-slack))
	renamed := late(data.Named) && data.Named.Before(data.Founded.Add(slack))
	if recent && createdHere && distro.Of(env.Node).LateClusterIsEmptied(renamed) {
		return &Emptied{
			msg.New("evidence.refounded-late", "time", created, "installed", human.Time(etcd.Installed)), true,
		}, nil
	}
	if !recent {
		return nil, nil // a loss would be only a warning
	}
	return nil, unread
}

// IsEmptied reports whether FindEmptied finds the member emptied.
func IsEmptied(env diagnosis.Env, etcd *facts.Etcd) bool {
	loss, _ := FindEmptied(env, etcd) // the data's check says why it could not tell
	return loss != nil
}

// installedInFull reports whether the installer has got past writing its marker: RKE creates the kubelet after that.
func installedInFull(env diagnosis.Env, etcd *facts.Etcd) bool {
	if !distro.Of(env.Node).RunsInContainers() {
		return etcd.StaticPod
	}
	return inspect.ServiceState(env, env.Node.Layout.Kubelet).Exists
}

// SnapshotsOfLostData are this installation's from before the member was created, that hold what it does not.
// The newest is first.
func SnapshotsOfLostData(env diagnosis.Env, etcd *facts.Etcd) []Snapshot {
	lost, _ := findLostData(env, etcd) // one that cannot be read must not stop a restore from another
	return lost
}

// findLostData also says why there may be more.
func findLostData(env diagnosis.Env, etcd *facts.Etcd) (lost []Snapshot, unread error) {
	data := diagnosis.Need(env, facts.EtcdData, etcd.DataDir)
	files, err := FindSnapshots(env, "")
	if diagnosis.IsUnanswered(err) {
		unread = err
	}
	files = slices.DeleteFunc(files, func(file facts.Snapshot) bool {
		return data.HasWAL && file.Modified.After(data.Founded) ||
			file.Modified.Before(etcd.Installed.Add(-InstallTime))
	})
	if len(files) == 0 {
		return nil, unread
	}
	own := OwnCopy(env, etcd)
	for _, s := range readSnapshots(env, lists.First(MaxSnapshotsRead, files)) {
		if unread == nil && diagnosis.IsUnanswered(s.err) {
			unread = s.err
		}
		saved := s.dataCopy()
		if !s.Usable() || saved.Fit != facts.TokenFits && !saved.listsMember(etcd, own) {
			continue
		}
		sameCluster := saved.Kubernetes.ID != "" && saved.Kubernetes.ID == own.Kubernetes.ID
		if !data.HasWAL || !sameCluster && (saved.otherCluster(own) || saved.FarLargerThan(own)) {
			lost = append(lost, s)
		}
	}
	return lost, unread
}
