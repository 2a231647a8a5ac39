package flows_test

import (
	"strings"
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/nodetest"
)

func kubeletScenarios(all map[flows.CauseID]coverage) {
	all[flows.RuntimeDown] = coverage{fires: []scenario{
		{"containerd stopped", with(nodetest.KubeadmWorker, stopped(nodetest.ContainerdUnit)), "", "fault; confirmed runtime-down"},
		{"Docker stopped, and the proxy with it", with(with(nodetest.RKE1Worker, stopped(node.DockerUnit)), apiDown), "",
			"fault; confirmed runtime-down; confirmed server-unreachable from runtime-down"},
		{"k3s stopped", with(nodetest.K3sAgent, stopped("k3s-agent.service")), "", "fault; confirmed runtime-down"},
	}, nearMisses: []scenario{
		{"an unused Docker stopped", with(nodetest.KubeadmWorker, func(n *nodetest.Node) { n.AddDocker(); n.Stop(node.DockerUnit) }), "", "healthy"},
		{"running, with no socket yet", with(nodetest.KubeadmWorker, func(n *nodetest.Node) { n.CRI.Stop() }), "", "unexplained"},
		{"just booted", with(with(nodetest.KubeadmWorker, stopped(nodetest.ContainerdUnit)), justBooted), "", "unexplained; possible runtime-down"},
	}}
	all[flows.CgroupDriverMismatch] = coverage{fires: []scenario{
		{"flag in a drop-in", nodetest.CgroupMismatch, "", "fault; confirmed cgroup-driver-mismatch"},
		{"containerd on cgroupfs", with(nodetest.KubeadmWorker, containerdOnCgroupfs), "", "fault; likely cgroup-driver-mismatch"},
		{"CRI-O", with(with(nodetest.KubeadmWorker, (*nodetest.Node).UseCRIO), kubeletOnCgroupfs), "", "fault; confirmed cgroup-driver-mismatch"},
		{"Docker switched under RKE1's kubelet", with(nodetest.RKE1Worker, func(n *nodetest.Node) {
			n.Docker.Reconfigure(`{"exec-opts": ["native.cgroupdriver=systemd"]}`)
		}), "", "fault; confirmed cgroup-driver-mismatch"},
		{"kubelet too old to ask the runtime", runtimeTellsDriver("v1.30.2", ""), "", "fault; confirmed cgroup-driver-mismatch"},
		{"asking turned off", runtimeTellsDriver("v1.32.1", "--feature-gates=KubeletCgroupDriverFromCRI=false"), "", "fault; confirmed cgroup-driver-mismatch"},
		{"file corrected, kubelet not restarted", with(nodetest.KubeadmWorker, func(n *nodetest.Node) {
			n.Edit(nodetest.KubeletConfig, n.Read(nodetest.KubeletConfig))
			n.Journal(nodetest.KubeletUnit, time.Second, nodetest.SandboxFailure)
		}), "", "fault; likely cgroup-driver-mismatch"},
	}, nearMisses: []scenario{
		{"only an unused Docker differs", with(nodetest.KubeadmWorker, func(n *nodetest.Node) { n.AddDocker() }), "", "healthy"},
		{"the runtime tells the kubelet", runtimeTellsDriver("v1.31.0", ""), "", "healthy"},
		{"a flag corrects the file", with(with(nodetest.KubeadmWorker, kubeletOnCgroupfs), func(n *nodetest.Node) {
			n.SetKubelet("v1.27.4", "--cgroup-driver systemd")
		}), "", "healthy"},
		{"file edited, and not read yet", with(nodetest.KubeadmWorker, func(n *nodetest.Node) {
			n.Edit(nodetest.KubeletConfig, strings.Replace(n.Read(nodetest.KubeletConfig), "systemd", "cgroupfs", 1))
		}), "", "healthy; warning cgroup-driver-mismatch"},
		{"tolerated on cgroup v1", with(with(nodetest.KubeadmWorker, containerdOnCgroupfs), func(n *nodetest.Node) { n.Remove("/sys/fs/cgroup") }), "",
			"healthy; warning cgroup-driver-mismatch"},
	}}
	all[flows.NodeNameLookupSlow] = coverage{fires: []scenario{
		{"silent DNS", nodetest.SlowLookup, "", "fault; confirmed node-name-lookup-slow; confirmed csinode-init-timeout from node-name-lookup-slow"},
	}, nearMisses: []scenario{
		{"silent DNS on a registered node", with(nodetest.KubeadmWorker, func(n *nodetest.Node) { n.DNS.Silence() }), "", "healthy; warning node-name-lookup-slow"},
		{"DNS says no at once", kubeletLogs(0), "", "unexplained"},
		{"hosts entry", with(kubeletLogs(0), func(n *nodetest.Node) { n.DNS.Silence(); n.Append("/etc/hosts", "192.0.2.10 ash.lan ash") }), "", "unexplained"},
		{"node-ip set", with(kubeletLogs(0), func(n *nodetest.Node) { n.DNS.Silence(); n.SetKubelet("v1.27.4", "--node-ip=192.0.2.10") }), "", "unexplained"},
		{"the API server rejects the Node", with(kubeletLogs(0, `"Unable to register node with API server" err="forbidden"`), func(n *nodetest.Node) { n.DNS.Silence() }), "",
			"unexplained; warning node-name-lookup-slow"},
	}}
	all[flows.CSINodeInitTimeout] = coverage{fires: []scenario{
		{"gave up", kubeletLogs(time.Second, nodetest.CSINodeRetry, nodetest.CSINodeGaveUp), "", "fault; confirmed csinode-init-timeout"},
		{"keeps retrying", kubeletLogs(time.Second, nodetest.CSINodeRetry, nodetest.CSINodeRetry, nodetest.CSINodeRetry, nodetest.CSINodeRetry), "",
			"fault; likely csinode-init-timeout"},
	}, nearMisses: []scenario{
		{"one retry", kubeletLogs(time.Second, nodetest.CSINodeRetry), "", "unexplained"},
		{"long ago", kubeletLogs(time.Hour, nodetest.CSINodeGaveUp), "", "unexplained"},
		{"registered since", kubeletLogs(time.Second, nodetest.CSINodeGaveUp, `"Successfully registered node" node="ash"`), "", "unexplained"},
	}}
}
