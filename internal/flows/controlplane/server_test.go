package controlplane_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
)

var _ = suite.Add(func(all flowtest.Scenarios) {
	all[ids.ServerUnreachable] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"refused", flowtest.With(nodetest.KubeadmWorker, flowtest.APIDown), "", "fault; confirmed server-unreachable"},
		{
			"unhealthy", flowtest.With(nodetest.RKE2Agent, healthz(http.StatusInternalServerError)),
			"", "fault; confirmed server-unreachable",
		},
	}, NearMisses: []flowtest.Scenario{
		{
			"anonymous requests are refused",
			flowtest.With(nodetest.K3sAgent, healthz(http.StatusUnauthorized)), "", "healthy",
		},
		{
			"just booted", flowtest.With(flowtest.With(nodetest.KubeadmWorker, flowtest.APIDown), flowtest.JustBooted),
			"", "unexplained; possible server-unreachable",
		},
	}}
	all[ids.CAMismatch] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"another cluster's CA", flowtest.With(nodetest.KubeadmWorker, func(n *nodetest.Node) {
			n.Write(nodetest.KubeletConf, n.API.ForeignKubeconfig())
		}), "",
			"fault; confirmed ca-mismatch"},
		{
			"seen by Rancher on another host", nodetest.RKE1AllRoles,
			flowtest.UnknownCA, "other-host; likely ca-mismatch elsewhere 203.0.113.8",
		},
	}, NearMisses: []flowtest.Scenario{
		{
			"a registry's certificate", nodetest.KubeadmWorker,
			`Get "https://registry.test/v2/": x509: certificate signed by unknown authority`, "incomplete",
		},
	}}
})

func healthz(status int) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.API.Handle(http.MethodGet, "/healthz", func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "[-]etcd failed: reason withheld", status)
		})
	}
}

func forgetsServer(n *nodetest.Node) { n.Replace("/etc/hosts", flowtest.ServerName, "gone.test") }

func dialsByName(n *nodetest.Node) {
	n.Replace(nodetest.KubeletConf, "https://"+n.Loopback, "https://"+flowtest.ServerName)
}

func serverInHosts(n *nodetest.Node) { n.Append("/etc/hosts", n.Loopback+" "+flowtest.ServerName) }

var _ = suite.Add(func(all flowtest.Scenarios) {
	named := flowtest.Changed(nodetest.KubeadmWorker, dialsByName, serverInHosts,
		flowtest.ServesCertificate(-flowtest.Day, flowtest.Year, flowtest.ServerName))
	all[ids.CertSANMissing] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{
			"a name it does not list", flowtest.Changed(nodetest.KubeadmWorker, dialsByName, serverInHosts),
			"", "fault; confirmed cert-san-missing",
		},
	}, NearMisses: []flowtest.Scenario{{"a name it lists", named, "", "healthy"}}}
	all[ids.DNSFailure] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"no such name", flowtest.With(nodetest.KubeadmWorker, dialsByName), "", "fault; confirmed dns-failure"},
		{
			"no such name, and the proxy is not asked",
			flowtest.With(flowtest.ProxiedKubelet("NO_PROXY=.test"), forgetsServer), "", "fault; confirmed dns-failure",
		},
	}, NearMisses: []flowtest.Scenario{
		{"only the hosts file knows it", named, "", "healthy"},
		{
			"only the kubelet's proxy knows it", flowtest.With(flowtest.ProxiedKubelet(""), forgetsServer),
			"", "incomplete; warning http-proxy-intercepts",
		},
	}}

	foreign := all[ids.CAMismatch]
	foreign.Fires = append(foreign.Fires,
		flowtest.Scenario{"foreign and expired", flowtest.Changed(nodetest.KubeadmWorker,
			flowtest.ServesCertificate(-flowtest.Year, -time.Minute), func(n *nodetest.Node) {
				n.Write(nodetest.KubeletConf, n.API.ForeignKubeconfig())
			}), "", "fault; confirmed ca-mismatch"},
		flowtest.Scenario{"another cluster's token", flowtest.WaitingRKE2("9345", func(*nodetest.Node) string {
			return "K10" + strings.Repeat("ab", 32) + "::server:" + flowtest.StalePassword
		}), "",
			"fault; confirmed ca-mismatch"})
	all[ids.CAMismatch] = foreign

	unreachable := all[ids.ServerUnreachable]
	unreachable.Fires = append(unreachable.Fires,
		flowtest.Scenario{"RKE2 pointed at the API's port", flowtest.WaitingRKE2("",
			flowtest.GoodToken), "", "fault; confirmed server-unreachable"},
		flowtest.Scenario{"no route", flowtest.With(nodetest.KubeadmWorker, func(n *nodetest.Node) {
			n.Replace(nodetest.KubeletConf, n.Loopback, "203.0.113.9")
		}), "",
			"fault; confirmed server-unreachable"})
	unreachable.NearMisses = append(unreachable.NearMisses,
		flowtest.Scenario{"the server that it first joined is gone", flowtest.With(nodetest.RKE2Agent,
			func(n *nodetest.Node) {
				n.Write(flowtest.RKE2Config, "server: https://"+n.Loopback+":9345\ntoken: "+flowtest.StalePassword+"\n")
			}), "", "healthy"})
	all[ids.ServerUnreachable] = unreachable
})

// unhealthyOnce fails the first /healthz, and hands the others to then.
func unhealthyOnce(then http.HandlerFunc) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		var asked atomic.Bool
		n.API.Handle(http.MethodGet, "/healthz", func(w http.ResponseWriter, r *http.Request) {
			if asked.Swap(true) {
				then(w, r)
				return
			}
			http.Error(w, "[-]etcd failed: reason withheld", http.StatusInternalServerError)
		})
	}
}

func TestAnAilmentThatPassesIsNoFault(t *testing.T) {
	t.Parallel()
	well := func(http.ResponseWriter, *http.Request) {}
	for name, build := range map[string]flowtest.Builder{
		"a worker's API server":        flowtest.With(nodetest.KubeadmWorker, unhealthyOnce(well)),
		"a control plane's API server": flowtest.With(nodetest.KubeadmControlPlane, unhealthyOnce(well)),
		"an election in etcd": flowtest.With(nodetest.KubeadmControlPlane,
			func(n *nodetest.Node) { n.Etcd.Elect() }),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := flowtest.Summary(build(t).Diagnose(diagnosis.NotSure, "")); got != "healthy" {
				t.Errorf("got %s, want healthy", got)
			}
		})
	}
}

func TestAnAilmentStandsIfTheServerThenSaysNothing(t *testing.T) {
	t.Parallel()
	n := flowtest.With(nodetest.KubeadmWorker, unhealthyOnce(func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
	}))(t)
	n.Timeout = flowtest.Patience
	report := n.Diagnose(ids.Join, "")
	if got := flowtest.Summary(report); got != "fault; confirmed server-unreachable" {
		t.Fatalf("got %s", got)
	}
	if got, want := report.Findings[0].Evidence[0].Quote, "GET /healthz: 500 [-]etcd"; got != want {
		t.Errorf("the evidence quotes %q, want %q", got, want)
	}
}
