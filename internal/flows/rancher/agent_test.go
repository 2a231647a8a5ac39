package rancher_test

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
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

var _ = suite.Add(func(all flowtest.Scenarios) {
	const likely, confirmed = "fault; likely rancher-agent-disconnected", "fault; confirmed rancher-agent-disconnected"
	c := all[ids.RancherAgentDisconnected]
	c.Fires = append(c.Fires, []flowtest.Scenario{
		{
			"the system agent is stopped",
			flowtest.Changed(nodetest.RKE2Agent, withSystemAgent, flowtest.Stopped(systemAgent)), "", confirmed,
		},
		{
			"the node agent is stopped",
			flowtest.With(nodetest.RKE1Worker, flowtest.AgentContainer("calm_wren", "exited")), "", confirmed,
		},
		{
			"its upgrade is refused",
			flowtest.With(nodetest.RKE1Worker,
				flowtest.AgentContainer("calm_wren", "", badHandshake, badHandshake, badHandshake)), "", likely,
		},
		{
			"the cluster agent cannot resolve Rancher",
			flowtest.With(nodetest.K3sAgent, clusterAgentUnresolved), "", likely,
		},
		{
			"it is in its next attempt",
			flowtest.With(nodetest.K3sAgent, clusterAgentRestarted(2*time.Second)), "", likely,
		},
	}...)
	c.NearMisses = append(c.NearMisses, []flowtest.Scenario{
		{"the system agent runs", flowtest.With(nodetest.RKE2Agent, withSystemAgent), "", "healthy"},
		{
			"it has connected since",
			flowtest.With(nodetest.RKE1Worker, flowtest.AgentContainer("calm_wren", "",
				badHandshake, badHandshake, badHandshake, "Starting plan monitor")), "", "healthy",
		},
		{
			"its next attempt has lasted",
			flowtest.With(nodetest.K3sAgent, clusterAgentRestarted(time.Minute)), "", "healthy",
		},
		{
			"one failure", flowtest.With(nodetest.RKE1Worker, flowtest.AgentContainer("calm_wren", "", badHandshake)),
			"", "healthy",
		},
		{"an earlier run and share-mnt have exited", flowtest.Changed(nodetest.RKE1Worker,
			flowtest.AgentContainer("calm_wren", ""), flowtest.AgentContainer("old_heron",
				"exited"), flowtest.AgentContainer("share-mnt", "exited")), "", "healthy"},
		{"a pod has taken over", flowtest.Changed(nodetest.RKE1Worker,
			flowtest.AgentContainer("calm_wren", "exited"), func(n *nodetest.Node) {
				n.Docker.AddPod("cattle-system/cattle-node-agent-x1")
			}), "", "healthy"},
	}...)
	all[ids.RancherAgentDisconnected] = c
})

func TestAStoppedAgentIsStarted(t *testing.T) {
	t.Parallel()
	for _, build := range []flowtest.Builder{
		flowtest.Changed(nodetest.RKE2Agent, withSystemAgent, flowtest.Stopped(systemAgent)),
		flowtest.With(nodetest.RKE1Worker, flowtest.AgentContainer("calm_wren", "exited")),
	} {
		n := build(t)
		repairs := n.Repairs(nil)
		repairs.Fix(ids.RancherAgentDisconnected, "", "start-agent")
		flowtest.WantSummary(t, n.Diagnose(diagnosis.NotSure, ""), "healthy")
		repairs.Undo()
		flowtest.FindingOf(t, n.Diagnose(diagnosis.NotSure, ""), ids.RancherAgentDisconnected)
	}
}

func TestNoAgentIsStartedOverEmptyEtcdData(t *testing.T) {
	t.Parallel()
	for _, build := range []flowtest.Builder{
		flowtest.Changed(nodetest.RKE2Server, withSystemAgent, flowtest.Stopped(systemAgent)),
		flowtest.With(nodetest.RKE1AllRoles, flowtest.AgentContainer("calm_wren", "exited")),
	} {
		n := build(t)
		if got := flowtest.Obstacle(t, n, nil, ids.RancherAgentDisconnected, "start-agent"); got != "" {
			t.Errorf("with its data: %s", got)
		}
		flowtest.EtcdWiped(n)
		if got := flowtest.Obstacle(t, n, nil, ids.RancherAgentDisconnected,
			"start-agent"); got != "refuse.etcd-empty" {
			t.Errorf("without its data: %q", got)
		}
	}
}

func TestTheClusterAgentIsToldOfHostAliases(t *testing.T) {
	t.Parallel()
	guide := flowtest.FindingOf(t, flowtest.With(nodetest.K3sAgent, clusterAgentUnresolved)(t).
		Diagnose(diagnosis.NotSure, ""), ids.RancherAgentDisconnected).Guide
	if guide[1].Text.ID != "guide.agent-pod-dns" {
		t.Errorf("the guide is %+v", guide)
	}
}

func TestTheClusterAgentGetsOnlyAProvenAddress(t *testing.T) {
	t.Parallel()
	n := flowtest.Changed(nodetest.K3sServer, clusterAgentUnresolved)(t)
	_, port, _ := net.SplitHostPort(n.Rancher().Addr)
	aliases := make(chan string, 2)
	n.AddClusterAgent("https://rancher.test:"+port, func(now []corev1.HostAlias) {
		n.Remove("/var/log/pods")
		aliases <- fmt.Sprint(now)
	})
	answers := map[string]string{ids.AnswerServerAddress: n.Loopback}
	if got := flowtest.Obstacle(t, n, answers, ids.RancherAgentDisconnected,
		"alias-rancher"); got != "refuse.server-unproven" {
		t.Errorf("with a certificate for another name: %q", got)
	}
	flowtest.ServesCertificate(-flowtest.Day, flowtest.Year, "rancher.test", n.Loopback)(n)
	repairs := n.Repairs(answers)
	repairs.Fix(ids.RancherAgentDisconnected, "", "alias-rancher")
	if got, want := <-aliases, "[{"+n.Loopback+" [rancher.test]}]"; got != want {
		t.Errorf("the aliases are %s, want %s", got, want)
	}
	if repairs.Undo(); <-aliases != "[]" {
		t.Error("the undo left an alias")
	}
}

var _ = suite.Add(func(all flowtest.Scenarios) {
	rancherLogged := func(ago time.Duration) flowtest.Builder {
		return flowtest.With(nodetest.RancherServer, func(n *nodetest.Node) {
			for range 5 {
				n.Docker.Log("rancher", ago, "[ERROR] "+flowtest.NoDialer)
			}
		})
	}
	all[ids.RancherAgentDisconnected] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{
			"pasted", nodetest.RKE1AllRoles, flowtest.NoDialer,
			"other-host; likely rancher-agent-disconnected elsewhere 203.0.113.7",
		},
		{
			"in Rancher's log", rancherLogged(time.Minute), "",
			"other-host; likely rancher-agent-disconnected elsewhere 203.0.113.7",
		},
	}, NearMisses: []flowtest.Scenario{
		{
			"pasted on that very host", nodetest.RKE1AllRoles,
			strings.Replace(flowtest.NoDialer, "203.0.113.7", nodetest.Address, 1),
			"unexplained; possible rancher-agent-disconnected",
		},
		{
			"in Rancher's log, hours ago", rancherLogged(3 * time.Hour),
			"", "no-kubernetes; warning rancher-agent-disconnected",
		},
	}}
})

var _ = suite.AddStages(map[string]flowtest.Stage{
	"alias-rancher": {Build: flowtest.Changed(nodetest.K3sServer, clusterAgentUnresolved, func(n *nodetest.Node) {
		_, port, _ := net.SplitHostPort(n.Rancher().Addr)
		n.AddClusterAgent("https://rancher.test:"+port, func([]corev1.HostAlias) {})
		flowtest.ServesCertificate(-flowtest.Day, flowtest.Year, "rancher.test", n.Loopback)(n)
	}), Answers: flowtest.OwnAddress},
})
