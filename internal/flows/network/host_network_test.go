package network_test

import (
	"net"
	"testing"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/network"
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

func nodeIP(address string) flowtest.Builder {
	return flowtest.With(nodetest.KubeadmWorker, func(n *nodetest.Node) {
		n.Write("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--node-ip="+address+"\n")
		n.Boot(nodetest.KubeletUnit)
	})
}

func k3sNodeIP(n *nodetest.Node) {
	n.Write("/etc/rancher/k3s/config.yaml", "node-ip: 192.0.2.99 # static\n")
	n.Journal("k3s-agent.service", time.Second, notLocal)
}

var _ = suite.Add(func(all flowtest.Scenarios) {
	all[network.NoDefaultRoute] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"k3s cannot choose an address", flowtest.Changed(nodetest.K3sAgent, routed(lanRoute), func(n *nodetest.Node) {
			n.Journal("k3s-agent.service", time.Second,
				`level=fatal msg="no default routes found in \"/proc/net/route\" or \"/proc/net/ipv6_route\""`)
		}), "", "fault; confirmed no-default-route"},
		{"no route leads to the server", flowtest.Changed(nodetest.KubeadmWorker, routed(lanRoute), serverAway), "",
			"fault; confirmed no-default-route; confirmed server-unreachable from no-default-route"},
	}, NearMisses: []flowtest.Scenario{
		{
			"nothing needs it", flowtest.With(nodetest.KubeadmWorker, routed(lanRoute)),
			"", "healthy; warning no-default-route",
		},
		{"just booted", flowtest.Changed(nodetest.KubeadmWorker, routed(), flowtest.JustBooted), "", "healthy"},
		{"IPv6 has one", flowtest.Changed(nodetest.KubeadmWorker, routed(), func(n *nodetest.Node) {
			const zero = "00000000000000000000000000000000"
			n.Write("/proc/net/ipv6_route",
				zero+" 00 "+zero+" 00 fe800000000000000000000000000001 00000400 00000001 00000000 00000003 eth0\n")
		}), "", "healthy"},
	}}
	all[ids.NodeIPWrong] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"the kubelet refuses it", flowtest.With(nodeIP("192.0.2.99"), func(n *nodetest.Node) {
			n.Journal(nodetest.KubeletUnit, time.Second, notLocal)
		}), "",
			"fault; confirmed node-ip-wrong"},
		{"k3s refuses it", flowtest.With(nodetest.K3sAgent, k3sNodeIP), "", "fault; confirmed node-ip-wrong"},
		{
			"the kubelet keeps exiting", flowtest.With(nodeIP("192.0.2.99"), kubeletCrashing),
			"", "fault; likely node-ip-wrong",
		},
	}, NearMisses: []flowtest.Scenario{
		{"its own", nodeIP(nodetest.Address), "", "healthy"},
		{"any IPv6 address", nodeIP("::"), "", "healthy"},
		{"Docker's bridge", nodeIP("198.51.100.1"), "", "healthy; warning node-ip-wrong"},
	}}
	all[network.SubnetOverlap] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"a Docker network hides the server", flowtest.Changed(nodetest.KubeadmWorker,
			serverAway, routed(defaultRoute, lanRoute, "203.0.113.0/24 br-0123456789ab")), "",
			"fault; confirmed subnet-overlap; confirmed server-unreachable from subnet-overlap"},
	}, NearMisses: []flowtest.Scenario{
		{"a narrower route reaches it", flowtest.Changed(nodetest.KubeadmWorker, serverAway,
			routed(defaultRoute, "203.0.113.0/24 docker0", "203.0.113.5/32 eth0 192.0.2.1")), "",
			"fault; confirmed server-unreachable"},
		{
			"the bridge covers the LAN",
			flowtest.With(nodetest.KubeadmWorker, routed(defaultRoute, lanRoute, "192.0.0.0/16 docker0")),
			"", "healthy; warning subnet-overlap",
		},
		{"the pod range covers the LAN", flowtest.With(nodetest.K3sServer, func(n *nodetest.Node) {
			n.Write("/etc/rancher/k3s/config.yaml", "cluster-cidr: 192.0.0.0/16\n")
		}), "", "healthy; warning subnet-overlap"},
		{"pods on the LAN, and a wide route by a gateway", flowtest.With(nodetest.KubeadmWorker,
			routed(defaultRoute, lanRoute, "192.0.2.50/32 cali0a",
				"198.0.0.0/8 eth0 192.0.2.1", "198.51.100.0/24 docker0")), "", "healthy"},
	}}
})

func TestNodeIPIsSetWhereItComesFrom(t *testing.T) {
	t.Parallel()
	for file, c := range map[string]struct {
		build flowtest.Builder
		want  string
	}{
		"/etc/default/kubelet": {nodeIP("192.0.2.99"), "--node-ip=" + nodetest.Address},
		"/etc/rancher/k3s/config.yaml": {
			flowtest.With(nodetest.K3sAgent, k3sNodeIP), "node-ip: " + nodetest.Address + " # static",
		},
	} {
		n := c.build(t)
		if got := flowtest.Obstacle(t, n, nil, ids.NodeIPWrong, "set-node-ip"); got != ids.AnswerAddress {
			t.Errorf("the one address that is left was taken unasked: %q", got)
		}
		answers := map[string]string{ids.AnswerAddress: nodetest.Address}
		flowtest.WantUndone(t, n, answers, ids.NodeIPWrong, "set-node-ip", func(plan.Plan) {
			flowtest.WantToHold(t, n.Read(file), c.want)
		}, file)
	}
	flowtest.WantNoFix(t, flowtest.With(nodetest.K3sServer, k3sNodeIP)(t), ids.NodeIPWrong)
}

func TestNodeIPIsAskedForAmongSeveralNetworks(t *testing.T) {
	t.Parallel()
	n := nodeIP("192.0.2.99")(t)
	n.Host.Interfaces = func() (map[string][]net.IP, error) {
		return map[string][]net.IP{"eth0": {net.ParseIP(nodetest.Address)}, "eth1": {net.ParseIP("203.0.113.4")}}, nil
	}
	if err := flowtest.FindingOf(t, n.Diagnose(diagnosis.NotSure, ""), ids.NodeIPWrong).Options[0].Err; err == nil {
		t.Error("the address was guessed")
	}
	n.Repairs(map[string]string{ids.AnswerAddress: "203.0.113.4"}).Fix(ids.NodeIPWrong, "", "set-node-ip")
	flowtest.WantToHold(t, n.Read("/etc/default/kubelet"), "--node-ip=203.0.113.4")
}
