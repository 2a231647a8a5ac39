package flows_test

import (
	"strings"
	"testing"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

// An error may be pasted on a node that lacks the part it is about, in a walk that never checks that part.
func TestAnyPastedErrorGetsAdviceOnAnyNode(t *testing.T) {
	t.Parallel()
	all := samples(t)
	for name, build := range map[string]builder{
		"kubeadm worker": nodetest.KubeadmWorker, "RKE1 worker": nodetest.RKE1Worker, "RKE2 server": nodetest.RKE2Server, "k3s on SQLite": nodetest.K3sServer,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			look := build(t).Env()
			for _, cause := range flows.BuiltIn().Causes() {
				if !cause.ShowsInLogs() {
					continue
				}
				pasted := strings.Repeat(all[cause.Signatures[0].ID].lines[0]+"\n", 5)
				env := look.Catalog.Env(look.Source, look.Node, map[string]string{flows.AnswerError: pasted})
				var report flows.Report
				if err := facts.Contain(func() error {
					report = flows.Conclude(env, flows.NotSure, []flows.Result{env.Result("pasted-error")})
					return nil
				}); err != nil {
					t.Errorf("%s: %v", cause.ID, err)
				} else if len(finding(t, report, cause.ID).Guide) == 0 {
					t.Errorf("%s comes with no step to take", cause.ID)
				}
			}
		})
	}
}

func TestAnErrorOfEtcdsPastedOnANodeWithSQLiteIsOnlyPossible(t *testing.T) {
	t.Parallel()
	wantSummary(t, nodetest.K3sServer(t).Diagnose(flows.Kubelet, "wal: file not found"), "unexplained; possible etcd-data-missing")
}
