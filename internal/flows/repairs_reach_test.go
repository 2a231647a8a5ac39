package flows_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

func wantToHold(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q is not in:\n%s", part, text)
	}
}

// fixesFile applies a remedy, wants the file to hold that text, and undoes it to the byte.
func fixesFile(t *testing.T, n *nodetest.Node, cause flows.CauseID, remedy, file, want string) {
	t.Helper()
	before, repairs := n.Read(file), n.Repairs(nil)
	repairs.Fix(cause, "", remedy)
	wantToHold(t, n.Read(file), want)
	repairs.Undo()
	if after := n.Read(file); after != before {
		t.Errorf("after the undo, %s is:\n%s", file, after)
	}
}

func wantNoFix(t *testing.T, n *nodetest.Node, cause flows.CauseID) {
	t.Helper()
	if f := finding(t, n.Diagnose(flows.NotSure, ""), cause); len(f.Options) > 0 || len(f.Guide) == 0 {
		t.Errorf("%d fixes are offered, and %d steps to take", len(f.Options), len(f.Guide))
	}
}

func TestALeftoverUnitIsStoppedAndAStrangerIsNot(t *testing.T) {
	t.Parallel()
	n := with(nodetest.K3sAgent, leftoverKubelet)(t)
	repairs := n.Repairs(nil)
	repairs.Fix(flows.PortInUse, "", "stop-leftover-unit")
	if unit := n.Unit(nodetest.KubeletUnit); unit.Enabled || unit.PID != 0 {
		t.Errorf("the leftover is %+v", unit)
	}
	repairs.Undo()
	if unit := n.Unit(nodetest.KubeletUnit); !unit.Enabled || unit.PID == 0 {
		t.Errorf("after the undo it is %+v", unit)
	}

	n = with(nodetest.K3sAgent, leftoverKubelet)(t)
	n.Write(nodetest.KubeletConf, n.API.Kubeconfig(nodetest.KubeletUser))
	wantNoFix(t, n, flows.PortInUse) // its cluster answers, so it is no leftover
	servesCertificate(-year, -day)(n)
	wantNoFix(t, n, flows.PortInUse)
	wantNoFix(t, with(with(nodetest.KubeadmWorker, kubeletCrashing), stranger("0.0.0.0:10250"))(t), flows.PortInUse)
}

func TestNoProxyIsExtendedWhereItIsSet(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		build      builder
		file, want string
	}{
		"in a drop-in":     {proxiedKubelet("no_proxy=localhost"), proxyDropIn, proxyPassword + `@proxy.test:3128" no_proxy=localhost,api.cluster.test`},
		"beside the proxy": {proxiedKubelet(""), proxyDropIn, "NO_PROXY=api.cluster.test"},
		"in an environment file, which outranks the drop-in": {with(proxiedKubelet("NO_PROXY=unused"), func(n *nodetest.Node) {
			n.Write("/etc/default/kubelet", "NO_PROXY=\"a.test\"\n")
			n.Boot(nodetest.KubeletUnit)
		}), "/etc/default/kubelet", `NO_PROXY="a.test,api.cluster.test"`},
		"in a manifest": {proxiedAPIServer("localhost"), apiManifest, "value: localhost,.svc,10.96.0.0/12,192.0.2.10 # from the installer"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fixesFile(t, c.build(t), flows.HTTPProxyIntercepts, "extend-no-proxy", c.file, c.want)
		})
	}
}

func TestNoManifestIsEditedWhileItsBackupMayBeTheOneInForce(t *testing.T) {
	t.Parallel()
	n := proxiedAPIServer("localhost")(t)
	n.Write(apiManifest+".bak", n.Read(apiManifest))
	if got := refusal(finding(t, n.Diagnose(flows.NotSure, ""), flows.HTTPProxyIntercepts).Options[0].Err); got != "refuse.second-manifest" {
		t.Errorf("got %q", got)
	}
}

func TestAProxyPasswordIsInNoFact(t *testing.T) {
	t.Parallel()
	saved := string(collect(t, proxiedKubelet("")(t).Look(t.Context()), ""))
	wantToHold(t, saved, "proxy.test:3128")
	if strings.Contains(saved, proxyPassword) {
		t.Error("a fact holds the password")
	}
}

func TestAMovedManifestIsPutBack(t *testing.T) {
	t.Parallel()
	n := with(nodetest.KubeadmControlPlane, manifestParked)(t)
	n.OnceWritten(apiManifest, func() {
		n.API.Start()
		n.CRI.Set(func(s *nodetest.CRIState) { s.Pods = append(s.Pods, "kube-system/kube-apiserver-ash") })
	})
	fixesFile(t, n, flows.ControlPlaneDown, "restore-api-manifest", apiManifest, n.Read(parkedManifest))
}

func TestADoubtfulManifestIsNotPutBack(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*nodetest.Node){
		"two copies":      func(n *nodetest.Node) { n.Write("/root/kube-apiserver.yaml", n.Read(parkedManifest)) },
		"another version": func(n *nodetest.Node) { n.Append(parkedManifest, "    image: registry.test/kube-apiserver:v1.26.0") },
		"anyone can write it": func(n *nodetest.Node) {
			if err := os.Chmod(n.Host.Path(parkedManifest), 0o666); err != nil {
				t.Error(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantNoFix(t, with(with(nodetest.KubeadmControlPlane, manifestParked), change)(t), flows.ControlPlaneDown)
		})
	}
}

func TestACrashingAPIServerIsQuoted(t *testing.T) {
	t.Parallel()
	const lastWords = "Error: unknown flag: --insecure-port"
	n := with(nodetest.KubeadmControlPlane, apiPodDown)(t)
	n.PodLog("kube-system/kube-apiserver-ash", "kube-apiserver", 0, lastWords)
	n.PodLog("kube-system/kube-apiserver-ash", "kube-apiserver", 0, "")
	evidence := finding(t, n.Diagnose(flows.Join, ""), flows.ControlPlaneDown).Evidence
	if !slices.ContainsFunc(evidence, func(e flows.Evidence) bool { return e.Quote == lastWords }) {
		t.Errorf("the evidence is %+v", evidence)
	}
}

func TestAStoppedAPIServerIsStarted(t *testing.T) {
	t.Parallel()
	n := with(nodetest.RKE1AllRoles, apiContainerStopped)(t)
	repairs := n.Repairs(nil)
	repairs.Fix(flows.ControlPlaneDown, "", "start-api-server")
	wantSummary(t, n.Diagnose(flows.NotSure, ""), "healthy")
	repairs.Undo()
	finding(t, n.Diagnose(flows.NotSure, ""), flows.ControlPlaneDown)
}

func TestStaleUpstreamsAreReplaced(t *testing.T) {
	t.Parallel()
	n := with(nodetest.RKE1Worker, staleNginx)(t)
	stale, repairs := n.Docker.File("nginx-proxy", nodetest.NginxConfig), n.Repairs(nil)
	repairs.Fix(flows.ProxyUpstreamWrong, "", "rewrite-upstreams")
	wantToHold(t, n.Docker.File("nginx-proxy", nodetest.NginxConfig), "  server "+n.Loopback+":6443;")
	repairs.Undo()
	wantToHold(t, n.Docker.File("nginx-proxy", nodetest.NginxConfig), stale)

	// The stand-in agent recovers only once the file is gone.
	fixesFile(t, with(nodetest.K3sAgent, staleBalancer)(t), flows.ProxyUpstreamWrong, "forget-upstreams", balancerFile, "")
}

func TestABalancerWithNoLiveServerDoesNotPass(t *testing.T) {
	t.Parallel()
	n := nodetest.K3sAgent(t)
	balancer(n, refusing(n), refusing(n))
	report := n.Diagnose(flows.NotSure, "")
	wantSummary(t, report, "fault; confirmed server-unreachable")
	if result := check(t, report, "proxy-upstreams"); result.Status != flows.Failed {
		t.Errorf("the check is %s", result.Status)
	}
}
