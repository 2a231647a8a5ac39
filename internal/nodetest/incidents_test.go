package nodetest_test

import (
	"context"
	"testing"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/session"
)

func TestIncidentsFollowTheirFixAndItsUndo(t *testing.T) {
	t.Parallel()
	for cause, build := range map[diagnosis.CauseID]func(testing.TB) *nodetest.Node{
		ids.CgroupDriverMismatch:  nodetest.CgroupMismatch,
		ids.NodeNameLookupSlow:    nodetest.SlowLookup,
		ids.BinaryWrongArch:       nodetest.WrongConfd,
		ids.DockerDataRootChanged: nodetest.MovedDataRoot,
		ids.WebhookNoEndpoints: func(t testing.TB) *nodetest.Node {
			n := nodetest.KubeadmControlPlane(t)
			n.AddWebhook().Scale(0)
			return n
		},
	} {
		t.Run(string(cause), func(t *testing.T) {
			t.Parallel()
			n := build(t)
			s := session.New(session.Config{
				NewSource: func(ctx context.Context) facts.Source { return n.NewRun(ctx) },
				Fixer:     &fixes.Engine{Machine: change.Machine{Host: n.Host, Disk: nodetest.RoomyDisk}, StateDir: t.TempDir(), StepTimeout: time.Minute},
				Timing:    session.Timing{Timeout: 20 * time.Second, Poll: time.Millisecond},
			})
			apply := func(p plan.Plan) fixes.Record {
				repair, err := s.Apply(t.Context(), p, func(session.Repair) {})
				if err != nil {
					t.Fatal(err)
				}
				return repair.Record
			}
			broken := func() diagnosis.Finding {
				findings := n.Diagnose(diagnosis.NotSure, "").Findings
				if len(findings) == 0 || findings[0].Cause != cause {
					t.Fatalf("findings are %+v", findings)
				}
				return findings[0]
			}

			record := apply(broken().Options[0].Plan)
			if report := n.Diagnose(diagnosis.NotSure, ""); record.State != fixes.Verified || report.Verdict != diagnosis.Healthy {
				t.Fatalf("the fix is %s and the node %s: %+v", record.State, report.Verdict, report.Findings)
			}
			undo, err := s.PlanUndo(t.Context(), "")
			if err != nil {
				t.Fatal(err)
			}
			apply(undo)
			broken()
		})
	}
}
