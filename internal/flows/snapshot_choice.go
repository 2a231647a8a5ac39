package flows

import (
	"path"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// restorable lists what a restore could start from, in a place or in all the usual ones, the likeliest first.
func restorable(env Env, place string) ([]Snapshot, error) {
	etcd := env.Node.Layout.Etcd
	saved := savedDatabases(env, etcd, place)
	if place != "" && saved != nil {
		return markForeign(env, saved), nil
	}
	list, err := newestSnapshots(env, place)
	// An emptied cluster's own snapshots are newer, and may be many.
	if place == "" && isEmptied(env, etcd) {
		lost := snapshotsOfLostData(env, etcd)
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
func savedDatabases(env Env, etcd *facts.Etcd, only string) (list []Snapshot) {
	const few = 3
	files, _ := facts.SavedDatabases.Ask(env, etcd.DataDir) // there are then none to offer
	for i, file := range files {
		if file.Path != only && (only != "" || i >= few) {
			continue
		}
		s := Snapshot{Snapshot: file, SnapshotVerdict: facts.SnapshotVerdict{State: facts.SnapshotSound}, Loses: file.Age}
		if s.Contents, _ = facts.SnapshotContents.Ask(env, file.Path); s.Usable() && s.Contents.Keys > 0 {
			list = append(list, s)
		}
	}
	return list
}

// chooseSnapshot never picks for the operator. An answer that names a directory asks again, among those in it.
func chooseSnapshot(env Env) (Snapshot, error) {
	given := env.Answers[AnswerSnapshot]
	if given != "" && !path.IsAbs(given) {
		return Snapshot{}, msg.Fail("refuse.no-such-snapshot", "path", given)
	}
	list, err := restorable(env, given)
	switch {
	case err != nil:
		return Snapshot{}, err
	case given != "" && len(list) == 0:
		return Snapshot{}, msg.Fail("refuse.no-such-snapshot", "path", given)
	case given != "" && list[0].Path == given:
		return list[0], whyUnusable(env, list[0])
	}
	question := &Question{Key: AnswerSnapshot, Open: true}
	for _, s := range list {
		if s.Usable() {
			question.Choices, question.Notes = append(question.Choices, s.Path), append(question.Notes, s.Summary())
		}
	}
	if question.Choices == nil {
		question.Because = msg.New("because.no-snapshot")
	}
	return Snapshot{}, question
}

func whyUnusable(env Env, s Snapshot) error {
	switch {
	case s.Usable() && isSupervised(env.Node) && s.Contents.Fit == "":
		return msg.Fail("refuse.foreign-snapshot", "path", s.Path)
	case s.Usable():
		return nil
	case s.Contents.Fit != "" && s.Contents.Fit != facts.TokenFits:
		return msg.Fail("refuse.snapshot-token", "path", s.Path)
	}
	detail := s.evidence().Quote
	if newest, there := newestUsable(env); there {
		return msg.Fail("refuse.snapshot-unsound-but", "path", s.Path, "newest", newest.Path).With(detail)
	}
	return msg.Fail("refuse.snapshot-unsound", "path", s.Path).With(detail)
}

func newestUsable(env Env) (Snapshot, bool) {
	list, _ := newestSnapshots(env, "") // the snapshots' check says why there is no list
	if i := slices.IndexFunc(markForeign(env, list), func(s Snapshot) bool { return s.Usable() && !s.Foreign }); i >= 0 {
		return list[i], true
	}
	return Snapshot{}, false
}
