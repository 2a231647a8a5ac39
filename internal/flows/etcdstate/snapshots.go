package etcdstate

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/lists"
	"k8s-wizard/internal/msg"
)

// MaxSnapshotsRead bounds the disk reads on a host that has kept snapshots for years.
const MaxSnapshotsRead = 8

// Snapshot is a file and how it fared.
// State is empty when it could not be read, and Contents has no revision unless it was.
type Snapshot struct {
	facts.Snapshot
	facts.SnapshotVerdict
	Contents facts.Database
	// Loses is the time between it and the member's last write, or now.
	Loses time.Duration
	// Foreign is set when it was taken of another cluster than this node's.
	Foreign bool

	// err is why it is unread.
	err error
}

// Usable reports whether checksum, database and token all verify.
func (s Snapshot) Usable() bool {
	return s.State == facts.SnapshotSound && s.Contents.Revision > 0 && !s.Damaged() &&
		s.Contents.Fit != facts.TokenDiffers && s.Contents.Fit != facts.NoToken
}

// Unread reports whether it is neither known to verify, nor known not to.
func (s Snapshot) Unread() bool { return !s.Damaged() && s.Contents.Revision == 0 }

// Damaged reports whether its checksum or its database is known not to verify.
func (s Snapshot) Damaged() bool {
	return s.State == facts.SnapshotCorrupt || s.State == facts.SnapshotUnsealed || s.Contents.Damage != ""
}

// Name is that of its file, without .zip.
func (s Snapshot) Name() string { return strings.TrimSuffix(path.Base(s.Path), ".zip") }

// Summary is what it holds and what restoring it would lose.
func (s Snapshot) Summary() msg.Message {
	if s.Contents.Revision == 0 {
		return msg.New("snapshot.outside", "age", human.Duration(s.Age), "size", human.Bytes(s.Size))
	}
	if s.Foreign {
		return msg.New("snapshot.foreign", "age", human.Duration(s.Age), "size", human.Bytes(s.Size),
			"keys", human.Int(s.Contents.Keys), "members", MemberNames(s.Contents.Members))
	}
	return msg.New("snapshot.summary", "age", human.Duration(s.Age), "size", human.Bytes(s.Size),
		"revision", human.Int(s.Contents.Revision),
		"keys", human.Int(s.Contents.Keys), "loses", human.Duration(s.Loses))
}

// Evidence says how it verified.
func (s Snapshot) Evidence() diagnosis.Evidence {
	state := cmp.Or(string(s.State), "unread")
	if s.Contents.Damage != "" {
		state = string(facts.SnapshotCorrupt)
	} else if s.Contents.Fit == facts.TokenDiffers || s.Contents.Fit == facts.NoToken {
		state = "other-token"
	}
	return diagnosis.Evidence{
		Text: msg.New("evidence.snapshot."+state, "name", path.Base(s.Path),
			"size", human.Bytes(s.Size), "time", human.Time(s.Modified)),
		Quote: cmp.Or(s.Detail, s.Contents.Damage),
	}
}

// SnapshotDir is where this member's snapshots go; empty if there is no such place.
func SnapshotDir(env diagnosis.Env) string {
	if etcd := env.Node.Layout.Etcd; etcd != nil {
		return etcd.SnapshotDir
	}
	return ""
}

// FindSnapshots lists one place or, given none, all the usual ones, newest first.
func FindSnapshots(env diagnosis.Env, place string) ([]facts.Snapshot, error) {
	if place != "" {
		return facts.Snapshots.Ask(env, place)
	}
	files, err := facts.StraySnapshots.Ask(env, facts.None{})
	if dir := SnapshotDir(env); dir != "" {
		var own []facts.Snapshot
		own, err = facts.Snapshots.Ask(env, dir) // the others are then only a bonus
		files = slices.Concat(own, slices.DeleteFunc(files, func(s facts.Snapshot) bool {
			return path.Dir(s.Path) == dir
		}))
	}
	slices.SortStableFunc(files, func(a, b facts.Snapshot) int { return b.Modified.Compare(a.Modified) })
	return files, err
}

// ReadSnapshot verifies one, and reads it if it is sound.
func ReadSnapshot(env diagnosis.Env, file facts.Snapshot) Snapshot {
	s := Snapshot{Snapshot: file, Loses: file.Age}
	var err error
	if s.SnapshotVerdict, err = facts.SnapshotCheck.Ask(env, file.Path); s.State == facts.SnapshotSound {
		s.Contents, err = facts.SnapshotContents.Ask(env, file.Path)
	}
	if err != nil {
		s.Detail, s.err = err.Error(), err
	}
	if etcd := env.Node.Layout.Etcd; etcd != nil {
		if data := diagnosis.Optional(env, facts.EtcdData, etcd.DataDir); data.LastWrite.After(file.Modified) {
			s.Loses = min(data.LastWrite.Sub(file.Modified), file.Age)
		}
	}
	return s
}

// readSnapshots takes them in turn, to spare the disk.
func readSnapshots(env diagnosis.Env, files []facts.Snapshot) (list []Snapshot) {
	for _, file := range files {
		list = append(list, ReadSnapshot(env, file))
	}
	return list
}

// Snapshots verifies those in a place, or in all the usual ones.
func Snapshots(env diagnosis.Env, place string) ([]Snapshot, error) {
	files, err := FindSnapshots(env, place)
	return markForeign(env, readSnapshots(env, files)), err
}

func markForeign(env diagnosis.Env, list []Snapshot) []Snapshot {
	for i, s := range list {
		etcd := env.Node.Layout.Etcd
		list[i].Foreign = etcd != nil && s.Usable() && IsForeignSnapshot(env, etcd, s.dataCopy())
	}
	return list
}

// NewestSnapshots verifies only a few.
func NewestSnapshots(env diagnosis.Env, place string) ([]Snapshot, error) {
	files, err := FindSnapshots(env, place)
	return readSnapshots(env, lists.First(MaxSnapshotsRead, files)), err
}

// RestoreMayBePending reports whether Rancher may be waiting for a snapshot, to restore it at once.
func RestoreMayBePending(env diagnosis.Env) bool {
	etcd := env.Node.Layout.Etcd
	return etcd != nil && (etcd.Managed || distro.Of(env.Node).RestoresFromSnapshotDir())
}

// Restorable lists what a restore could start from, in a place or in all the usual ones, the likeliest first.
func Restorable(env diagnosis.Env, place string) ([]Snapshot, error) {
	etcd := env.Node.Layout.Etcd
	saved := savedDatabases(env, etcd, place)
	if place != "" && saved != nil {
		return markForeign(env, saved), nil
	}
	list, err := NewestSnapshots(env, place)
	// An emptied cluster's own snapshots are newer, and may be many.
	if place == "" && IsEmptied(env, etcd) {
		lost := SnapshotsOfLostData(env, etcd)
		list = slices.Concat(lost, slices.DeleteFunc(list, func(s Snapshot) bool {
			return slices.ContainsFunc(lost, func(other Snapshot) bool { return other.Path == s.Path })
		}))
	}
	list = markForeign(env, append(list, saved...))
	own := slices.DeleteFunc(slices.Clone(list), func(s Snapshot) bool { return s.Foreign })
	return append(own, slices.DeleteFunc(list, func(s Snapshot) bool { return !s.Foreign })...), err
}

// savedDatabases are the sound ones among the last few that a fix has kept, or with a path only that one.
// They have no checksum, and are given one as they are staged.
func savedDatabases(env diagnosis.Env, etcd *facts.Etcd, only string) (list []Snapshot) {
	const few = 3
	files := diagnosis.Optional(env, facts.SavedDatabases, etcd.DataDir) // there are then none to offer
	for i, file := range files {
		if file.Path != only && (only != "" || i >= few) {
			continue
		}
		s := Snapshot{
			Snapshot: file, SnapshotVerdict: facts.SnapshotVerdict{State: facts.SnapshotSound}, Loses: file.Age,
		}
		if s.Contents = diagnosis.Optional(env, facts.SnapshotContents, file.Path); s.Usable() && s.Contents.Keys > 0 {
			list = append(list, s)
		}
	}
	return list
}

// NewestUsable is the newest of this cluster's that verifies.
func NewestUsable(env diagnosis.Env) (Snapshot, bool) {
	list, _ := NewestSnapshots(env, "") // the snapshots' check says why there is no list
	i := slices.IndexFunc(markForeign(env, list), func(s Snapshot) bool { return s.Usable() && !s.Foreign })
	if i >= 0 {
		return list[i], true
	}
	return Snapshot{}, false
}
