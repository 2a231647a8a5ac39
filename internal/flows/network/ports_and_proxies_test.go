package network_test

import (
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
)

const (
	proxyDropIn = "/etc/systemd/system/kubelet.service.d/30-proxy.conf"
	portTaken   = `"Failed to listen and serve" err="listen tcp 0.0.0.0:10250: bind: address already in use"`
	proxyDown   = `Get "https://192.0.2.10:6443/api/v1/nodes/ash": proxyconnect tcp: dial tcp 203.0.113.9:3128: connect: connection refused`
)

func kubeletCrashing(n *nodetest.Node) {
	n.Start(nodetest.KubeletUnit, 3*time.Second)
	n.SetUnit(nodetest.KubeletUnit, func(u *nodetest.Unit) { u.Restarts = 12 })
}

// leftoverKubelet is a kubeadm kubelet that still runs on what is now a k3s agent.
func leftoverKubelet(n *nodetest.Node) {
	n.Install(nodetest.KubeletUnit, "ExecStart=/usr/bin/kubelet")
	n.Boot(nodetest.KubeletUnit)
	n.HoldPort(n.Unit(nodetest.KubeletUnit).PID, "/system.slice/kubelet.service", "0.0.0.0:10250")
	n.Journal("k3s-agent.service", 5*time.Second, portTaken)
}

func stranger(address string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.HoldPort(n.Spawn(1, time.Hour, "socat"), "/user.slice/user-0.slice/session-4.scope", address)
	}
}

func proxyRefuses(n *nodetest.Node) { n.Journal(nodetest.KubeletUnit, 5*time.Second, proxyDown) }

func proxiedAPIServer(exempt string) flowtest.Builder {
	return flowtest.With(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
		n.Append(flowtest.APIManifest,
			"    - --service-cluster-ip-range=10.96.0.0/12\n    env:\n    - name: https_proxy\n      value: http://proxy.test:3128\n"+
				"    - name: no_proxy\n      value: "+exempt+" # from the installer")
	})
}

func webhookProxied(n *nodetest.Node) {
	n.PodLog("kube-system/kube-apiserver-ash", "kube-apiserver", 9*time.Second,
		`failed calling webhook "a.test": Post "https://hook.shop.svc:443/check": Forbidden`)
}

var _ = suite.Add(func(all flowtest.Scenarios) {
	crashing := flowtest.With(nodetest.KubeadmWorker, kubeletCrashing)
	all[ids.PortInUse] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"a leftover kubelet", flowtest.With(nodetest.K3sAgent, leftoverKubelet), "", "fault; confirmed port-in-use"},
		{
			"a stranger, and no word in the log",
			flowtest.With(crashing, stranger("0.0.0.0:10250")), "", "fault; likely port-in-use",
		},
		{"a web server on the API's port", flowtest.With(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			flowtest.APIPodDown(n)
			stranger("192.0.2.10:6443")(n)
			n.PodLog("kube-system/kube-apiserver-ash", "kube-apiserver", time.Minute,
				"Error: failed to create listener: listen tcp 0.0.0.0:6443: bind: address already in use")
		}), "", "fault; confirmed port-in-use; confirmed control-plane-down from port-in-use; confirmed server-unreachable from control-plane-down"},
		{"a stranger on nginx-proxy's port", flowtest.With(nodetest.RKE1Worker, func(n *nodetest.Node) {
			n.API.Stop()
			stranger(n.API.Addr)(n)
		}), "", "fault; likely port-in-use; confirmed server-unreachable from port-in-use"},
	}, NearMisses: []flowtest.Scenario{
		{
			"a kubelet that works on another port",
			flowtest.With(nodetest.KubeadmWorker, stranger("0.0.0.0:10250")), "", "healthy",
		},
		{"a failing kubelet holds its own port", flowtest.With(crashing, func(n *nodetest.Node) {
			n.HoldPort(n.Unit(nodetest.KubeletUnit).PID, "/podruntime", "0.0.0.0:10250")
			n.Journal(nodetest.KubeletUnit, 20*time.Second, portTaken)
		}), "", "unexplained"},
		{"a listener on one other address", flowtest.With(crashing, stranger("192.0.2.77:10250")), "", "unexplained"},
		{"a balancer on loopback beside an API server that is down", flowtest.Changed(nodetest.KubeadmControlPlane,
			flowtest.APIPodDown, stranger("127.0.0.1:6443")), "",
			"fault; confirmed control-plane-down; confirmed server-unreachable from control-plane-down"},
	}}

	all[ids.HTTPProxyIntercepts] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{
			"the kubelet's proxy refuses", flowtest.With(flowtest.ProxiedKubelet("NO_PROXY=localhost"), proxyRefuses),
			"", "fault; confirmed http-proxy-intercepts",
		},
		{"the kubelet is silent and the server answers", flowtest.With(flowtest.ProxiedKubelet(""),
			func(n *nodetest.Node) { n.API.RenewLease(time.Hour) }), "",
			"fault; likely http-proxy-intercepts"},
		{
			"the API server's webhook calls", flowtest.With(proxiedAPIServer("localhost,10.96.0.1"), webhookProxied),
			"", "fault; confirmed http-proxy-intercepts",
		},
		{"RKE1's API server", flowtest.With(nodetest.RKE1AllRoles, func(n *nodetest.Node) {
			n.Docker.Change("kube-apiserver", func(c *nodetest.Container) {
				c.Env = []string{"HTTPS_PROXY=proxy.test:3128"}
			})
			n.Docker.Log("kube-apiserver", time.Second,
				`Get "https://192.0.2.10:10250/pods": proxyconnect tcp: i/o timeout`)
		}), "", "fault; confirmed http-proxy-intercepts"},
		{"a joining RKE2 server", flowtest.With(nodetest.RKE2Server, func(n *nodetest.Node) {
			n.DropIn("rke2-server.service", "proxy.conf",
				"Environment=HTTPS_PROXY=http://proxy.test:3128 RKE2_URL=https://203.0.113.5:9345")
			n.Journal("rke2-server.service", time.Second, `Get "https://203.0.113.5:9345/cacerts": Service Unavailable`)
		}), "", "fault; confirmed http-proxy-intercepts"},
	}, NearMisses: []flowtest.Scenario{
		{
			"exempt by its domain",
			flowtest.With(flowtest.ProxiedKubelet("no_proxy=.cluster.test"), proxyRefuses), "", "healthy",
		},
		{"exempt by ranges", proxiedAPIServer(".svc,10.0.0.0/8,192.0.2.0/24"), "", "healthy"},
		{"the proxy passes it on", flowtest.ProxiedKubelet(""), "", "healthy; warning http-proxy-intercepts"},
		{
			"only plain HTTP is proxied",
			flowtest.With(flowtest.ProxiedKubelet("HTTPS_PROXY= HTTP_PROXY=http://proxy.test"), proxyRefuses),
			"", "healthy",
		},
		{"written, and not yet in force", flowtest.With(nodetest.KubeadmWorker, func(n *nodetest.Node) {
			n.NameAPI("api.cluster.test")
			n.ShowEnvironment(nodetest.KubeletUnit)
			n.Boot(nodetest.KubeletUnit)
			n.DropIn(nodetest.KubeletUnit, "30-proxy.conf", "Environment=HTTPS_PROXY=http://proxy.test")
		}), "", "healthy"},
	}}
})

func TestALeftoverUnitIsStoppedAndAStrangerIsNot(t *testing.T) {
	t.Parallel()
	n := flowtest.With(nodetest.K3sAgent, leftoverKubelet)(t)
	repairs := n.Repairs(nil)
	repairs.Fix(ids.PortInUse, "", "stop-leftover-unit")
	if unit := n.Unit(nodetest.KubeletUnit); unit.Enabled || unit.PID != 0 {
		t.Errorf("the leftover is %+v", unit)
	}
	repairs.Undo()
	if unit := n.Unit(nodetest.KubeletUnit); !unit.Enabled || unit.PID == 0 {
		t.Errorf("after the undo it is %+v", unit)
	}

	n = flowtest.With(nodetest.K3sAgent, leftoverKubelet)(t)
	n.Write(nodetest.KubeletConf, n.API.Kubeconfig(nodetest.KubeletUser))
	flowtest.WantNoFix(t, n, ids.PortInUse) // its cluster answers, so it is no leftover
	flowtest.ServesCertificate(-flowtest.Year, -flowtest.Day)(n)
	flowtest.WantNoFix(t, n, ids.PortInUse)
	flowtest.WantNoFix(t, flowtest.With(flowtest.With(nodetest.KubeadmWorker, kubeletCrashing),
		stranger("0.0.0.0:10250"))(t), ids.PortInUse)
}

func TestNoProxyIsExtendedWhereItIsSet(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		build      flowtest.Builder
		file, want string
	}{
		"in a drop-in": {
			flowtest.ProxiedKubelet("no_proxy=localhost"), proxyDropIn,
			flowtest.ProxyPassword + `@proxy.test:3128" no_proxy=localhost,api.cluster.test`,
		},
		"beside the proxy": {flowtest.ProxiedKubelet(""), proxyDropIn, "NO_PROXY=api.cluster.test"},
		"in an environment file, which outranks the drop-in": {flowtest.With(flowtest.ProxiedKubelet("NO_PROXY=unused"),
			func(n *nodetest.Node) {
				n.Write("/etc/default/kubelet", "NO_PROXY=\"a.test\"\n")
				n.Boot(nodetest.KubeletUnit)
			}), "/etc/default/kubelet", `NO_PROXY="a.test,api.cluster.test"`},
		"in a manifest": {
			proxiedAPIServer("localhost"), flowtest.APIManifest,
			"value: localhost,.svc,10.96.0.0/12,192.0.2.10 # from the installer",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flowtest.FixesFile(t, c.build(t), ids.HTTPProxyIntercepts, "extend-no-proxy", c.file, c.want)
		})
	}
}

func TestNoManifestIsEditedWhileItsBackupMayBeTheOneInForce(t *testing.T) {
	t.Parallel()
	n := proxiedAPIServer("localhost")(t)
	n.Write(flowtest.APIManifest+".bak", n.Read(flowtest.APIManifest))
	got := flowtest.Refusal(flowtest.FindingOf(t,
		n.Diagnose(diagnosis.NotSure, ""), ids.HTTPProxyIntercepts).Options[0].Err)
	if got != "refuse.second-manifest" {
		t.Errorf("got %q", got)
	}
}

func TestAProxyPasswordIsInNoFact(t *testing.T) {
	t.Parallel()
	saved := string(flowtest.Collect(t, flowtest.ProxiedKubelet("")(t).NewRun(t.Context()), ""))
	flowtest.WantToHold(t, saved, "proxy.test:3128")
	if strings.Contains(saved, flowtest.ProxyPassword) {
		t.Error("a fact holds the password")
	}
}

func TestABalancerWithNoLiveServerDoesNotPass(t *testing.T) {
	t.Parallel()
	n := nodetest.K3sAgent(t)
	flowtest.Balancer(n, flowtest.Refusing(n), flowtest.Refusing(n))
	report := n.Diagnose(diagnosis.NotSure, "")
	flowtest.WantSummary(t, report, "fault; confirmed server-unreachable")
	if result := flowtest.CheckOf(t, report, "proxy-upstreams"); result.Status != diagnosis.Failed {
		t.Errorf("the check is %s", result.Status)
	}
}
