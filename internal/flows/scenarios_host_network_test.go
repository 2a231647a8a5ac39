package flows_test

import (
	"net"
	"testing"
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
)

const (
	defaultRoute = "0.0.0.0/0 eth0 192.0.2.1"
	lanRoute     = "192.0.2.0/24 eth0"
	notLocal     = `"Failed to set some node status fields" err="failed to validate nodeIP: node IP: \"192.0.2.99\" not found in the host's network interfaces"`
)

func routed(routes ...string) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.SetRoutes(routes...) }
}

// serverAway gives the kubelet a server that the stand-in node refuses to dial.
func serverAway(n *nodetest.Node) { n.Replace(nodetest.KubeletConf, n.API.Addr, "203.0.113.5:6443") }

func nodeIP(address string) builder {
	return with(nodetest.KubeadmWorker, func(n *nodetest.Node) {
		n.Write("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--node-ip="+address+"\n")
		n.Boot(nodetest.KubeletUnit)
	})
}

func k3sNodeIP(n *nodetest.Node) {
	n.Write("/etc/rancher/k3s/config.yaml", "node-ip: 192.0.2.99 # static\n")
	n.Journal("k3s-agent.service", time.Second, notLocal)
}

func hostNetworkScenarios(all map[flows.CauseID]coverage) {
	all[flows.NoDefaultRoute] = coverage{fires: []scenario{
		{"k3s cannot choose an address", changed(nodetest.K3sAgent, routed(lanRoute), func(n *nodetest.Node) {
			n.Journal("k3s-agent.service", time.Second, `level=fatal msg="no default routes found in \"/proc/net/route\" or \"/proc/net/ipv6_route\""`)
		}), "", "fault; confirmed no-default-route"},
		{"no route leads to the server", changed(nodetest.KubeadmWorker, routed(lanRoute), serverAway), "",
			"fault; confirmed no-default-route; confirmed server-unreachable from no-default-route"},
	}, nearMisses: []scenario{
		{"nothing needs it", with(nodetest.KubeadmWorker, routed(lanRoute)), "", "healthy; warning no-default-route"},
		{"just booted", changed(nodetest.KubeadmWorker, routed(), justBooted), "", "healthy"},
		{"IPv6 has one", changed(nodetest.KubeadmWorker, routed(), func(n *nodetest.Node) {
			const zero = "00000000000000000000000000000000"
			n.Write("/proc/net/ipv6_route", zero+" 00 "+zero+" 00 fe800000000000000000000000000001 00000400 00000001 00000000 00000003 eth0\n")
		}), "", "healthy"},
	}}
	all[flows.NodeIPWrong] = coverage{fires: []scenario{
		{"the kubelet refuses it", with(nodeIP("192.0.2.99"), func(n *nodetest.Node) { n.Journal(nodetest.KubeletUnit, time.Second, notLocal) }), "",
			"fault; confirmed node-ip-wrong"},
		{"k3s refuses it", with(nodetest.K3sAgent, k3sNodeIP), "", "fault; confirmed node-ip-wrong"},
		{"the kubelet keeps exiting", with(nodeIP("192.0.2.99"), kubeletCrashing), "", "fault; likely node-ip-wrong"},
	}, nearMisses: []scenario{
		{"its own", nodeIP(nodetest.Address), "", "healthy"},
		{"any IPv6 address", nodeIP("::"), "", "healthy"},
		{"Docker's bridge", nodeIP("198.51.100.1"), "", "healthy; warning node-ip-wrong"},
	}}
	all[flows.SubnetOverlap] = coverage{fires: []scenario{
		{"a Docker network hides the server", changed(nodetest.KubeadmWorker, serverAway, routed(defaultRoute, lanRoute, "203.0.113.0/24 br-0123456789ab")), "",
			"fault; confirmed subnet-overlap; confirmed server-unreachable from subnet-overlap"},
	}, nearMisses: []scenario{
		{"a narrower route reaches it", changed(nodetest.KubeadmWorker, serverAway, routed(defaultRoute, "203.0.113.0/24 docker0", "203.0.113.5/32 eth0 192.0.2.1")), "",
			"fault; confirmed server-unreachable"},
		{"the bridge covers the LAN", with(nodetest.KubeadmWorker, routed(defaultRoute, lanRoute, "192.0.0.0/16 docker0")), "", "healthy; warning subnet-overlap"},
		{"the pod range covers the LAN", with(nodetest.K3sServer, func(n *nodetest.Node) {
			n.Write("/etc/rancher/k3s/config.yaml", "cluster-cidr: 192.0.0.0/16\n")
		}), "", "healthy; warning subnet-overlap"},
		{"pods on the LAN, and a wide route by a gateway", with(nodetest.KubeadmWorker,
			routed(defaultRoute, lanRoute, "192.0.2.50/32 cali0a", "198.0.0.0/8 eth0 192.0.2.1", "198.51.100.0/24 docker0")), "", "healthy"},
	}}
}

func TestNodeIPIsSetWhereItComesFrom(t *testing.T) {
	t.Parallel()
	for file, c := range map[string]struct {
		build builder
		want  string
	}{
		"/etc/default/kubelet":         {nodeIP("192.0.2.99"), "--node-ip=" + nodetest.Address},
		"/etc/rancher/k3s/config.yaml": {with(nodetest.K3sAgent, k3sNodeIP), "node-ip: " + nodetest.Address + " # static"},
	} {
		n := c.build(t)
		if got := obstacle(t, n, nil, flows.NodeIPWrong, "set-node-ip"); got != flows.AnswerAddress {
			t.Errorf("the one address that is left was taken unasked: %q", got)
		}
		answers := map[string]string{flows.AnswerAddress: nodetest.Address}
		wantUndone(t, n, answers, flows.NodeIPWrong, "set-node-ip", func(plan.Plan) { wantToHold(t, n.Read(file), c.want) }, file)
	}
	wantNoFix(t, with(nodetest.K3sServer, k3sNodeIP)(t), flows.NodeIPWrong)
}

func TestNodeIPIsAskedForAmongSeveralNetworks(t *testing.T) {
	t.Parallel()
	n := nodeIP("192.0.2.99")(t)
	n.Host.Interfaces = func() (map[string][]net.IP, error) {
		return map[string][]net.IP{"eth0": {net.ParseIP(nodetest.Address)}, "eth1": {net.ParseIP("203.0.113.4")}}, nil
	}
	if err := finding(t, n.Diagnose(flows.NotSure, ""), flows.NodeIPWrong).Options[0].Err; err == nil {
		t.Error("the address was guessed")
	}
	n.Repairs(map[string]string{flows.AnswerAddress: "203.0.113.4"}).Fix(flows.NodeIPWrong, "", "set-node-ip")
	wantToHold(t, n.Read("/etc/default/kubelet"), "--node-ip=203.0.113.4")
}
