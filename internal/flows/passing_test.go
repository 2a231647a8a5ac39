package flows_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

// unhealthyOnce fails the first /healthz, and hands the others to then.
func unhealthyOnce(then http.HandlerFunc) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		var asked atomic.Bool
		n.API.Handle(http.MethodGet, "/healthz", func(w http.ResponseWriter, r *http.Request) {
			if asked.Swap(true) {
				then(w, r)
				return
			}
			http.Error(w, "[-]etcd failed: reason withheld", http.StatusInternalServerError)
		})
	}
}

func TestAnAilmentThatPassesIsNoFault(t *testing.T) {
	t.Parallel()
	well := func(http.ResponseWriter, *http.Request) {}
	for name, build := range map[string]builder{
		"a worker's API server":        with(nodetest.KubeadmWorker, unhealthyOnce(well)),
		"a control plane's API server": with(nodetest.KubeadmControlPlane, unhealthyOnce(well)),
		"an election in etcd":          with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) { n.Etcd.Elect() }),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := summary(build(t).Diagnose(flows.NotSure, "")); got != "healthy" {
				t.Errorf("got %s, want healthy", got)
			}
		})
	}
}

func TestAnAilmentStandsIfTheServerThenSaysNothing(t *testing.T) {
	t.Parallel()
	n := with(nodetest.KubeadmWorker, unhealthyOnce(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))(t)
	n.Timeout = patience
	report := n.Diagnose(flows.Join, "")
	if got := summary(report); got != "fault; confirmed server-unreachable" {
		t.Fatalf("got %s", got)
	}
	if got, want := report.Findings[0].Evidence[0].Quote, "GET /healthz: 500 [-]etcd"; got != want {
		t.Errorf("the evidence quotes %q, want %q", got, want)
	}
}
