package probes_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/nodetest"
)

// ask takes a fresh look for one fact, which must have an answer.
func ask[Query, Fact any](t *testing.T, n *nodetest.Node, kind facts.Kind[Query, Fact], query Query) Fact {
	t.Helper()
	fact, err := kind.Ask(n.NewRun(t.Context()), query)
	if err != nil {
		t.Fatal(err)
	}
	return fact
}

func TestALookProbesEachQuestionOnce(t *testing.T) {
	t.Parallel()
	n := nodetest.KubeadmWorker(t)
	look, kubelet := n.NewRun(t.Context()), facts.Service{Unit: nodetest.KubeletUnit}
	var asking sync.WaitGroup
	for range 8 {
		asking.Go(func() {
			if process, err := facts.ServiceState.Ask(look, kubelet); err != nil || !process.Running {
				t.Errorf("got %+v, %v", process, err)
			}
		})
	}
	asking.Wait()
	if calls := n.Calls(); len(calls) != 1 {
		t.Errorf("calls: %q", calls)
	}
	n.Stop(nodetest.KubeletUnit)
	if ask(t, n, facts.ServiceState, kubelet).Running {
		t.Error("a fresh look gave the old answer")
	}
}

func TestACancelledLookInventsNoFault(t *testing.T) {
	t.Parallel()
	n := nodetest.KubeadmWorker(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	look := n.NewRun(ctx)
	if server, err := facts.APIServer.Ask(look, facts.ServerQuery{Kubeconfig: nodetest.KubeletConf}); err == nil {
		t.Errorf("got %+v", server)
	}
	if connection, err := facts.Dial.Ask(look, n.API.Addr); err == nil {
		t.Errorf("got %+v", connection)
	}
}

// Under socket activation, one connection would start Docker and every container, etcd included.
func TestAnInactiveDockersSocketIsNeverDialled(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"inactive", "failed", "deactivating"} {
		n := nodetest.RKE1AllRoles(t)
		n.Stop(node.DockerUnit)
		n.SetUnit(node.DockerUnit, func(u *nodetest.Unit) { u.Active = state })
		report := n.Diagnose(diagnosis.NotSure, "")
		if !slices.ContainsFunc(report.Findings, func(f diagnosis.Finding) bool { return f.Cause == ids.RuntimeDown }) {
			t.Errorf("%s: findings are %+v", state, report.Findings)
		}
		if n.Docker.Dialled() > 0 {
			t.Errorf("%s: dialled, for %q", state, n.Docker.Requests())
		}
	}
}

func TestDockerIsNotDialledWhenSystemdCannotSayWhetherItRuns(t *testing.T) {
	t.Parallel()
	n := nodetest.RancherServer(t)
	n.Program("/usr/bin/systemctl", "#!/bin/sh\necho 'Failed to connect to bus' >&2\nexit 1\n")
	gaps := n.Env().Node.Gaps
	if n.Docker.Dialled() > 0 || len(gaps) == 0 || !strings.Contains(gaps[0].Detail, "bus") {
		t.Errorf("dialled %d times, with gaps %+v", n.Docker.Dialled(), gaps)
	}
}
