package join_test

import (
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/session"
)

func walkWithJoin(t *testing.T, n *nodetest.Node, command string) diagnosis.Report {
	t.Helper()
	report, err := n.Session(map[string]string{ids.AnswerJoin: command}).
		Walk(t.Context(), ids.Join, func(session.Progress) {})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestAStrictAgentTrustsOnlyRanchersOwnCA(t *testing.T) {
	t.Parallel()
	const strict, oldStrict, lenient = "export STRICT_VERIFY='true'\n", "STRICT_VERIFY=\"true\"\n", "export STRICT_VERIFY='false'\n"
	const script, container = "system-agent-install.sh", "docker run rancher/rancher-agent:v2.9.0"
	for name, c := range map[string]struct {
		head, command string
		// staleCA has cacerts hold a CA that did not issue the certificate.
		staleCA, pinned, pinInScript, refused bool
	}{
		"no checksum":              {head: strict, command: script, refused: true},
		"as Rancher 2.9 writes it": {head: oldStrict, command: script, refused: true},
		"another CA is pinned":     {head: strict, command: script, staleCA: true, pinned: true, refused: true},
		"the script pins another CA": {
			head: strict, command: script, staleCA: true, pinInScript: true, refused: true,
		},
		"the command asks for strict": {
			head: lenient, command: "CATTLE_AGENT_STRICT_VERIFY=true " + script, refused: true,
		},
		"a strict container": {
			command: strings.Replace(container, "run", "run -e STRICT_VERIFY=true", 1), refused: true,
		},
		"the right CA is pinned":        {head: strict, command: script, pinned: true},
		"the script pins the right CA":  {head: strict, command: script, pinInScript: true},
		"the command turns strict off":  {head: strict, command: "CATTLE_AGENT_STRICT_VERIFY=false " + script},
		"system-store":                  {head: lenient, command: script},
		"system-store, and a stale pin": {head: lenient, command: script, staleCA: true, pinned: true},
		"a container":                   {head: strict, command: container},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := nodetest.Unjoined(t)
			ca := n.API.CA().Cert
			n.Host.PublicRoots = x509.NewCertPool()
			n.Host.PublicRoots.AppendCertsFromPEM([]byte(ca))
			if c.staleCA {
				ca = nodetest.Unjoined(t).API.CA().Cert
				n.Write(nodetest.RancherCA, ca)
			}
			head, command := c.head, c.command+" --server https://"+n.Rancher().Addr
			if pin := fmt.Sprintf("%x", sha256.Sum256([]byte(ca))); c.pinned {
				command += " --ca-checksum " + pin
			} else if c.pinInScript {
				head += `CATTLE_CA_CHECKSUM="` + pin + "\"\n"
			}
			n.Write(nodetest.AgentScript, "#!/usr/bin/env sh\n"+head+"# STRICT_VERIFY=true makes it strict\n")
			report := walkWithJoin(t, n, command)
			if c.refused {
				flowtest.WantGuide(t, flowtest.FindingOf(t, report, ids.CAMismatch),
					"guide.agent-strict", "guide.token-rancher")
			} else if result := flowtest.CheckOf(t, report,
				"join-command"); result.Detail.ID != "detail.join-verified" {
				t.Errorf("join-command gave %+v", result)
			}
		})
	}
}

func TestEachRoleIsSentToItsOwnToken(t *testing.T) {
	t.Parallel()
	f := flowtest.FindingOf(t, flowtest.WaitingRKE2("9345", staleToken)(t).Diagnose(ids.Join, ""), ids.TokenInvalid)
	got, want := flowtest.GuideOf(f)[0], "guide.token-agent cat /var/lib/rancher/rke2/server/agent-token"
	if got != want {
		t.Errorf("an agent is told %q, want %q", got, want)
	}
	n := nodetest.Unjoined(t)
	report := walkWithJoin(t, n, "k3s server --server https://"+n.Supervisor("6443").Addr+" --token "+staleToken(n))
	flowtest.WantGuide(t, flowtest.FindingOf(t, report, ids.TokenInvalid),
		"guide.token-supervisor cat /var/lib/rancher/k3s/server/token")
}

// healthzForMembers answers strangers as a server with anonymous-auth=false does, and counts the others.
func healthzForMembers(n *nodetest.Node, status int) *atomic.Int32 {
	var members atomic.Int32
	n.API.Handle(http.MethodGet, "/healthz", func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.PeerCertificates) == 0 {
			nodetest.Refuse(w, http.StatusUnauthorized, "Unauthorized")
			return
		}
		members.Add(1)
		http.Error(w, "[+]ping ok\n[-]etcd failed: reason withheld", status)
	})
	return &members
}

func TestAServerThatTurnsStrangersAwayIsStillAskedForItsHealth(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]string{
		http.StatusOK:                  "healthy",
		http.StatusForbidden:           "healthy",
		http.StatusInternalServerError: "fault; confirmed server-unreachable",
	} {
		n := nodetest.RKE2Agent(t)
		healthzForMembers(n, status)
		report := n.Diagnose(diagnosis.NotSure, "")
		if flowtest.WantSummary(t, report, want); len(report.Findings) > 0 &&
			!flowtest.Quotes(report.Findings[0].Evidence, "500 [-]etcd") {
			t.Errorf("the failing check is not quoted: %+v", report.Findings[0].Evidence)
		}
	}
}

func TestAnUnverifiedServerIsShownNoCertificate(t *testing.T) {
	t.Parallel()
	n := nodetest.RKE2Agent(t)
	members := healthzForMembers(n, http.StatusOK)
	n.API.Serve(n.API.Issue("kube-apiserver", -flowtest.Day, flowtest.Year, "other.test"))
	env := n.Env()
	server, err := facts.APIServer.Ask(env, facts.ServerQuery{Kubeconfig: env.Node.Layout.Kubeconfig})
	if err != nil || server.FailedAt != facts.HopSAN || members.Load() > 0 {
		t.Errorf("it gave %+v and %v, after %d requests with a certificate", server, err, members.Load())
	}
}

func TestAMissingRuntimeImageLeadsToTheAirGapDirectory(t *testing.T) {
	t.Parallel()
	const dir, archive = "/var/lib/rancher/rke2/agent/images", "rke2-images.linux-amd64.tar.zst"
	const blocked, mkdir, restart = "guide.pull-blocked", "guide.air-gap-dir mkdir -p " +
		dir, "guide.air-gap-restart systemctl restart --no-block " + flowtest.RKE2AgentUnit
	n := flowtest.With(nodetest.RKE2Agent,
		flowtest.SupervisorExited(flowtest.RKE2AgentUnit,
			`level=fatal msg="failed to get runtime image index.docker.io/rancher/rke2-runtime:v1.28.9-rke2r1: i/o timeout"`))(t)
	want := func(steps ...string) {
		t.Helper()
		flowtest.WantGuide(t, flowtest.FindingOf(t, n.Diagnose(diagnosis.NotSure, ""), ids.ImagePullFailed), steps...)
	}
	n.Write("/root/rke2-images.linux-amd64.txt", "a list")
	want(blocked, mkdir, restart)
	n.Write("/root/artifacts/"+archive, "packed")
	want(blocked, mkdir, "guide.air-gap-found cp /root/artifacts/"+archive+" "+dir, restart)
	n.Remove("/root/artifacts")
	n.Write(dir+"/"+archive, "packed")
	want(blocked, mkdir, "guide.air-gap-placed", restart)

	n = flowtest.With(nodetest.K3sAgent, flowtest.UnitSaid(flowtest.K3sAgentUnit, time.Second, flowtest.NoSandbox))(t)
	steps := flowtest.GuideOf(flowtest.FindingOf(t, n.Diagnose(diagnosis.NotSure, ""), ids.ImagePullFailed))
	if last := steps[len(steps)-1]; !strings.HasPrefix(last, "guide.pull-import k3s ctr") {
		t.Errorf("with containerd running, the last step is %q", last)
	}
}
