package flows

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// maxSnapshotsRead bounds the disk reads on a host that has kept snapshots for years.
const maxSnapshotsRead = 8

const snapshotsCheck CheckID = "snapshots"

var _ = etcdSubject.AddCheck(Check{
	ID:             snapshotsCheck,
	Run:            onEtcdHost(checkSnapshots),
	Schedule:       OnFailure,
	WithoutKubelet: true,
})

// Snapshot is a file and how it fared. State is empty when it could not be read, and Contents has no revision unless it was.
type Snapshot struct {
	facts.Snapshot
	facts.SnapshotVerdict
	Contents facts.Database
	// Loses is the time between it and the member's last write, or now.
	Loses time.Duration
	// Foreign is set when it was taken of another cluster than this node's.
	Foreign bool
}

// Usable reports whether checksum, database and token all verify.
func (s Snapshot) Usable() bool {
	return s.State == facts.SnapshotSound && s.Contents.Revision > 0 && !s.damaged() && s.Contents.Fit != facts.TokenDiffers && s.Contents.Fit != facts.NoToken
}

// Unread reports whether it is neither known to verify, nor known not to.
func (s Snapshot) Unread() bool { return !s.damaged() && s.Contents.Revision == 0 }

func (s Snapshot) damaged() bool {
	return s.State == facts.SnapshotCorrupt || s.State == facts.SnapshotUnsealed || s.Contents.Damage != ""
}

func (s Snapshot) name() string { return strings.TrimSuffix(path.Base(s.Path), ".zip") }

// Summary is what it holds and what restoring it would lose.
func (s Snapshot) Summary() msg.Message {
	if s.Contents.Revision == 0 {
		return msg.New("snapshot.outside", "age", span(s.Age), "size", size(s.Size))
	}
	if s.Foreign {
		return msg.New("snapshot.foreign", "age", span(s.Age), "size", size(s.Size), "keys", itoa(s.Contents.Keys), "members", memberNames(s.Contents.Members))
	}
	return msg.New("snapshot.summary", "age", span(s.Age), "size", size(s.Size), "revision", itoa(s.Contents.Revision), "keys", itoa(s.Contents.Keys), "loses", span(s.Loses))
}

func (s Snapshot) evidence() Evidence {
	state := cmp.Or(string(s.State), "unread")
	if s.Contents.Damage != "" {
		state = string(facts.SnapshotCorrupt)
	} else if s.Contents.Fit == facts.TokenDiffers || s.Contents.Fit == facts.NoToken {
		state = "other-token"
	}
	return Evidence{
		Text:  msg.New("evidence.snapshot."+state, "name", path.Base(s.Path), "size", size(s.Size), "time", stamp(s.Modified)),
		Quote: cmp.Or(s.Detail, s.Contents.Damage),
	}
}

func snapshotDir(env Env) string {
	if etcd := env.Node.Layout.Etcd; etcd != nil {
		return etcd.SnapshotDir
	}
	return ""
}

// findSnapshots lists one place or, given none, all the usual ones, newest first.
func findSnapshots(env Env, place string) ([]facts.Snapshot, error) {
	if place != "" {
		return facts.Snapshots.Ask(env, place)
	}
	files, err := facts.StraySnapshots.Ask(env, facts.None{})
	if dir := snapshotDir(env); dir != "" {
		var own []facts.Snapshot
		own, err = facts.Snapshots.Ask(env, dir) // the others are then only a bonus
		files = slices.Concat(own, slices.DeleteFunc(files, func(s facts.Snapshot) bool { return path.Dir(s.Path) == dir }))
	}
	slices.SortStableFunc(files, func(a, b facts.Snapshot) int { return b.Modified.Compare(a.Modified) })
	return files, err
}

func readSnapshot(env Env, file facts.Snapshot) Snapshot {
	s := Snapshot{Snapshot: file, Loses: file.Age}
	var err error
	if s.SnapshotVerdict, err = facts.SnapshotCheck.Ask(env, file.Path); s.State == facts.SnapshotSound {
		s.Contents, err = facts.SnapshotContents.Ask(env, file.Path)
	}
	if err != nil {
		s.Detail = err.Error()
	}
	if etcd := env.Node.Layout.Etcd; etcd != nil {
		if data, _ := facts.EtcdData.Ask(env, etcd.DataDir); data.LastWrite.After(file.Modified) {
			s.Loses = min(data.LastWrite.Sub(file.Modified), file.Age)
		}
	}
	return s
}

// readSnapshots takes them in turn, to spare the disk.
func readSnapshots(env Env, files []facts.Snapshot) (list []Snapshot) {
	for _, file := range files {
		list = append(list, readSnapshot(env, file))
	}
	return list
}

// Snapshots verifies those in a place, or in all the usual ones.
func Snapshots(env Env, place string) ([]Snapshot, error) {
	files, err := findSnapshots(env, place)
	return markForeign(env, readSnapshots(env, files)), err
}

func markForeign(env Env, list []Snapshot) []Snapshot {
	for i, s := range list {
		etcd := env.Node.Layout.Etcd
		list[i].Foreign = etcd != nil && s.Usable() && isForeignSnapshot(env, etcd, s.dataCopy())
	}
	return list
}

// newestSnapshots verifies only a few.
func newestSnapshots(env Env, place string) ([]Snapshot, error) {
	files, err := findSnapshots(env, place)
	return readSnapshots(env, atMost(maxSnapshotsRead, files)), err
}

func snapshotEvidence(env Env) []Evidence {
	list, err := newestSnapshots(env, "")
	if err != nil {
		return nil
	}
	if len(list) == 0 {
		return []Evidence{{Text: msg.New("evidence.no-snapshots"), Source: snapshotDir(env)}}
	}
	evidence := make([]Evidence, len(list))
	for i, s := range list {
		evidence[i] = s.evidence()
	}
	return evidence
}

func checkSnapshots(env Env, _ *facts.Etcd) (Result, error) {
	list, err := newestSnapshots(env, "")
	if err != nil || len(list) == 0 && snapshotDir(env) == "" {
		return notApplicable(), err
	}
	var damaged []Finding
	sound, unread := 0, 0
	for _, s := range list {
		switch {
		case s.damaged():
			damaged = append(damaged, found(EtcdSnapshotCorrupt, Confirmed, s.evidence()).at(s.name()))
		case s.State == facts.SnapshotSound:
			sound++
		default:
			unread++
		}
	}
	detail := msg.New("detail.snapshots", "sound", itoa(sound), "count", itoa(len(list)))
	result := passed(detail)
	if len(damaged) > 0 {
		result = warned(detail, damaged...)
	}
	if sound == 0 {
		result.Status, result.Warned = Failed, false
		if unread > 0 {
			result.Status = CouldNotCheck
		}
	}
	result.Evidence = snapshotEvidence(env)
	return result, nil
}
