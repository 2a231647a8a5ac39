package join_test

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/session"
)

func TestAPastedJoinCommandIsTestedInTurn(t *testing.T) {
	t.Parallel()
	type paste func(*nodetest.Node) string
	otherHash := strings.Repeat("5e", 32)
	pinned := func(token string, changes ...func(*nodetest.Node)) paste {
		return func(n *nodetest.Node) string {
			for _, change := range changes {
				change(n)
			}
			return flowtest.KubeadmJoin(n, token, n.API.Pin())
		}
	}
	at := func(host string) paste {
		return func(n *nodetest.Node) string {
			return strings.Replace(pinned(flowtest.LiveToken)(n), n.Loopback, host, 1)
		}
	}
	k3s := func(token func(*nodetest.Node) string) paste {
		return func(n *nodetest.Node) string {
			return "curl -sfL https://get.k3s.io | K3S_URL=https://" +
				n.Supervisor("6443").Addr + " K3S_TOKEN=" + token(n) + " sh -"
		}
	}
	k3sServer := func(password string) paste {
		return func(n *nodetest.Node) string {
			return k3s(func(n *nodetest.Node) string { return n.API.FullToken(password) })(n) + "s - server"
		}
	}
	agent := func(n *nodetest.Node) string {
		return "docker run -d rancher/rancher-agent:v2.6.9 --server https://" +
			n.Rancher().Addr + " --token " + flowtest.StalePassword + " --worker"
	}
	script := func(n *nodetest.Node) string {
		return "curl -fL https://r.test/system-agent-install.sh | sudo sh -s - --server https://" +
			n.Rancher().Addr + " --token " + flowtest.StalePassword
	}
	kubeadmOf := func(version string) func(*nodetest.Node) {
		return func(n *nodetest.Node) { n.Versioned("/usr/bin/kubeadm", version) }
	}
	const fine, ok, failed, unknown = "no-kubernetes", diagnosis.OK, diagnosis.Failed, diagnosis.CouldNotCheck
	for name, c := range map[string]struct {
		paste paste
		want  string
		token diagnosis.Status
		// sent is set where the server is verified, and so may see the token.
		sent bool
	}{
		"kubeadm": {pinned(flowtest.LiveToken), fine, ok, true},
		"name":    {at(flowtest.ServerName), "fault; confirmed dns-failure", unknown, false},
		"route":   {at("203.0.113.9"), "fault; confirmed server-unreachable", unknown, false},
		"port": {
			pinned(flowtest.LiveToken, flowtest.APIDown), "fault; confirmed server-unreachable", unknown, false,
		},
		"port, with a proxy": {func(n *nodetest.Node) string {
			return "HTTPS_PROXY=http://p.test " + pinned(flowtest.LiveToken, flowtest.APIDown)(n)
		}, fine + "; possible server-unreachable", unknown, false},
		"TLS": {func(n *nodetest.Node) string {
			return "kubeadm join " + n.Listen().Addr + " --token " + flowtest.LiveToken
		}, "fault; confirmed server-unreachable", unknown, false},
		"CA hash": {
			func(n *nodetest.Node) string { return flowtest.KubeadmJoin(n, flowtest.LiveToken, "sha256:"+otherHash) },
			"fault; confirmed ca-mismatch", unknown, false,
		},
		"names": {
			pinned(flowtest.LiveToken, flowtest.ServesCertificate(-flowtest.Day, flowtest.Year, flowtest.ServerName)),
			"fault; confirmed cert-san-missing", unknown, false,
		},
		"dates": {
			pinned(flowtest.LiveToken, flowtest.ServesCertificate(-flowtest.Year, -flowtest.Day)),
			"other-host; confirmed cert-expired elsewhere", unknown, false,
		},
		"clock": {
			pinned(flowtest.LiveToken, flowtest.ServerAhead(3*time.Hour),
				flowtest.ServesCertificate(2*time.Hour, flowtest.Year)), "fault; confirmed clock-skew", unknown, false,
		},
		"expired token":   {pinned(deadToken), "fault; confirmed token-invalid", failed, true},
		"malformed token": {pinned(flowtest.LiveToken[:20]), "fault; confirmed token-invalid", failed, false},
		"unsigned token": {
			pinned(deadToken, func(n *nodetest.Node) { n.API.AddToken(deadToken, false) }),
			fine + "; possible token-invalid", failed, true,
		},
		"a variable": {pinned("$TOKEN"), fine, unknown, false},
		"no hash, signed": {
			func(n *nodetest.Node) string { return flowtest.KubeadmJoin(n, flowtest.LiveToken, "") }, fine, ok, true,
		},
		"no hash, unsigned": {
			func(n *nodetest.Node) string { return flowtest.KubeadmJoin(n, deadToken, "") },
			"fault; confirmed token-invalid", failed, false,
		},
		"name taken": {
			pinned(flowtest.LiveToken, nodeHeldAt("203.0.113.40")), "fault; confirmed node-name-conflict", ok, true,
		},
		"joined already": {pinned(flowtest.LiveToken, nodeHeldAt(nodetest.Address)), fine, ok, true},
		"name invalid": {
			pinned(flowtest.LiveToken, hostCalled("node_2")), "fault; confirmed node-name-invalid", ok, true,
		},
		"kubeadm too new": {
			pinned(flowtest.LiveToken, apiVersion("v1.28.2"), kubeadmOf("v1.30.0")),
			"fault; likely version-skew", ok, true,
		},
		"kubeadm one newer": {pinned(flowtest.LiveToken, apiVersion("v1.28.2"), kubeadmOf("v1.29.0")), fine, ok, true},

		"k3s":              {k3s(flowtest.GoodToken), fine, ok, true},
		"k3s, refused":     {k3s(staleToken), "fault; confirmed token-invalid", failed, true},
		"k3s, short token": {k3s(func(*nodetest.Node) string { return nodetest.AgentPassword }), fine, unknown, false},
		"k3s, bootstrap token": {k3s(func(n *nodetest.Node) string {
			n.API.AddToken(flowtest.LiveToken, true)
			return "K10" + n.API.Checksum() + "::" + flowtest.LiveToken
		}), fine, ok, true},
		"a k3s server": {k3sServer(nodetest.ServerPassword), fine, ok, true},
		"a k3s server with an agent's token": {
			k3sServer(nodetest.AgentPassword), "fault; confirmed token-invalid", failed, true,
		},
		"k3s, another CA": {
			k3s(func(*nodetest.Node) string { return "K10" + otherHash + "::server:" + flowtest.StalePassword }),
			"fault; confirmed ca-mismatch", unknown, false,
		},
		"k3s over http": {func(n *nodetest.Node) string {
			return strings.Replace(k3s(flowtest.GoodToken)(n), "URL=https", "URL=http", 1)
		},
			"fault; confirmed server-unreachable", unknown, false},

		"Rancher's agent": {
			func(n *nodetest.Node) string { return agent(n) + " --ca-checksum " + n.API.Checksum() },
			fine, unknown, false,
		},
		"Rancher's script": {
			func(n *nodetest.Node) string { return script(n) + " --ca-checksum " + n.API.Checksum() },
			fine, unknown, false,
		},
		"Rancher's CA changed": {
			func(n *nodetest.Node) string { return script(n) + " --ca-checksum " + otherHash },
			"fault; confirmed ca-mismatch", unknown, false,
		},
		"a private CA, unpinned": {agent, "fault; confirmed ca-mismatch", unknown, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := nodetest.Unjoined(t)
			s := n.Session(map[string]string{ids.AnswerJoin: c.paste(n)})
			report, _ := s.Walk(t.Context(), ids.Join, func(session.Progress) {})
			flowtest.WantSummary(t, report, c.want)
			if got := flowtest.CheckOf(t, report, "join-accepted"); got.Status != c.token {
				t.Errorf("the token's check is %s (%v), want %s", got.Status, got.Detail, c.token)
			}
			if sent := n.API.Credentials(); len(sent) > 0 != c.sent {
				t.Errorf("the server was sent %q", sent)
			}
			flowtest.WantUntouched(t, n)
			flowtest.WantNoToken(t, s.Log())

			look := n.NewRun(s.WithSecrets(t.Context()))
			s.Exhaust(look)
			saved, _ := (&facts.Bundle{Answers: s.Answers(), Facts: look.Facts()}).Encode()
			flowtest.WantNoToken(t, json.RawMessage(saved))
			bundle, err := facts.DecodeBundle("saved", bytes.NewReader(saved))
			if err != nil {
				t.Fatal(err)
			}
			replay := session.New(session.Config{NewSource: func(context.Context) facts.Source {
				return bundle
			}, Answers: bundle.Answers})
			replayed, _ := replay.Walk(t.Context(), ids.Join, func(session.Progress) {})
			flowtest.WantSummary(t, replayed, c.want)
		})
	}
}

func TestAConfiguredTokenStaysOutOfTheFacts(t *testing.T) {
	t.Parallel()
	short := func(*nodetest.Node) string { return flowtest.StalePassword }
	for _, build := range []flowtest.Builder{
		flowtest.WaitingRKE2("", staleToken), flowtest.WaitingRKE2("9345", short),
		waitingK3s(staleToken), flowtest.With(nodetest.KubeadmWorker, bootstrapsWith(deadToken)),
	} {
		flowtest.WantNoToken(t, json.RawMessage(flowtest.Collect(t, build(t).NewRun(t.Context()), "")))
	}
}
