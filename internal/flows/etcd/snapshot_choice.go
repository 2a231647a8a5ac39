package etcd

import (
	"path"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/etcdstate"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/msg"
)

// chooseSnapshot never picks for the operator. An answer that names a directory asks again, among those in it.
func chooseSnapshot(env diagnosis.Env) (etcdstate.Snapshot, error) {
	given := env.Answers[ids.AnswerSnapshot]
	if given != "" && !path.IsAbs(given) {
		return etcdstate.Snapshot{}, msg.Fail("refuse.no-such-snapshot", "path", given)
	}
	list, err := etcdstate.Restorable(env, given)
	switch {
	case err != nil:
		return etcdstate.Snapshot{}, err
	case given != "" && len(list) == 0:
		return etcdstate.Snapshot{}, msg.Fail("refuse.no-such-snapshot", "path", given)
	case given != "" && list[0].Path == given:
		return list[0], whyUnusable(env, list[0])
	}
	question := &diagnosis.Question{Key: ids.AnswerSnapshot, Open: true}
	for _, s := range list {
		if s.Usable() {
			question.Choices, question.Notes = append(question.Choices, s.Path), append(question.Notes, s.Summary())
		}
	}
	if question.Choices == nil {
		question.Because = msg.New("because.no-snapshot")
	}
	return etcdstate.Snapshot{}, question
}

func whyUnusable(env diagnosis.Env, s etcdstate.Snapshot) error {
	switch {
	case s.Usable() && distro.Of(env.Node).Supervisor() != nil && s.Contents.Fit == "":
		return msg.Fail("refuse.foreign-snapshot", "path", s.Path)
	case s.Usable():
		return nil
	case s.Contents.Fit != "" && s.Contents.Fit != facts.TokenFits:
		return msg.Fail("refuse.snapshot-token", "path", s.Path)
	}
	detail := s.Evidence().Quote
	if newest, there := etcdstate.NewestUsable(env); there {
		return msg.Fail("refuse.snapshot-unsound-but", "path", s.Path, "newest", newest.Path).With(detail)
	}
	return msg.Fail("refuse.snapshot-unsound", "path", s.Path).With(detail)
}
