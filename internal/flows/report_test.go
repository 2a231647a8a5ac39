package flows_test

import (
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

func runScenarios(t *testing.T, list []scenario) {
	t.Helper()
	for _, s := range list {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			wantSummary(t, s.build(t).Diagnose(flows.NotSure, s.pasted), s.want)
		})
	}
}

func TestRanking(t *testing.T) {
	t.Parallel()
	const noContainer = "Can't inspect on host [203.0.113.9]: Error response from daemon: No such container: etcd"
	runScenarios(t, []scenario{
		{"independent faults are all reported", withWebhook(func(n *nodetest.Node, w *nodetest.Webhook) { kubeletOnCgroupfs(n); w.Scale(0) }), "",
			"fault; confirmed cgroup-driver-mismatch; confirmed webhook-no-endpoints"},
		{"a symptom hangs on its nearest cause", hooked(func(w *nodetest.Webhook) { w.Wait("CrashLoopBackOff") }), nodetest.WebhookError(proxyFailure),
			"fault; confirmed webhook-backend-down; confirmed webhook-no-endpoints from webhook-backend-down; likely webhook-proxy-dial-failed from webhook-no-endpoints"},
		{"an outage on three machines, this one first", nodetest.LostEtcdContainer, strings.Join([]string{noDialer, unknownCA, restoreFailure(snapshotName)}, "\n"),
			"fault; confirmed etcd-container-missing; confirmed etcd-snapshot-missing; confirmed server-unreachable from etcd-container-missing; " +
				"likely ca-mismatch elsewhere 203.0.113.8; likely rancher-agent-disconnected elsewhere 203.0.113.7"},
		{"another host's fault explains nothing here", with(nodetest.RKE1Worker, apiDown), noContainer,
			"fault; confirmed server-unreachable; likely etcd-container-missing elsewhere 203.0.113.9"},
		{"a moved root is why Rancher finds no container", nodetest.MovedDataRoot, "No such container: etcd",
			"fault; confirmed docker-data-root-changed; likely etcd-container-missing from docker-data-root-changed; confirmed server-unreachable from docker-data-root-changed"},
	})
}

func TestPastedErrorsAreWeighedAgainstTheNode(t *testing.T) {
	t.Parallel()
	runScenarios(t, []scenario{
		{"refuted", nodetest.KubeadmWorker, nodetest.SandboxFailure, "healthy; resolved cgroup-driver-mismatch"},
		{"unknown", nodetest.KubeadmWorker, "the moon is made of cheese", "incomplete"},
		{"Docker down on another host", nodetest.RKE1Worker, "Tunnel for host [203.0.113.9] failed: Cannot connect to the Docker daemon", "other-host; likely runtime-down elsewhere 203.0.113.9"},
		{"no Kubernetes here", nodetest.New, nodetest.SandboxFailure, "other-host; confirmed cgroup-driver-mismatch elsewhere"},
		{"no etcd here", nodetest.RKE1Worker, restoreFailure(snapshotName), "other-host; confirmed etcd-snapshot-missing elsewhere"},
		{"only Rancher can see it", nodetest.RKE1AllRoles, strings.Replace(unknownCA, "203.0.113.8", nodetest.Address, 1), "unexplained; possible ca-mismatch"},
	})
}

func TestAPasteThatAgreesBecomesEvidence(t *testing.T) {
	t.Parallel()
	report := with(nodetest.KubeadmWorker, kubeletOnCgroupfs)(t).Diagnose(flows.Kubelet, nodetest.SandboxFailure)
	wantSummary(t, report, "fault; confirmed cgroup-driver-mismatch")
	f := report.Findings[0]
	if f.Reported || len(f.Options) == 0 || !slices.ContainsFunc(f.Evidence, func(e flows.Evidence) bool { return e.Text.ID == "evidence.pasted" }) {
		t.Errorf("want the live finding, its fixes and the quote; got %+v", f)
	}
}

func TestNothingIsFixedOnTheWordOfAPaste(t *testing.T) {
	t.Parallel()
	report := nodetest.MovedDataRoot(t).Diagnose(flows.Etcd, "No such container: etcd")
	if f := finding(t, report, flows.EtcdContainerMissing); len(f.Options) > 0 {
		t.Errorf("offered %+v", f.Options)
	}
}

func TestAddressesFromPastesAndLogsAreNeverDialled(t *testing.T) {
	t.Parallel()
	n := nodetest.RKE1AllRoles(t)
	n.AddWebhook().Refuse()
	n.Docker.Add(nodetest.Container{Name: "rancher", Image: "rancher/rancher:v2.6.9"})
	bait := n.Listen()
	host, _, _ := net.SplitHostPort(bait.Addr)
	lines := []string{
		nodetest.WebhookError("proxy error from " + bait.Addr + " while dialing " + bait.Addr + ", code 503"),
		nodetest.WebhookError("dial tcp " + bait.Addr + ": connect: connection refused"),
		strings.Replace(noDialer, "203.0.113.7", bait.Addr, 1),
		strings.Replace(unknownCA, "203.0.113.8", host, 1),
	}
	for _, line := range lines {
		n.Docker.Log("rancher", time.Second, line)
	}
	look := n.Look(t.Context())
	report := walk(t, look, strings.Join(lines, "\n"))
	finding(t, report, flows.WebhookProxyDialFailed)
	for key := range look.Facts() {
		if strings.Contains(key.Query, bait.Addr) || strings.Contains(key.Query, ":6443") {
			t.Errorf("probed %v", key)
		}
	}
	if bait.Dialled() > 0 {
		t.Error("an address from a log was dialled")
	}
}

func TestTheWrongSymptomLeadsToTheRightOne(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		build             builder
		picked, suggested flows.Symptom
		want              string
	}{
		"right":                {nodetest.CgroupMismatch, flows.Kubelet, "", "fault; confirmed cgroup-driver-mismatch"},
		"nothing in that tree": {nodetest.CgroupMismatch, flows.Join, flows.Kubelet, "fault; confirmed cgroup-driver-mismatch"},
		"only a symptom in that tree": {with(with(nodetest.RKE1AllRoles, etcdStopped), apiDown), flows.Webhook, flows.Etcd,
			"fault; confirmed etcd-stopped; confirmed server-unreachable from etcd-stopped"},
		"nothing anywhere": {nodetest.KubeadmWorker, flows.Kubelet, "", "healthy"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report := c.build(t).Diagnose(c.picked, "")
			wantSummary(t, report, c.want)
			if report.Symptom != c.picked || report.Suggested != c.suggested {
				t.Errorf("picked %q, suggested %q", report.Symptom, report.Suggested)
			}
		})
	}
}

func TestAWorkerSendsTheOperatorOn(t *testing.T) {
	t.Parallel()
	n := nodetest.KubeadmWorker(t)
	for symptom, want := range map[flows.Symptom]string{flows.Webhook: "guide.go-to-control-plane", flows.Etcd: "guide.go-to-etcd-host"} {
		report := n.Diagnose(symptom, "")
		wantSummary(t, report, "other-host")
		if len(report.Redirect) != 1 || report.Redirect[0].Text.ID != want {
			t.Errorf("%s: redirect is %+v", symptom, report.Redirect)
		}
	}
}

func TestNoVerdictWithoutKubernetesOrRoot(t *testing.T) {
	t.Parallel()
	runScenarios(t, []scenario{
		{"no Kubernetes", nodetest.New, "", "no-kubernetes"},
		{"not root", with(nodetest.KubeadmWorker, func(n *nodetest.Node) { n.Host.Privileged = false }), "", "incomplete"},
	})
}

func TestAFailureInAnotherTreeIsNotCalledHealthy(t *testing.T) {
	t.Parallel()
	n := nodetest.KubeadmControlPlane(t)
	n.Stop(nodetest.KubeletUnit)
	if report := n.Diagnose(flows.Etcd, ""); report.Verdict != flows.Unexplained || report.Symptom != flows.Etcd {
		t.Errorf("%s for %s", report.Verdict, report.Symptom)
	}
}

func TestADeadCRIDockerdIsNotHiddenByALiveDocker(t *testing.T) {
	t.Parallel()
	n := nodetest.KubeadmWorker(t)
	n.AddDocker()
	n.SetKubelet("v1.27.4", "--container-runtime-endpoint=unix:///var/run/cri-dockerd.sock")
	if first := check(t, n.Diagnose(flows.Kubelet, ""), "runtime-answers"); first.Status != flows.Failed || first.Detail.Args["name"] != "cri-dockerd" {
		t.Errorf("got %+v", first)
	}
}
