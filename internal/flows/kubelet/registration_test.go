package kubelet_test

import (
	"time"

	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
)

func kubeletLogs(ago time.Duration, lines ...string) flowtest.Builder {
	return flowtest.With(nodetest.KubeadmWorker, func(n *nodetest.Node) {
		flowtest.Unregistered(n)
		for _, line := range lines {
			n.Journal(nodetest.KubeletUnit, ago, line)
		}
	})
}

var _ = suite.Add(func(all flowtest.Scenarios) {
	all[ids.NodeNameLookupSlow] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{
			"silent DNS", nodetest.SlowLookup, "",
			"fault; confirmed node-name-lookup-slow; confirmed csinode-init-timeout from node-name-lookup-slow",
		},
	}, NearMisses: []flowtest.Scenario{
		{
			"silent DNS on a registered node",
			flowtest.With(nodetest.KubeadmWorker, func(n *nodetest.Node) { n.DNS.Silence() }),
			"", "healthy; warning node-name-lookup-slow",
		},
		{"DNS says no at once", kubeletLogs(0), "", "unexplained"},
		{
			"hosts entry", flowtest.With(kubeletLogs(0), func(n *nodetest.Node) {
				n.DNS.Silence()
				n.Append("/etc/hosts", "192.0.2.10 ash.lan ash")
			}), "", "unexplained",
		},
		{
			"node-ip set", flowtest.With(kubeletLogs(0), func(n *nodetest.Node) {
				n.DNS.Silence()
				n.SetKubelet("v1.27.4", "--node-ip=192.0.2.10")
			}), "", "unexplained",
		},
		{"the API server rejects the Node", flowtest.With(kubeletLogs(0,
			`"Unable to register node with API server" err="forbidden"`), func(n *nodetest.Node) { n.DNS.Silence() }),
			"",
			"unexplained; warning node-name-lookup-slow"},
	}}
	all[ids.CSINodeInitTimeout] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{
			"gave up", kubeletLogs(time.Second, nodetest.CSINodeRetry, nodetest.CSINodeGaveUp),
			"", "fault; confirmed csinode-init-timeout",
		},
		{"keeps retrying", kubeletLogs(time.Second, nodetest.CSINodeRetry,
			nodetest.CSINodeRetry, nodetest.CSINodeRetry, nodetest.CSINodeRetry), "",
			"fault; likely csinode-init-timeout"},
	}, NearMisses: []flowtest.Scenario{
		{"one retry", kubeletLogs(time.Second, nodetest.CSINodeRetry), "", "unexplained"},
		{"long ago", kubeletLogs(time.Hour, nodetest.CSINodeGaveUp), "", "unexplained"},
		{
			"registered since",
			kubeletLogs(time.Second, nodetest.CSINodeGaveUp, `"Successfully registered node" node="ash"`),
			"", "unexplained",
		},
	}}
})
