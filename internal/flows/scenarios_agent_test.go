package flows_test

import (
	"fmt"
	"net"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

const (
	systemAgent  = "rancher-system-agent.service"
	badHandshake = `level=error msg="Remotedialer proxy error" error="websocket: bad handshake"`
)

func withSystemAgent(n *nodetest.Node) {
	n.Write("/etc/rancher/agent/config.yaml", "remoteEnabled: true\n")
	n.Install(systemAgent, "ExecStart=/usr/local/bin/rancher-system-agent sentinel")
	n.Boot(systemAgent)
}

func agentContainer(name, status string, lines ...string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.Docker.Add(nodetest.Container{Name: name, Image: "rancher/rancher-agent:v2.6.9", Status: status, Args: []string{"run.sh", "--server", "https://rancher.test", "--worker"}})
		for _, line := range lines {
			n.Docker.Log(name, 10*time.Second, line)
		}
	}
}

func clusterAgentUnresolved(n *nodetest.Node) {
	n.PodLog("cattle-system/cattle-cluster-agent-5d-x1", "cluster-register", 3*time.Minute,
		"ERROR: https://rancher.test/ping is not accessible (Could not resolve host: rancher.test)")
}

// clusterAgentRestarted has it run again after that failure, for that long.
func clusterAgentRestarted(upFor time.Duration) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		clusterAgentUnresolved(n)
		n.CRI.Set(func(s *nodetest.CRIState) { s.Pods = append(s.Pods, "cattle-system/cattle-cluster-agent-5d-x1") })
		n.Edit("/var/log/pods/cattle-system_cattle-cluster-agent-5d-x1_0a1b/cluster-register/4.log",
			time.Now().Add(-upFor).Format(time.RFC3339Nano)+" stdout F INFO: Using resolv.conf\n")
	}
}

// agentScenarios adds the live ones to those that a pasted error gives.
func agentScenarios(all map[flows.CauseID]coverage) {
	const likely, confirmed = "fault; likely rancher-agent-disconnected", "fault; confirmed rancher-agent-disconnected"
	c := all[flows.RancherAgentDisconnected]
	c.fires = append(c.fires, []scenario{
		{"the system agent is stopped", changed(nodetest.RKE2Agent, withSystemAgent, stopped(systemAgent)), "", confirmed},
		{"the node agent is stopped", with(nodetest.RKE1Worker, agentContainer("calm_wren", "exited")), "", confirmed},
		{"its upgrade is refused", with(nodetest.RKE1Worker, agentContainer("calm_wren", "", badHandshake, badHandshake, badHandshake)), "", likely},
		{"the cluster agent cannot resolve Rancher", with(nodetest.K3sAgent, clusterAgentUnresolved), "", likely},
		{"it is in its next attempt", with(nodetest.K3sAgent, clusterAgentRestarted(2*time.Second)), "", likely},
	}...)
	c.nearMisses = append(c.nearMisses, []scenario{
		{"the system agent runs", with(nodetest.RKE2Agent, withSystemAgent), "", "healthy"},
		{"it has connected since", with(nodetest.RKE1Worker, agentContainer("calm_wren", "", badHandshake, badHandshake, badHandshake, "Starting plan monitor")), "", "healthy"},
		{"its next attempt has lasted", with(nodetest.K3sAgent, clusterAgentRestarted(time.Minute)), "", "healthy"},
		{"one failure", with(nodetest.RKE1Worker, agentContainer("calm_wren", "", badHandshake)), "", "healthy"},
		{"an earlier run and share-mnt have exited", changed(nodetest.RKE1Worker,
			agentContainer("calm_wren", ""), agentContainer("old_heron", "exited"), agentContainer("share-mnt", "exited")), "", "healthy"},
		{"a pod has taken over", changed(nodetest.RKE1Worker, agentContainer("calm_wren", "exited"), func(n *nodetest.Node) {
			n.Docker.AddPod("cattle-system/cattle-node-agent-x1")
		}), "", "healthy"},
	}...)
	all[flows.RancherAgentDisconnected] = c
}

func TestAStoppedAgentIsStarted(t *testing.T) {
	t.Parallel()
	for _, build := range []builder{
		changed(nodetest.RKE2Agent, withSystemAgent, stopped(systemAgent)),
		with(nodetest.RKE1Worker, agentContainer("calm_wren", "exited")),
	} {
		n := build(t)
		repairs := n.Repairs(nil)
		repairs.Fix(flows.RancherAgentDisconnected, "", "start-agent")
		wantSummary(t, n.Diagnose(flows.NotSure, ""), "healthy")
		repairs.Undo()
		finding(t, n.Diagnose(flows.NotSure, ""), flows.RancherAgentDisconnected)
	}
}

func TestNoAgentIsStartedOverEmptyEtcdData(t *testing.T) {
	t.Parallel()
	for _, build := range []builder{
		changed(nodetest.RKE2Server, withSystemAgent, stopped(systemAgent)),
		with(nodetest.RKE1AllRoles, agentContainer("calm_wren", "exited")),
	} {
		n := build(t)
		if got := obstacle(t, n, nil, flows.RancherAgentDisconnected, "start-agent"); got != "" {
			t.Errorf("with its data: %s", got)
		}
		etcdWiped(n)
		if got := obstacle(t, n, nil, flows.RancherAgentDisconnected, "start-agent"); got != "refuse.etcd-empty" {
			t.Errorf("without its data: %q", got)
		}
	}
}

func TestTheClusterAgentIsToldOfHostAliases(t *testing.T) {
	t.Parallel()
	guide := finding(t, with(nodetest.K3sAgent, clusterAgentUnresolved)(t).Diagnose(flows.NotSure, ""), flows.RancherAgentDisconnected).Guide
	if guide[1].Text.ID != "guide.agent-pod-dns" {
		t.Errorf("the guide is %+v", guide)
	}
}

func TestTheClusterAgentGetsOnlyAProvenAddress(t *testing.T) {
	t.Parallel()
	n := changed(nodetest.K3sServer, clusterAgentUnresolved)(t)
	_, port, _ := net.SplitHostPort(n.Rancher().Addr)
	aliases := make(chan string, 2)
	n.AddClusterAgent("https://rancher.test:"+port, func(now []corev1.HostAlias) {
		n.Remove("/var/log/pods")
		aliases <- fmt.Sprint(now)
	})
	answers := map[string]string{flows.AnswerServerAddress: n.Loopback}
	if got := obstacle(t, n, answers, flows.RancherAgentDisconnected, "alias-rancher"); got != "refuse.server-unproven" {
		t.Errorf("with a certificate for another name: %q", got)
	}
	servesCertificate(-day, year, "rancher.test", n.Loopback)(n)
	repairs := n.Repairs(answers)
	repairs.Fix(flows.RancherAgentDisconnected, "", "alias-rancher")
	if got, want := <-aliases, "[{"+n.Loopback+" [rancher.test]}]"; got != want {
		t.Errorf("the aliases are %s, want %s", got, want)
	}
	if repairs.Undo(); <-aliases != "[]" {
		t.Error("the undo left an alias")
	}
}
