package flows_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

func TestHealthyNodesRaiseNothingAndAreLeftAlone(t *testing.T) {
	t.Parallel()
	const everyNode = "runtime-answers server-answers kubelet-running node-registered kubelet-reports node-ready pods-start "
	const member, admin = "etcd-data etcd-serving ", "webhook-service webhook-endpoints webhook-network webhook-pod webhook-tls webhook-stable webhook-admission "
	for name, c := range map[string]struct {
		build builder
		// pass lists the checks that must really pass, not merely be skipped.
		pass string
	}{
		"kubeadm worker":        {nodetest.KubeadmWorker, "cgroup-drivers binaries-fit"},
		"kubeadm on CRI-O":      {with(nodetest.KubeadmWorker, (*nodetest.Node).UseCRIO), "cgroup-drivers"},
		"kubeadm control plane": {nodetest.KubeadmControlPlane, member + admin},
		"RKE1 worker":           {nodetest.RKE1Worker, "node-containers binaries-fit cgroup-drivers"},
		"RKE1 all roles":        {nodetest.RKE1AllRoles, member + admin + "node-containers etcd-running"},
		"RKE2 server":           {nodetest.RKE2Server, member + admin},
		"RKE2 agent":            {nodetest.RKE2Agent, "cgroup-drivers"},
		"k3s server on SQLite":  {nodetest.K3sServer, admin},
		"k3s server on etcd":    {nodetest.K3sEtcdServer, member + admin},
		"k3s agent":             {nodetest.K3sAgent, ""},
		"restarted, with its start-up noise": {with(nodetest.KubeadmWorker, func(n *nodetest.Node) {
			for _, line := range []string{
				nodetest.CSINodeRetry, nodetest.CSINodeGaveUp, nodetest.SandboxFailure,
				"dial unix /run/containerd/containerd.sock: connect: connection refused",
			} {
				n.Journal(nodetest.KubeletUnit, 5*time.Minute, line)
			}
			n.Start(nodetest.KubeletUnit, 4*time.Minute)
		}), "cgroup-drivers"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := c.build(t)
			n.AddWebhook()
			report := n.Diagnose(flows.NotSure, "")
			wantSummary(t, report, "healthy")
			for id := range strings.FieldsSeq(everyNode + c.pass) {
				if result := check(t, report, id); result.Status != flows.OK {
					t.Errorf("%s is %s: %v", id, result.Status, result.Problem)
				}
			}
			wantUntouched(t, n)
		})
	}
}

func wantUntouched(t *testing.T, n *nodetest.Node) {
	t.Helper()
	var requests []string
	if n.API != nil {
		requests = n.API.Requests()
	}
	if n.Docker != nil {
		requests = append(requests, n.Docker.Requests()...)
	}
	writes := slices.DeleteFunc(requests, func(r string) bool {
		return strings.HasPrefix(r, "GET ") || strings.HasPrefix(r, "HEAD ") || strings.HasSuffix(r, "?dryRun=All")
	})
	if changes := slices.Concat(writes, n.Orders()); len(changes) > 0 {
		t.Errorf("a diagnosis asked for changes: %q", changes)
	}
}

func TestADockerThatOnlyStandsByIsNotAskedForItsState(t *testing.T) {
	t.Parallel()
	n := nodetest.KubeadmControlPlane(t)
	docker := n.AddDocker()
	wantSummary(t, n.Diagnose(flows.NotSure, ""), "healthy")
	asked := strings.Join(docker.Requests(), "\n")
	if !strings.Contains(asked, "/containers/json") || strings.Contains(asked, "/info") {
		t.Errorf("Docker was asked:\n%s", asked)
	}
}
