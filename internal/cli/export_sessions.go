package cli

import (
	"cmp"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/session"
	"k8s-wizard/internal/view"
)

// findLogs takes sessions' IDs and bundles' paths, or nothing for the latest session.
func (a *app) findLogs(names []string) ([]session.Log, error) {
	if len(names) == 0 {
		logs, err := a.store().List()
		if !a.store().Writable() {
			return a.unsavedLog(logs)
		}
		if len(logs) == 0 {
			return nil, cmp.Or[error](err, msg.Fail("error.no-sessions"))
		}
		if err != nil {
			a.warn(a.view.Failure(err)...)
		}
		return []session.Log{a.withFixes(logs[0])}, nil
	}
	logs := make([]session.Log, len(names))
	for i, name := range names {
		var err error
		if logs[i], err = a.findLog(name); err != nil {
			return nil, err
		}
	}
	return logs, nil
}

// unsavedLog diagnoses anew, since on a full or read-only disk no earlier run could have left its session.
func (a *app) unsavedLog(saved []session.Log) ([]session.Log, error) {
	s, err := a.session(true)
	if err != nil {
		return nil, err
	}
	if len(saved) > 0 && saved[0].Recent() {
		s.Resume(saved[0])
	}
	a.warn(a.view.Line(view.Caution, msg.New("export.unsaved", "path", a.state())))
	if _, finished := a.walk(s, diagnosis.NotSure); !finished {
		return nil, msg.Fail("error.no-sessions")
	}
	return []session.Log{s.Log()}, nil
}

func (a *app) withFixes(log session.Log) session.Log {
	records, _ := a.engine().History() // the history says what cannot be read
	return log.WithFixes(records)
}

func (a *app) findLog(name string) (session.Log, error) {
	if !exists(name) && !strings.ContainsAny(name, "/.") {
		log, err := a.store().Load(name)
		return a.withFixes(log), err
	}
	bundle, err := a.openBundle(name)
	if err != nil {
		return session.Log{}, err
	}
	return session.Review(bundle), nil
}
