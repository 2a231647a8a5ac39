package controlplane_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
)

func TestAMovedManifestIsPutBack(t *testing.T) {
	t.Parallel()
	n := flowtest.With(nodetest.KubeadmControlPlane, manifestParked)(t)
	n.OnceWritten(flowtest.APIManifest, func() {
		n.API.Start()
		n.CRI.Set(func(s *nodetest.CRIState) { s.Pods = append(s.Pods, "kube-system/kube-apiserver-ash") })
	})
	flowtest.FixesFile(t, n, ids.ControlPlaneDown, "restore-api-manifest", flowtest.APIManifest, n.Read(parkedManifest))
}

func TestADoubtfulManifestIsNotPutBack(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*nodetest.Node){
		"two copies": func(n *nodetest.Node) { n.Write("/root/kube-apiserver.yaml", n.Read(parkedManifest)) },
		"another version": func(n *nodetest.Node) {
			n.Append(parkedManifest, "    image: registry.test/kube-apiserver:v1.26.0")
		},
		"anyone can write it": func(n *nodetest.Node) {
			if err := os.Chmod(n.Host.Path(parkedManifest), 0o666); err != nil {
				t.Error(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flowtest.WantNoFix(t, flowtest.With(flowtest.With(nodetest.KubeadmControlPlane, manifestParked), change)(t),
				ids.ControlPlaneDown)
		})
	}
}

func TestACrashingAPIServerIsQuoted(t *testing.T) {
	t.Parallel()
	const lastWords = "Error: unknown flag: --insecure-port"
	n := flowtest.With(nodetest.KubeadmControlPlane, flowtest.APIPodDown)(t)
	n.PodLog("kube-system/kube-apiserver-ash", "kube-apiserver", 0, lastWords)
	n.PodLog("kube-system/kube-apiserver-ash", "kube-apiserver", 0, "")
	evidence := flowtest.FindingOf(t, n.Diagnose(ids.Join, ""), ids.ControlPlaneDown).Evidence
	if !slices.ContainsFunc(evidence, func(e diagnosis.Evidence) bool { return e.Quote == lastWords }) {
		t.Errorf("the evidence is %+v", evidence)
	}
}

func TestAStoppedAPIServerIsStarted(t *testing.T) {
	t.Parallel()
	n := flowtest.With(nodetest.RKE1AllRoles, apiContainerStopped)(t)
	repairs := n.Repairs(nil)
	repairs.Fix(ids.ControlPlaneDown, "", "start-api-server")
	flowtest.WantSummary(t, n.Diagnose(diagnosis.NotSure, ""), "healthy")
	repairs.Undo()
	flowtest.FindingOf(t, n.Diagnose(diagnosis.NotSure, ""), ids.ControlPlaneDown)
}

func TestStaleUpstreamsAreReplaced(t *testing.T) {
	t.Parallel()
	n := flowtest.With(nodetest.RKE1Worker, staleNginx)(t)
	stale, repairs := n.Docker.File("nginx-proxy", nodetest.NginxConfig), n.Repairs(nil)
	repairs.Fix(ids.ProxyUpstreamWrong, "", "rewrite-upstreams")
	flowtest.WantToHold(t, n.Docker.File("nginx-proxy", nodetest.NginxConfig), "  server "+n.Loopback+":6443;")
	repairs.Undo()
	flowtest.WantToHold(t, n.Docker.File("nginx-proxy", nodetest.NginxConfig), stale)

	// The stand-in agent recovers only once the file is gone.
	flowtest.FixesFile(t, flowtest.With(nodetest.K3sAgent, staleBalancer)(t),
		ids.ProxyUpstreamWrong, "forget-upstreams", flowtest.BalancerFile, "")
}

func TestTheWrongPortIsCorrected(t *testing.T) {
	t.Parallel()
	n := flowtest.WaitingRKE2("", flowtest.GoodToken)(t)
	flowtest.WantUndone(t, n, nil, ids.ServerUnreachable, "correct-port", func(plan.Plan) {
		got := n.Read(flowtest.RKE2Config)
		want := "# joins the test cluster\nserver: https://" +
			n.Loopback + ":9345\ntoken: " + flowtest.GoodToken(n) + "\n"
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}, flowtest.RKE2Config)
}

func TestTheServerEntersTheHostsFileOnlyIfItsCertificateVerifies(t *testing.T) {
	t.Parallel()
	n := flowtest.With(nodetest.KubeadmWorker, dialsByName)(t)
	for address, want := range map[string]string{
		"": ids.AnswerServerAddress, "10.0.0": "refuse.not-an-address", n.Loopback: "refuse.server-unproven",
	} {
		got := flowtest.Obstacle(t, n, map[string]string{ids.AnswerServerAddress: address},
			ids.DNSFailure, "add-server-to-hosts")
		if got != want {
			t.Errorf("with %q: got %q, want %q", address, got, want)
		}
	}
	flowtest.ServesCertificate(-flowtest.Day, flowtest.Year, flowtest.ServerName)(n)
	flowtest.WantUndone(t, n, map[string]string{ids.AnswerServerAddress: n.Loopback},
		ids.DNSFailure, "add-server-to-hosts", func(plan.Plan) {
			flowtest.WantSummary(t, n.Diagnose(diagnosis.NotSure, ""), "healthy")
		}, "/etc/hosts")
}

func TestAPastedServerEntersTheHostsFile(t *testing.T) {
	t.Parallel()
	n := flowtest.With(nodetest.Unjoined,
		flowtest.ServesCertificate(-flowtest.Day, flowtest.Year, flowtest.ServerName))(t)
	command := strings.Replace(flowtest.KubeadmJoin(n, flowtest.LiveToken, n.API.Pin()),
		n.Loopback, flowtest.ServerName, 1)
	answers := map[string]string{ids.AnswerJoin: command, ids.AnswerServerAddress: n.Loopback}
	flowtest.WantUndone(t, n, answers, ids.DNSFailure, "add-server-to-hosts", func(p plan.Plan) {
		flowtest.WantNoToken(t, p)
	}, "/etc/hosts")
}
