package nodetest

import (
	"cmp"
	"io"
	"net/http"
	"strings"
	"testing"
)

// The secret parts of the tokens that a supervisor accepts.
const (
	AgentPassword  = "w7hq2planted9agent4pw"
	ServerPassword = "k3vd8planted2server6pw"
)

// Unjoined is a machine with no Kubernetes, within reach of a cluster that does not know it.
func Unjoined(t testing.TB) *Node {
	t.Helper()
	n := New(t)
	n.startAPI()
	n.API.Delete(NodePath, LeasePath)
	return n
}

// FullToken is the token of a k3s or RKE2 cluster, with that password.
func (a *API) FullToken(password string) string { return "K10" + a.Checksum() + "::server:" + password }

// Supervisor serves what k3s and RKE2 agents ask first, on that port of Loopback.
func (n *Node) Supervisor(port string) *Server {
	a := n.API
	return n.serve(n.listenFixed(n.Loopback+":"+port), a.tls,
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, live := a.receive(w, r)
			switch user, password, _ := r.BasicAuth(); {
			case r.URL.Path == "/cacerts":
				_, _ = io.WriteString(w, a.ca.certPEM())
			case strings.HasSuffix(r.URL.Path, "/encrypt/status"):
				if user != "server" || password != ServerPassword {
					Refuse(w, http.StatusUnauthorized, "not authorized")
				}
			case !live && (user != "node" || password != AgentPassword):
				Refuse(w, http.StatusUnauthorized, "not authorized")
			case strings.HasSuffix(r.URL.Path, "/config"):
				reply(w, http.StatusOK, struct{}{})
			default:
				n.t.Errorf("a probe asked the supervisor for %s", r.URL.Path)
			}
		}))
}

// AgentScript is the file whose text Rancher serves as the system agent's install script.
const AgentScript = standInDir + "/system-agent-install.sh"

// RancherCA is the file whose text Rancher serves as its cacerts setting, in place of the cluster's CA.
const RancherCA = standInDir + "/rancher-ca.pem"

// Rancher serves what Rancher's agents ask before they use their token.
func (n *Node) Rancher() *Server {
	a := n.API
	return n.serve(n.listenTCP(), a.tls, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ca := cmp.Or(n.Read(RancherCA), a.ca.certPEM())
		switch a.receive(w, r); r.URL.Path {
		case "/system-agent-install.sh":
			_, _ = io.WriteString(w, n.Read(AgentScript))
		case "/ping":
			_, _ = io.WriteString(w, "pong")
		case "/cacerts":
			_, _ = io.WriteString(w, ca)
		case "/v3/settings/cacerts":
			reply(w, http.StatusOK, map[string]string{"value": strings.TrimSpace(ca)})
		default:
			n.t.Errorf("a probe asked Rancher for %s", r.URL.Path)
		}
	}))
}

// NeverJoined takes an RKE2 or k3s agent back to before its first kubeconfig, containerd
// and kubelet. It gets them at a later start if ready then says so.
func (n *Node) NeverJoined(program string, ready func() bool) {
	unit, kubeconfig := program+"-agent.service", "/var/lib/rancher/"+program+"/agent/kubelet.kubeconfig"
	wait := func() {
		n.Remove(kubeconfig)
		n.API.Delete(NodePath, LeasePath)
		n.CRI.Stop()
		for _, kubelet := range n.Host.ProcessesNamed("kubelet") {
			n.Kill(kubelet.PID)
		}
		n.SetUnit(unit, func(u *Unit) { u.Active, u.Sub = "activating", "start" })
	}
	wait()
	n.OnStart(unit, func() {
		if !ready() {
			wait()
			return
		}
		n.Write(kubeconfig, n.API.Kubeconfig(KubeletUser))
		n.API.Register()
	})
}
