package flows_test

import (
	"maps"
	"slices"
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
	reads := flows.AllChecks()[slices.IndexFunc(flows.AllChecks(), func(c *flows.Check) bool { return c.ID == "pasted-error" })]
	for name, build := range map[string]builder{
		"kubeadm worker": nodetest.KubeadmWorker, "RKE1 worker": nodetest.RKE1Worker, "RKE2 server": nodetest.RKE2Server, "k3s on SQLite": nodetest.K3sServer,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := build(t).Env()
			for _, cause := range flows.Causes() {
				ids := slices.Sorted(maps.Keys(cause.SignatureIDs()))
				if len(ids) == 0 || all[ids[0]] == nil {
					continue
				}
				env.Answers = map[string]string{flows.AnswerError: strings.Repeat(all[ids[0]].lines[0]+"\n", 5)}
				var report flows.Report
				if err := facts.Contain(func() error {
					report = flows.Conclude(env, flows.NotSure, []flows.Result{reads.Run(env)})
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
