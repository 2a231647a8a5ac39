package flowtest

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s-wizard/internal/nodetest"
)

const (
	RKE2Config    = "/etc/rancher/rke2/config.yaml"
	RKE2AgentUnit = "rke2-agent.service"
	K3sAgentUnit  = "k3s-agent.service"
	StalePassword = "n4stale8planted2pw"
	LiveToken     = "k7r2mq.4planted8live2z9"
)

func GoodToken(n *nodetest.Node) string { return n.API.FullToken(nodetest.AgentPassword) }

// WaitingRKE2 is an agent that never joined. With no port, it is pointed at the plain API server.
func WaitingRKE2(port string, token func(*nodetest.Node) string) Builder {
	return With(nodetest.RKE2Agent, func(n *nodetest.Node) {
		n.Supervisor("9345")
		_, apiPort, _ := strings.Cut(n.API.Addr, ":")
		n.Write(RKE2Config,
			"# joins the test cluster\nserver: https://"+n.Loopback+":"+cmp.Or(port, apiPort)+"\ntoken: "+token(n)+"\n")
		n.NeverJoined("rke2", func() bool {
			return strings.Contains(n.Read(RKE2Config), ":9345") &&
				strings.Contains(n.Read(RKE2Config), nodetest.AgentPassword)
		})
	})
}

func UnitSaid(unit string, ago time.Duration, text string) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.Journal(unit, ago, text) }
}

func LeaseAged(n *nodetest.Node) { n.API.RenewLease(10 * time.Minute) }

// Every test token has this in its secret part.
const planted = "planted"

func KubeadmJoin(n *nodetest.Node, token, pin string) string {
	n.API.AddToken(LiveToken, true)
	if pin == "" {
		return "kubeadm join " + n.API.Addr + " --token " + token + " --discovery-token-unsafe-skip-ca-verification"
	}
	return "sudo kubeadm join " + n.API.Addr + " --token " + token + " \\\n\t--discovery-token-ca-cert-hash " + pin
}

const (
	Day, Year   = nodetest.Day, nodetest.Year
	APIManifest = "/etc/kubernetes/manifests/kube-apiserver.yaml"
	ServerName  = "api.cluster.test"
)

func ServesCertificate(from, until time.Duration, names ...string) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.API.Serve(n.API.Issue("kube-apiserver", from, until, names...)) }
}

func ServerAhead(by time.Duration) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.API.SetClock(by) }
}

const (
	BalancerFile  = "/var/lib/rancher/k3s/agent/etc/k3s-agent-load-balancer.json"
	ProxyPassword = "wq7planted3x"
)

// ProxiedKubelet names the server, because Go never proxies a loopback address.
func ProxiedKubelet(variables string) Builder {
	return With(nodetest.KubeadmWorker, func(n *nodetest.Node) {
		n.NameAPI("api.cluster.test")
		n.ShowEnvironment(nodetest.KubeletUnit)
		n.DropIn(nodetest.KubeletUnit, "30-proxy.conf",
			`Environment="HTTPS_PROXY=http://ops:`+ProxyPassword+`@proxy.test:3128" `+variables)
		n.Boot(nodetest.KubeletUnit)
	})
}

func APIPodDown(n *nodetest.Node) {
	n.API.Stop()
	n.CRI.Set(func(s *nodetest.CRIState) {
		s.Pods = []string{"kube-system/etcd-ash", "kube-system/kube-scheduler-ash"}
	})
}

func Refusing(n *nodetest.Node) string {
	server := n.Listen()
	server.Stop()
	return server.Addr
}

func Balancer(n *nodetest.Node, configured string, remembered ...string) {
	n.Write(BalancerFile, fmt.Sprintf(`{"ServerURL":"https://%s","ServerAddresses":["%s"],"Listener":null}`,
		configured, strings.Join(remembered, `","`)))
	n.API.Stop()
}

// FirstStart is a server that has made its certificates, and whose etcd pod has never run.
func FirstStart(n *nodetest.Node) {
	n.Etcd.Wipe()
	n.Etcd.Stop()
	n.CRI.Set(func(s *nodetest.CRIState) { s.Pods = nil })
}

const WantedPause = "registry.test/pause:3.6"
