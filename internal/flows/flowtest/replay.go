package flowtest

import (
	"bytes"
	"context"
	"reflect"
	"testing"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/redact"
	"k8s-wizard/internal/session"
)

func WantSameAfterRedaction(t *testing.T, n *nodetest.Node, pasted string) {
	t.Helper()
	bundle, err := facts.DecodeBundle("saved", bytes.NewReader(Collect(t, n.NewRun(t.Context()), pasted)))
	if err != nil {
		t.Fatal(err)
	}
	bundle.Answers = map[string]string{ids.AnswerError: pasted}
	redacted, err := session.Redacted(bundle, session.NewRedactor(redact.Options{Key: redact.Key{1}}))
	if err != nil {
		t.Fatal(err)
	}
	if changed := session.ChangedChecks(bundle, redacted); changed != nil {
		t.Errorf("%v changed:\n%s\n%s", changed, Summary(Walk(t, bundle, pasted)),
			Summary(*session.Review(redacted).FirstReport()))
	}
	saved, _ := redacted.Encode()
	if bytes.Contains(saved, []byte(nodetest.Address)) || bytes.Contains(saved, []byte(`"`+n.Host.Hostname+`"`)) {
		t.Errorf("the node's name or address is left in %s", saved)
	}
}

func sessionOn(source facts.Source, pasted string) *session.Session {
	return session.New(session.Config{
		NewSource: func(context.Context) facts.Source { return source },
		Answers:   map[string]string{ids.AnswerError: pasted},
	})
}

func Walk(t *testing.T, source facts.Source, pasted string) diagnosis.Report {
	t.Helper()
	report, err := sessionOn(source, pasted).Walk(t.Context(), diagnosis.NotSure, func(session.Progress) {})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// Collect asks every question and returns the bundle's file.
func Collect(t *testing.T, look nodetest.Run, pasted string) []byte {
	t.Helper()
	sessionOn(look, pasted).Exhaust(look)
	saved, err := (&facts.Bundle{Facts: look.Facts()}).Encode()
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

func wantSameOnReplay(t *testing.T, s Scenario) {
	look := s.Build(t).NewRun(t.Context())
	bundle, err := facts.DecodeBundle("saved", bytes.NewReader(Collect(t, look, s.Pasted)))
	if err != nil {
		t.Fatal(err)
	}
	replayed := Walk(t, bundle, s.Pasted)
	WantSummary(t, replayed, s.Want)
	if live := Walk(t, look, s.Pasted); !reflect.DeepEqual(live, replayed) {
		t.Errorf("\n    live %+v\nreplayed %+v", live, replayed)
	}
}
