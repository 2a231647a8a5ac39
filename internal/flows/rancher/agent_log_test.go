package rancher_test

import (
	"net"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
)

// clusterAgentSaid has the agent's pod running, and log that line three times.
func clusterAgentSaid(ago time.Duration, line string) func(*nodetest.Node) {
	const pod = "cattle-system/cattle-cluster-agent-5d-x1"
	return func(n *nodetest.Node) {
		n.CRI.Set(func(s *nodetest.CRIState) { s.Pods = append(s.Pods, pod) })
		for range 3 {
			n.PodLog(pod, "cluster-register", ago, line)
		}
	}
}

func tunnelFailed(reason string) string {
	return `level=error msg="Failed to connect to proxy. Empty dialer response" error="` + reason + `"`
}

func TestOnlyAFailureToReachRancherDisconnectsAnAgent(t *testing.T) {
	t.Parallel()
	const (
		likely     = "fault; likely rancher-agent-disconnected"
		connecting = `level=info msg="Connecting to proxy" url="wss://rancher.test/v3/connect"`
		noCharts   = `level=error msg="error syncing 'rancher-charts': Get \"https://git.charts.test/index.yaml\": dial tcp: lookup git.charts.test on 10.43.0.10:53: no such host"`
		noOwnAPI   = `Failed to watch *v1.Pod: Get "https://10.43.0.1:443/api/v1/pods?limit=500": dial tcp 10.43.0.1:443: connect: connection refused`
		noPlan     = `Failed to watch *v1.Secret: Get "https://rancher.test/api/v1/namespaces/fleet-default/secrets?limit=500": dial tcp 203.0.113.4:443: i/o timeout`
		planOutput = `level=info msg="[4c1d_0:stderr]: The connection to the server 127.0.0.1:6443 was refused - did you specify the right host or port?"`
	)
	unresolved := tunnelFailed("dial tcp: lookup rancher.test on 10.43.0.10:53: no such host")
	timedOut := tunnelFailed("dial tcp 203.0.113.4:443: i/o timeout")
	lately := func(line string) func(*nodetest.Node) { return clusterAgentSaid(5*time.Second, line) }
	systemAgentSaid := func(line string) flowtest.Builder {
		said := flowtest.UnitSaid(systemAgent, 5*time.Second, line)
		return flowtest.Changed(nodetest.RKE2Agent, withSystemAgent, said, said, said)
	}
	for _, s := range []flowtest.Scenario{
		{Name: "a chart repository", Build: flowtest.Changed(nodetest.K3sAgent, lately(noCharts)), Want: "healthy"},
		{Name: "its own cluster", Build: flowtest.Changed(nodetest.K3sAgent, lately(noOwnAPI)), Want: "healthy"},
		{Name: "Rancher's name", Build: flowtest.Changed(nodetest.K3sAgent, lately(unresolved)), Want: likely},
		{
			Name:  "Rancher's name, then a chart repository",
			Build: flowtest.Changed(nodetest.K3sAgent, lately(unresolved), lately(noCharts)), Want: likely,
		},
		{Name: "Rancher's address", Build: flowtest.Changed(nodetest.K3sAgent, lately(timedOut)), Want: likely},
		{
			Name:  "an attempt under way",
			Build: flowtest.Changed(nodetest.K3sAgent, clusterAgentSaid(15*time.Second, timedOut), lately(connecting)),
			Want:  likely,
		},
		{Name: "an attempt that has held", Want: "healthy",
			Build: flowtest.Changed(nodetest.K3sAgent, clusterAgentSaid(70*time.Second, timedOut),
				clusterAgentSaid(time.Minute, connecting))},
		{Name: "the system agent's plan", Build: systemAgentSaid(noPlan), Want: likely},
		{Name: "a command of that plan", Build: systemAgentSaid(planOutput), Want: "healthy"},
	} {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			flowtest.WantSummary(t, s.Build(t).Diagnose(diagnosis.NotSure, ""), s.Want)
		})
	}
}

func TestRancherGetsNoAliasWhenAnotherNameFails(t *testing.T) {
	t.Parallel()
	for name, offered := range map[string]bool{"rancher.test": true, "proxy.test": false} {
		n := flowtest.With(nodetest.K3sServer,
			clusterAgentSaid(5*time.Second, tunnelFailed("dial tcp: lookup "+name+": no such host")))(t)
		_, port, _ := net.SplitHostPort(n.Rancher().Addr)
		n.AddClusterAgent("https://rancher.test:"+port, func([]corev1.HostAlias) {})
		options := flowtest.FindingOf(t, n.Diagnose(diagnosis.NotSure, ""), ids.RancherAgentDisconnected).Options
		if len(options) > 0 != offered {
			t.Errorf("when %s does not resolve, it offers %+v", name, options)
		}
	}
}
