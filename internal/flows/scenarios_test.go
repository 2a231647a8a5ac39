package flows_test

import (
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

// scenario is a node, what the operator pastes, and the summary of its report.
type scenario struct {
	name   string
	build  builder
	pasted string
	want   string
}

// coverage is where a cause fires, and where it nearly does.
type coverage struct {
	fires, nearMisses []scenario
	// onlyWarns is set for a cause that is never more than a warning.
	onlyWarns bool
}

const (
	snapshotName = "c-7xq2m-rl-4hd8k_2024-03-09T02-00-00Z"
	noDialer     = "Failed to set up SSH tunneling for host [203.0.113.7]: Can't retrieve Docker Info: can not build dialer to [c-7xq2m:m-11aa]"
	unknownCA    = `Get "https://203.0.113.8:6443/version": x509: certificate signed by unknown authority`
	proxyFailure = "proxy error from 127.0.0.1:9345 while dialing 10.42.7.3:9443, code 503: 503 Service Unavailable"
)

func restoreFailure(name string) string {
	return "restore failed: stat /backup/" + name + ": no such file or directory"
}

func withSnapshot(file, content string) builder {
	return with(nodetest.RKE1AllRoles, func(n *nodetest.Node) { n.Write(nodetest.RKESnapshots+"/"+file, content) })
}

func zipped(content string) string { return nodetest.Zip("/backup/"+snapshotName, content) }

func stopped(unit string) func(*nodetest.Node) { return func(n *nodetest.Node) { n.Stop(unit) } }

func apiDown(n *nodetest.Node) { n.API.Stop() }

func etcdStopped(n *nodetest.Node) { n.Docker.StopContainer("etcd") }

func etcdWiped(n *nodetest.Node) { n.Etcd.Wipe() }

func justBooted(n *nodetest.Node) { n.SetUptime(40 * time.Second) }

func unregistered(n *nodetest.Node) { n.API.Delete(nodetest.NodePath, nodetest.LeasePath) }

func kubeletOnCgroupfs(n *nodetest.Node) {
	n.Replace(nodetest.KubeletConfig, "cgroupDriver: systemd", "cgroupDriver: cgroupfs")
}

func containerdOnCgroupfs(n *nodetest.Node) {
	n.Replace(nodetest.ContainerdConfig, "SystemdCgroup = true", "SystemdCgroup = false")
	n.Boot(nodetest.ContainerdUnit)
}

func runtimeTellsDriver(version, flags string) builder {
	return with(nodetest.KubeadmWorker, func(n *nodetest.Node) {
		kubeletOnCgroupfs(n)
		n.CRI.Set(func(s *nodetest.CRIState) { s.TellsDriver = true })
		n.SetKubelet(version, flags)
	})
}

func kubeletLogs(ago time.Duration, lines ...string) builder {
	return with(nodetest.KubeadmWorker, func(n *nodetest.Node) {
		unregistered(n)
		for _, line := range lines {
			n.Journal(nodetest.KubeletUnit, ago, line)
		}
	})
}

func scenarios() map[flows.CauseID]coverage {
	all := make(map[flows.CauseID]coverage)
	for _, add := range []func(map[flows.CauseID]coverage){
		reachScenarios, hostNetworkScenarios, firewallScenarios, imageScenarios, kubeletScenarios, joinScenarios, etcdScenarios, webhookScenarios,
		trustScenarios, admissionScenarios, resourceScenarios, leftoverScenarios, agentScenarios, startScenarios, kernelScenarios, criScenarios, memberScenarios,
		supervisorScenarios, rke1Scenarios,
	} {
		add(all)
	}
	return all
}
