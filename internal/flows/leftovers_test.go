package flows_test

import (
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/session"
)

var abandoned = map[string]string{flows.AnswerAbandoned: "yes"}

func TestACheckpointIsMovedAsideAndBack(t *testing.T) {
	t.Parallel()
	n := changed(nodetest.KubeadmWorker, holding(cpuState, pinnedCPUs), journalled(time.Minute, policyChanged), stopped(nodetest.KubeletUnit))(t)
	const memoryState, fresh = "/var/lib/kubelet/memory_manager_state", `{"policyName":"none"}`
	n.Write(memoryState, "{}")
	n.OnStart(nodetest.KubeletUnit, func() {
		if n.Read(cpuState) == "" {
			n.Edit(cpuState, fresh)
		}
	})
	r := n.Repairs(nil)
	p := r.Fix(flows.KubeletCheckpointCorrupt, "", "move-checkpoint").Plan
	if p.Risk != plan.Disruptive || p.Effects[0].ID != "effect.pins-lost" {
		t.Errorf("pinned CPUs are lost at %s risk, with %v", p.Risk, p.Effects)
	}
	if n.Read(cpuState) != fresh || n.Read(memoryState) != "{}" {
		t.Errorf("the checkpoints are %q and %q", n.Read(cpuState), n.Read(memoryState))
	}
	if r.Undo(); n.Read(cpuState) != pinnedCPUs {
		t.Errorf("after the undo it holds %q", n.Read(cpuState))
	}
}

func TestACheckpointIsSafeToMoveOnlyIfNothingIsLost(t *testing.T) {
	t.Parallel()
	const unpinned, claims = `{"policyName":"none"}`, "/var/lib/kubelet/dra_manager_state"
	for name, c := range map[string]struct {
		build builder
		want  plan.Risk
	}{
		"no pins": {changed(nodetest.KubeadmWorker, holding(cpuState, unpinned), journalled(0, policyChanged), stopped(kubeletUnit)), plan.Safe},
		"device claims": {changed(nodetest.KubeadmWorker, holding(claims, `{"Data":"{}"}`),
			journalled(0, `"command failed" err="failed to create claimInfo cache: checkpoint is corrupted"`), stopped(kubeletUnit)), plan.Disruptive},
		"k3s restarts": {changed(nodetest.K3sAgent, holding(cpuState, unpinned),
			func(n *nodetest.Node) { n.Journal(k3sAgentUnit, 0, policyChanged) }, stopped(k3sAgentUnit)), plan.Disruptive},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := finding(t, c.build(t).Diagnose(flows.Kubelet, ""), flows.KubeletCheckpointCorrupt).Options[0].Plan.Risk; got != c.want {
				t.Errorf("the risk is %s, want %s", got, c.want)
			}
		})
	}
}

func TestRKE2IsNotRestartedForACheckpoint(t *testing.T) {
	t.Parallel()
	n := with(nodetest.RKE2Agent, holding(cpuState, ""))(t)
	n.Kill(n.Host.ProcessesNamed("kubelet")[0].PID)
	option := finding(t, n.Diagnose(flows.Kubelet, ""), flows.KubeletCheckpointCorrupt).Options[0]
	if steps := option.Plan.Steps; len(steps) != 1 || !plan.Is[*plan.MoveAside](steps[0]) {
		t.Errorf("the plan is %+v (%v)", steps, option.Err)
	}
}

func TestLeftoversAreMovedAsideAndBack(t *testing.T) {
	t.Parallel()
	const volume = "/var/lib/kubelet/pods/uid/volumes/kubernetes.io~rbd/pv1/data"
	for name, c := range map[string]struct {
		build       builder
		kubeconfig  string
		moved, kept []string
	}{
		"kubeadm": {nodetest.KubeadmWorker, nodetest.KubeletConf,
			[]string{"/etc/kubernetes/pki/ca.crt", "/etc/kubernetes/pki/apiserver.key", "/var/lib/kubelet/pki/kubelet-client-current.pem"},
			[]string{"/etc/kubernetes/pki/ca.key", "/etc/kubernetes/pki/front-proxy-ca.key", "/etc/kubernetes/pki/etcd/ca.key", "/etc/kubernetes/pki/sa.key", "/var/lib/etcd/member/wal/0.wal"}},
		"RKE1": {nodetest.RKE1Worker, nodetest.RKEKubeconfig,
			[]string{"/etc/kubernetes/ssl/kube-ca.pem", "/etc/kubernetes/ssl/kube-node-key.pem"},
			[]string{"/etc/kubernetes/ssl/kube-ca-key.pem", "/etc/kubernetes/ssl/kube-service-account-token-key.pem", nodetest.RKESnapshots + "/a.zip"}},
		"RKE2": {nodetest.RKE2Agent, "/var/lib/rancher/rke2/agent/kubelet.kubeconfig",
			[]string{"/var/lib/rancher/rke2/agent/server-ca.crt", "/var/lib/rancher/rke2/agent/etc/rke2-agent-load-balancer.json"},
			[]string{"/var/lib/rancher/rke2/server/token", "/var/lib/rancher/rke2/server/db/snapshots/a", "/etc/rancher/node/password"}},
		"k3s": {nodetest.K3sAgent, "/var/lib/rancher/k3s/agent/kubelet.kubeconfig",
			[]string{"/var/lib/rancher/k3s/agent/client-kubelet.key"}, []string{"/var/lib/rancher/k3s/storage/pv/data"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := changed(c.build, noPods, inPod("pause"), clusterRebuilt(c.kubeconfig))(t)
			kept := append([]string{volume}, c.kept...)
			for _, file := range slices.Concat(c.moved, kept) {
				n.Write(file, "old")
			}
			moved := append([]string{c.kubeconfig, oldCNI}, c.moved...)
			r := n.Repairs(abandoned)
			if p := r.Fix(flows.StaleClusterState, "", "move-leftovers").Plan; p.Risk != plan.Destructive || !plan.Is[*plan.Control](p.Steps[0]) {
				t.Errorf("the plan is %s, and begins with %+v", p.Risk, p.Steps[0])
			}
			for _, file := range slices.Concat(moved, kept) {
				if n.Host.Exists(file) != slices.Contains(kept, file) {
					t.Errorf("%s exists: %v", file, n.Host.Exists(file))
				}
			}
			r.Undo()
			for _, file := range moved {
				if !n.Host.Exists(file) {
					t.Errorf("%s is not back", file)
				}
			}
		})
	}
}

func TestLeftoversStayUntilTheyAreAbandonedAndIdle(t *testing.T) {
	t.Parallel()
	rebuilt := clusterRebuilt(nodetest.KubeletConf)
	for name, c := range map[string]struct {
		build   builder
		answers map[string]string
		want    string
	}{
		"not declared":             {changed(nodetest.KubeadmWorker, rebuilt, noPods), nil, "asks"},
		"another answer":           {changed(nodetest.KubeadmWorker, rebuilt, noPods), map[string]string{flows.AnswerAbandoned: "no"}, "asks"},
		"a pod runs":               {changed(nodetest.KubeadmWorker, rebuilt), abandoned, "refuse.pods-run"},
		"a pod outlived a runtime": {changed(nodetest.KubeadmWorker, rebuilt, stopped(nodetest.ContainerdUnit), inPod("postgres")), abandoned, "refuse.pods-run"},
		"etcd serves":              {changed(nodetest.RKE1AllRoles, clusterRebuilt(nodetest.RKEKubeconfig), noPods), abandoned, "refuse.etcd-runs"},
		"RKE1's etcd was left running": {changed(nodetest.K3sAgent, clusterRebuilt("/var/lib/rancher/k3s/agent/kubelet.kubeconfig"), noPods, func(n *nodetest.Node) {
			n.AddDocker().AddRKE(nodetest.Container{Name: "etcd", Image: "rancher/mirrored-coreos-etcd:v3.5.3"})
		}), abandoned, "refuse.etcd-runs"},
		"a member cut off": {changed(nodetest.KubeadmWorker, noPods, apiDown), abandoned, "refuse.no-longer"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := c.build(t).Session(c.answers).Plan(t.Context(), flows.Finding{Cause: flows.StaleClusterState}, "move-leftovers")
			got := refusal(err)
			if _, asks := errors.AsType[*flows.Question](err); asks {
				got = "asks"
			}
			if got != c.want {
				t.Errorf("got %q, want %s", got, c.want)
			}
		})
	}
}

func TestAMachineIsToldWhatAnEarlierClusterLeft(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t)
	if r := check(t, n.Diagnose(flows.Join, ""), "node-clean"); r.Status != flows.OK || r.Warned {
		t.Errorf("a clean machine: %+v", r)
	}
	const volumes = "/var/lib/kubelet/pods/uid/volumes/kubernetes.io~"
	for _, file := range []string{nodetest.KubeletConf, oldCNI, "/var/lib/etcd/member/wal/0.wal", volumes + "cinder/pv1/a", volumes + "nfs/pv2/a"} {
		n.Write(file, "old")
	}
	n.Append("/proc/self/mounts", "/dev/vdc "+volumes+"cinder/pv1 ext4 rw 0 0")
	n.Host.Interfaces = func() (map[string][]net.IP, error) { return map[string][]net.IP{"eth0": nil, "flannel.1": nil}, nil }
	f := finding(t, n.Diagnose(flows.Join, ""), flows.StaleClusterState)
	for id, want := range map[string]string{
		"left-files": nodetest.KubeletConf, "left-network": oldCNI, "left-interfaces": "flannel.1", "left-mounts": "1",
		"left-precious": "/var/lib/etcd", "in-tree-on-node": volumes + "cinder/pv1",
	} {
		if args := said(t, f, "evidence."+id); args["list"]+args["count"] != want {
			t.Errorf("%s says %v, want %s", id, args, want)
		}
	}
}

func TestAJoinCommandTellsWhoseFilesTheseAre(t *testing.T) {
	t.Parallel()
	own := func(n *nodetest.Node) string { return kubeadmJoin(n, liveToken, n.API.Pin()) }
	other := func(n *nodetest.Node) string { return kubeadmJoin(n, liveToken, "sha256:"+strings.Repeat("0a", 32)) }
	k3s := func(n *nodetest.Node) string { return "k3s agent --server https://" + n.API.Addr + " --token abc" }
	for name, c := range map[string]struct {
		command func(*nodetest.Node) string
		cutOff  bool
		stale   bool
	}{
		"another CA":                {other, true, true},
		"another distribution":      {k3s, true, true},
		"its own, when cut off":     {own, true, false},
		"another, on a live member": {other, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := nodetest.KubeadmWorker(t)
			trust, err := n.Host.Trust(nodetest.KubeletConf)
			if err != nil {
				t.Fatal(err)
			}
			if n.Write("/etc/kubernetes/pki/ca.crt", string(trust.CA)); c.cutOff {
				apiDown(n)
			}
			report, _ := n.Session(map[string]string{flows.AnswerJoin: c.command(n)}).Walk(t.Context(), flows.Join, func(session.Progress) {})
			if fired(report, flows.StaleClusterState) != c.stale {
				t.Errorf("got %s", summary(report))
			}
		})
	}
}
