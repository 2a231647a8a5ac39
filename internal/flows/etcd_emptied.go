package flows

import (
	"path"
	"slices"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// installing is the longest that a member is taken to follow its CA by.
const installing = 10 * time.Minute

// settlesIn is how long a cluster must have lived on its new data to be taken for one that was begun afresh on purpose.
const settlesIn = 7 * 24 * time.Hour

// emptied is a member that was started on an empty directory, and founded a new cluster in the old one's place.
type emptied struct {
	seen   msg.Message
	recent bool
}

// markers are the objects of which an installer writes one into every cluster.
var markers = map[facts.Distribution][]string{
	facts.Kubeadm: {"/registry/configmaps/kube-system/kubeadm-config"},
	facts.RKE1: {
		"/registry/configmaps/kube-system/full-cluster-state", "/registry/secrets/kube-system/full-cluster-state",
		"/registry/configmaps/kube-system/cluster-state",
	},
}

// lacksMarker reports whether a member that serves has none of them.
func lacksMarker(env Env, member facts.EtcdEndpoint) bool {
	wanted := markers[env.Node.Distribution]
	for _, key := range wanted {
		if count, err := facts.EtcdKeys.Ask(env, facts.KeyQuery{Member: member, Key: key}); err != nil || count > 0 {
			return false
		}
	}
	if wanted == nil {
		return false
	}
	// An API server with another prefix keeps nothing under this one. One that ran on
	// through the wipe writes only its leases there, and no namespace.
	all, err := facts.EtcdKeys.Ask(env, facts.KeyQuery{Member: member})
	own, _ := facts.EtcdKeys.Ask(env, facts.KeyQuery{Member: member, Key: "/registry", Under: true})
	return err == nil && (all == 0 || own > 0)
}

// findEmptied is nil for a member as old as its CA, and for one that was restored or has rejoined, whose cluster is.
func findEmptied(env Env, etcd *facts.Etcd) (*emptied, error) {
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	late := func(t time.Time) bool { return t.Sub(etcd.Installed) >= installing }
	if err != nil || !data.HasWAL || etcd.Installed.IsZero() || !late(data.Founded) {
		return nil, err
	}
	own := uncountedOwnCopy(env, etcd)
	if own.Damage != "" || own.Kubernetes.ID != "" && !late(own.Kubernetes.Created) {
		return nil, nil
	}
	founded, recent := stamp(data.Founded), data.LastWrite.Sub(data.Founded) < settlesIn
	if installedInFull(env, etcd) && lacksMarker(env, etcd.Client) {
		return &emptied{msg.New("evidence.refounded-unmarked", "time", founded), true}, nil
	}
	if earlier := snapshotsOfLostData(env, etcd); len(earlier) > 0 {
		s, own := earlier[0], ownCopy(env, etcd)
		return &emptied{msg.New("evidence.refounded-smaller", "time", founded, "revision", itoa(own.Revision), "keys", keysOf(own),
			"name", path.Base(s.Path), "was_revision", itoa(s.Contents.Revision), "was_keys", itoa(s.Contents.Keys)), recent}, nil
	}
	// RKE2's first start may wait days for an image, but it names its member at once. k3s waits for nothing.
	const slack = time.Minute
	foundedHere := own.Kubernetes.Created.After(data.Founded.Add(-slack))
	renamed := late(data.Named) && data.Named.Before(data.Founded.Add(slack))
	if recent && foundedHere && (env.Node.Distribution == facts.K3s || env.Node.Distribution == facts.RKE2 && renamed) {
		return &emptied{msg.New("evidence.refounded-late", "time", founded, "installed", stamp(etcd.Installed)), true}, nil
	}
	return nil, nil
}

func isEmptied(env Env, etcd *facts.Etcd) bool {
	loss, _ := findEmptied(env, etcd) // the data's check says why it could not tell
	return loss != nil
}

// installedInFull reports whether the installer has got past writing its marker: RKE creates the kubelet after that.
func installedInFull(env Env, etcd *facts.Etcd) bool {
	if env.Node.Distribution != facts.RKE1 {
		return etcd.StaticPod
	}
	kubelet, _ := facts.ServiceState.Ask(env, env.Node.Layout.Kubelet)
	return kubelet.Exists
}

// snapshotsOfLostData are this installation's from before the member was founded, that hold what it does not. The newest is first.
func snapshotsOfLostData(env Env, etcd *facts.Etcd) (lost []Snapshot) {
	data, _ := facts.EtcdData.Ask(env, etcd.DataDir) // the data's check says why there is none
	files, _ := findSnapshots(env, "")
	files = slices.DeleteFunc(files, func(file facts.Snapshot) bool {
		return data.HasWAL && file.Modified.After(data.Founded) || file.Modified.Before(etcd.Installed.Add(-installing))
	})
	if len(files) == 0 {
		return nil
	}
	own := ownCopy(env, etcd)
	for _, s := range readSnapshots(env, atMost(maxSnapshotsRead, files)) {
		saved := s.dataCopy()
		if !s.Usable() || saved.Fit != facts.TokenFits && !saved.listsMember(etcd, own) {
			continue
		}
		sameCluster := saved.Kubernetes.ID != "" && saved.Kubernetes.ID == own.Kubernetes.ID
		if !data.HasWAL || !sameCluster && (saved.otherCluster(own) || saved.dwarfs(own)) {
			lost = append(lost, s)
		}
	}
	return lost
}

// guideToSnapshot names the snapshot to restore, which is not the newest once the empty cluster has taken its own.
func guideToSnapshot(env Env, etcd *facts.Etcd) []Instruction {
	lost := snapshotsOfLostData(env, etcd)
	if len(lost) == 0 {
		return nil
	}
	s, fix := lost[0], []string{"wizard", "fix", string(EtcdDataMissing), "--remedy"}
	steps := []Instruction{advise(msg.New("guide.keep-snapshots"), append(slices.Clone(fix), keepSnapshotsRemedy)...)}
	restore := msg.New("guide.restore-this", "path", s.Path, "time", stamp(s.Modified), "keys", itoa(s.Contents.Keys))
	if etcd.Managed {
		return append(steps, advise(restore))
	}
	return append(steps, advise(restore, append(fix, "restore-snapshot", "--answer", AnswerSnapshot+"="+s.Path)...))
}

const keepSnapshotsRemedy = "safeguard-snapshots"

// safeguardSnapshots copies the newest good ones to where no retention reaches them.
func safeguardSnapshots(env Env, f Finding) (plan.Plan, error) {
	const kept = 3
	etcd := env.Node.Layout.Etcd
	lost := atMost(kept, snapshotsOfLostData(env, etcd))
	if len(lost) == 0 || f.Confidence == Possible {
		return plan.Plan{}, errDoesNotApply
	}
	copies, need := plan.Safeguard{Others: keptWith(env, etcd)}, int64(0)
	for _, s := range lost {
		copies.Others, need = append(copies.Others, s.Path), need+s.Size
	}
	copied, err := placeSafeguard(env, copies, etcd.DataDir, need, 0)
	return plan.Plan{Why: msg.New("why.safeguard-snapshots"), Risk: plan.Safe, Steps: []plan.Step{{Action: copied}}}, err
}

// stopEtcd keeps a member from founding a cluster, so that the rest of the node can be repaired before its data is.
func stopEtcd(env Env, f Finding) (plan.Plan, error) {
	etcd := env.Node.Layout.Etcd
	if f.Warning || etcd.Joins || etcd.Fallback != nil || !wouldStart(env, etcd) {
		return plan.Plan{}, errDoesNotApply
	}
	return plan.Plan{Why: msg.New("why.stop-etcd"), Risk: plan.Disruptive, Steps: []plan.Step{keepStopped(env, etcd)}}, noRKERestore(env)
}

// wouldStart is true of a static pod even while the kubelet is stopped: the kubelet's repair would start it.
func wouldStart(env Env, etcd *facts.Etcd) bool {
	return awaitsStart(env, etcd) || etcd.StaticPod && !etcd.Absent && !etcdListens(env, etcd)
}

// keepStopped has no undo: start-etcd or a recovery starts the member again, once that is safe.
func keepStopped(env Env, etcd *facts.Etcd) plan.Step {
	hold := holdOf(env, etcd)
	hold.Empty = true
	return plan.Step{Action: &hold}
}
