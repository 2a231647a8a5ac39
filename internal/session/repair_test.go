package session_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/session"
)

// previewed is a session with no patience on a node with a cgroup mismatch, and the recommended plan.
func previewed(t *testing.T) (*nodetest.Node, *session.Session, plan.Plan) {
	t.Helper()
	n := nodetest.CgroupMismatch(t)
	s := session.New(session.Config{
		NewSource: func(ctx context.Context) facts.Source { return n.NewRun(ctx) },
		Fixer:     &fixes.Engine{Machine: change.Machine{Host: n.Host}, StateDir: t.TempDir(), StepTimeout: time.Minute},
	})
	report, err := s.Walk(t.Context(), ids.Kubelet, func(session.Progress) {})
	if err != nil {
		t.Fatal(err)
	}
	return n, s, report.Findings[0].Options[0].Plan
}

func TestVerification(t *testing.T) {
	for name, tc := range map[string]struct {
		// meanwhile runs when the checks first pass.
		meanwhile func(*nodetest.Node, context.CancelFunc)
		want      fixes.State
	}{
		"the node stays well":     {func(*nodetest.Node, context.CancelFunc) {}, fixes.Verified},
		"the kubelet starts over": {func(n *nodetest.Node, _ context.CancelFunc) { n.Start(nodetest.KubeletUnit, 3*time.Second) }, fixes.FailedVerification},
		"the kubelet dies":        {func(n *nodetest.Node, _ context.CancelFunc) { n.Stop(nodetest.KubeletUnit) }, fixes.FailedVerification},
		"the operator leaves":     {func(_ *nodetest.Node, cancel context.CancelFunc) { cancel() }, fixes.Unverified},
	} {
		t.Run(name, func(t *testing.T) {
			n, s, p := previewed(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			disturbed := false
			repair, err := s.Apply(ctx, p, func(r session.Repair) {
				if r.Stabilizing && !disturbed {
					disturbed = true
					tc.meanwhile(n, cancel)
				}
			})
			if err != nil || !disturbed || repair.Record.State != tc.want || !repair.Record.Undoable() {
				t.Errorf("state %s (%v), want %s and undoable; checks passed once: %t", repair.Record.State, err, tc.want, disturbed)
			}
		})
	}
}

// without answers every question but one.
type without struct {
	facts.Source
	kind, query string
}

func (w without) Answer(key facts.Key) facts.Answer {
	if key.Kind == w.kind && strings.Contains(key.Query, w.query) {
		return facts.Answer{Problem: &facts.Problem{Reason: facts.TimedOut, Subject: w.query}}
	}
	return w.Source.Answer(key)
}

func TestAFixIsNotVerifiedWhileItsServiceCannotBeAsked(t *testing.T) {
	n, fixer, p := previewed(t)
	s := session.New(session.Config{
		NewSource: func(ctx context.Context) facts.Source {
			return without{n.NewRun(ctx), string(facts.ServiceState), "helper.service"}
		},
		Fixer: verifyOnly{},
	})
	if _, err := fixer.Apply(t.Context(), p, func(session.Repair) {}); err != nil {
		t.Fatal(err)
	}
	for want, unit := range map[fixes.State]string{fixes.Verified: "other.service", fixes.Unverified: "helper.service"} {
		p.Steps = []plan.Step{plan.Do(plan.Restart, facts.Service{Unit: unit})}
		if repair, err := s.Apply(t.Context(), p, func(session.Repair) {}); err != nil || repair.Record.State != want {
			t.Errorf("after a restart of %s: %s (%v), want %s", unit, repair.Record.State, err, want)
		}
	}
}

// verifyOnly skips a fix's steps.
type verifyOnly struct{ session.Fixer }

func (verifyOnly) Apply(_ context.Context, p plan.Plan, hooks fixes.Hooks) (fixes.Record, error) {
	return fixes.Record{Plan: p, State: hooks.Verify()}, nil
}

func TestAFixStopsIfTheNodeChangedSinceItsPreview(t *testing.T) {
	for want, meanwhile := range map[string]func(*nodetest.Node){
		"refuse.file-changed": func(n *nodetest.Node) { n.Append(nodetest.DriverDropIn, "# a colleague's note") },
		"refuse.no-longer":    func(n *nodetest.Node) { n.CRI.Set(func(s *nodetest.CRIState) { s.SystemdCgroup = false }) },
		"problem.down":        func(n *nodetest.Node) { n.CRI.Stop() },
	} {
		t.Run(want, func(t *testing.T) {
			n, s, p := previewed(t)
			meanwhile(n)
			_, err := s.Apply(t.Context(), p, func(session.Repair) {})
			if err == nil || facts.Explain(err).Message.ID != want {
				t.Errorf("got %v", err)
			}
			if len(n.Orders()) > 0 || !strings.Contains(n.Read(nodetest.DriverDropIn), "cgroupfs") {
				t.Errorf("the node was changed: %v", n.Orders())
			}
		})
	}
}
