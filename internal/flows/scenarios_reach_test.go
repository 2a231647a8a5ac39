package flows_test

import (
	"fmt"
	"strings"
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

const (
	parkedManifest = "/etc/kubernetes/kube-apiserver.yaml.bak"
	proxyDropIn    = "/etc/systemd/system/kubelet.service.d/30-proxy.conf"
	balancerFile   = "/var/lib/rancher/k3s/agent/etc/k3s-agent-load-balancer.json"
	proxyPassword  = "wq7planted3x"
	portTaken      = `"Failed to listen and serve" err="listen tcp 0.0.0.0:10250: bind: address already in use"`
	proxyDown      = `Get "https://192.0.2.10:6443/api/v1/nodes/ash": proxyconnect tcp: dial tcp 203.0.113.9:3128: connect: connection refused`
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

// proxiedKubelet names the server, because Go never proxies a loopback address.
func proxiedKubelet(variables string) builder {
	return with(nodetest.KubeadmWorker, func(n *nodetest.Node) {
		n.NameAPI("api.cluster.test")
		n.ShowEnvironment(nodetest.KubeletUnit)
		n.DropIn(nodetest.KubeletUnit, "30-proxy.conf", `Environment="HTTPS_PROXY=http://ops:`+proxyPassword+`@proxy.test:3128" `+variables)
		n.Boot(nodetest.KubeletUnit)
	})
}

func proxyRefuses(n *nodetest.Node) { n.Journal(nodetest.KubeletUnit, 5*time.Second, proxyDown) }

func proxiedAPIServer(exempt string) builder {
	return with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
		n.Append(apiManifest, "    - --service-cluster-ip-range=10.96.0.0/12\n    env:\n    - name: https_proxy\n      value: http://proxy.test:3128\n"+
			"    - name: no_proxy\n      value: "+exempt+" # from the installer")
	})
}

func webhookProxied(n *nodetest.Node) {
	n.PodLog("kube-system/kube-apiserver-ash", "kube-apiserver", 9*time.Second, `failed calling webhook "a.test": Post "https://hook.shop.svc:443/check": Forbidden`)
}

func apiPodDown(n *nodetest.Node) {
	n.API.Stop()
	n.CRI.Set(func(s *nodetest.CRIState) {
		s.Pods = []string{"kube-system/etcd-ash", "kube-system/kube-scheduler-ash"}
	})
}

func manifestParked(n *nodetest.Node) {
	n.AddStaticPod("/etc/kubernetes/manifests", "kube-scheduler")
	n.Append(apiManifest, "    - --tls-private-key-file=/etc/kubernetes/pki/apiserver.key\n    - --enable-bootstrap-token-auth=true\n"+
		"    - --kubelet-client-key=/etc/kubernetes/pki/client.key\n    - --etcd-keyfile=/etc/kubernetes/pki/etcd.key\n    - --requestheader-username-headers=X-Remote-User\n"+
		"    - --service-account-key-file=/etc/kubernetes/pki/sa.pub\n    - --service-account-signing-key-file=/etc/kubernetes/pki/sa.key")
	n.Write(parkedManifest, n.Read(apiManifest))
	n.Remove(apiManifest)
	apiPodDown(n)
}

func apiContainerStopped(n *nodetest.Node) {
	n.Docker.StopContainer("kube-apiserver")
	n.API.Stop()
	n.OnStart("kube-apiserver", n.API.Start)
}

func keepalived(n *nodetest.Node) {
	n.Write("/etc/keepalived/keepalived.conf", "vrrp_instance api {\n  virtual_ipaddress {\n    "+n.Loopback+"/24 dev eth0\n  }\n}\n")
}

func refusing(n *nodetest.Node) string {
	server := n.Listen()
	server.Stop()
	return server.Addr
}

func staleNginx(n *nodetest.Node) {
	stale := "stream {\n  upstream kube_apiserver {\n    server " + refusing(n) + ";\n    # server " + n.Loopback + ":6443;\n  }\n}\n"
	n.Docker.Change("nginx-proxy", func(c *nodetest.Container) { c.Files[nodetest.NginxConfig] = stale })
	n.API.Stop()
	n.OnStart("nginx-proxy", func() {
		if n.Docker.File("nginx-proxy", nodetest.NginxConfig) != stale {
			n.API.Start()
		}
	})
}

func balancer(n *nodetest.Node, configured string, remembered ...string) {
	n.Write(balancerFile, fmt.Sprintf(`{"ServerURL":"https://%s","ServerAddresses":["%s"],"Listener":null}`, configured, strings.Join(remembered, `","`)))
	n.API.Stop()
}

func staleBalancer(n *nodetest.Node) {
	balancer(n, n.AnotherAPIServer().Addr, refusing(n))
	n.OnStart("k3s-agent.service", func() {
		if n.Read(balancerFile) == "" {
			n.API.Start()
		}
	})
}

func reachScenarios(all map[flows.CauseID]coverage) {
	crashing := with(nodetest.KubeadmWorker, kubeletCrashing)
	all[flows.PortInUse] = coverage{fires: []scenario{
		{"a leftover kubelet", with(nodetest.K3sAgent, leftoverKubelet), "", "fault; confirmed port-in-use"},
		{"a stranger, and no word in the log", with(crashing, stranger("0.0.0.0:10250")), "", "fault; likely port-in-use"},
		{"a web server on the API's port", with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			apiPodDown(n)
			stranger("192.0.2.10:6443")(n)
			n.PodLog("kube-system/kube-apiserver-ash", "kube-apiserver", time.Minute, "Error: failed to create listener: listen tcp 0.0.0.0:6443: bind: address already in use")
		}), "", "fault; confirmed port-in-use; confirmed control-plane-down from port-in-use; confirmed server-unreachable from control-plane-down"},
		{"a stranger on nginx-proxy's port", with(nodetest.RKE1Worker, func(n *nodetest.Node) {
			n.API.Stop()
			stranger(n.API.Addr)(n)
		}), "", "fault; likely port-in-use; confirmed server-unreachable from port-in-use"},
	}, nearMisses: []scenario{
		{"a kubelet that works on another port", with(nodetest.KubeadmWorker, stranger("0.0.0.0:10250")), "", "healthy"},
		{"a failing kubelet holds its own port", with(crashing, func(n *nodetest.Node) {
			n.HoldPort(n.Unit(nodetest.KubeletUnit).PID, "/podruntime", "0.0.0.0:10250")
			n.Journal(nodetest.KubeletUnit, 20*time.Second, portTaken)
		}), "", "unexplained"},
		{"a listener on one other address", with(crashing, stranger("192.0.2.77:10250")), "", "unexplained"},
		{"a balancer on loopback beside an API server that is down", changed(nodetest.KubeadmControlPlane, apiPodDown, stranger("127.0.0.1:6443")), "",
			"fault; confirmed control-plane-down; confirmed server-unreachable from control-plane-down"},
	}}

	all[flows.HTTPProxyIntercepts] = coverage{fires: []scenario{
		{"the kubelet's proxy refuses", with(proxiedKubelet("NO_PROXY=localhost"), proxyRefuses), "", "fault; confirmed http-proxy-intercepts"},
		{"the kubelet is silent and the server answers", with(proxiedKubelet(""), func(n *nodetest.Node) { n.API.RenewLease(time.Hour) }), "",
			"fault; likely http-proxy-intercepts"},
		{"the API server's webhook calls", with(proxiedAPIServer("localhost,10.96.0.1"), webhookProxied), "", "fault; confirmed http-proxy-intercepts"},
		{"RKE1's API server", with(nodetest.RKE1AllRoles, func(n *nodetest.Node) {
			n.Docker.Change("kube-apiserver", func(c *nodetest.Container) { c.Env = []string{"HTTPS_PROXY=proxy.test:3128"} })
			n.Docker.Log("kube-apiserver", time.Second, `Get "https://192.0.2.10:10250/pods": proxyconnect tcp: i/o timeout`)
		}), "", "fault; confirmed http-proxy-intercepts"},
		{"a joining RKE2 server", with(nodetest.RKE2Server, func(n *nodetest.Node) {
			n.DropIn("rke2-server.service", "proxy.conf", "Environment=HTTPS_PROXY=http://proxy.test:3128 RKE2_URL=https://203.0.113.5:9345")
			n.Journal("rke2-server.service", time.Second, `Get "https://203.0.113.5:9345/cacerts": Service Unavailable`)
		}), "", "fault; confirmed http-proxy-intercepts"},
	}, nearMisses: []scenario{
		{"exempt by its domain", with(proxiedKubelet("no_proxy=.cluster.test"), proxyRefuses), "", "healthy"},
		{"exempt by ranges", proxiedAPIServer(".svc,10.0.0.0/8,192.0.2.0/24"), "", "healthy"},
		{"the proxy passes it on", proxiedKubelet(""), "", "healthy; warning http-proxy-intercepts"},
		{"only plain HTTP is proxied", with(proxiedKubelet("HTTPS_PROXY= HTTP_PROXY=http://proxy.test"), proxyRefuses), "", "healthy"},
		{"written, and not yet in force", with(nodetest.KubeadmWorker, func(n *nodetest.Node) {
			n.NameAPI("api.cluster.test")
			n.ShowEnvironment(nodetest.KubeletUnit)
			n.Boot(nodetest.KubeletUnit)
			n.DropIn(nodetest.KubeletUnit, "30-proxy.conf", "Environment=HTTPS_PROXY=http://proxy.test")
		}), "", "healthy"},
	}}

	const down = "fault; confirmed control-plane-down; confirmed server-unreachable from control-plane-down"
	all[flows.ControlPlaneDown] = coverage{fires: []scenario{
		{"its manifest was moved", with(nodetest.KubeadmControlPlane, manifestParked), "", down},
		{"its pod does not run", with(nodetest.RKE2Server, apiPodDown), "", down},
		{"its container was stopped", with(nodetest.RKE1AllRoles, apiContainerStopped), "", down},
		{"between two crashes", with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			n.API.Stop()
			n.Journal(nodetest.KubeletUnit, 9*time.Second, `"Error syncing pod" err="back-off 40s restarting failed container=kube-apiserver pod=kube-apiserver-ash"`)
		}), "", down},
		{"inside k3s", with(nodetest.K3sServer, func(n *nodetest.Node) {
			n.API.Stop()
			n.Journal("k3s.service", 3*time.Second, `level=fatal msg="apiserver exited: unknown flag: --insecure-port"`)
		}), "", down},
		{"no node holds the virtual address", with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
			keepalived(n)
			n.Timeout = patience
			n.Replace(nodetest.KubeletConf, n.API.Addr, n.Blackhole())
		}), "", "fault; likely control-plane-down; confirmed server-unreachable from control-plane-down"},
	}, nearMisses: []scenario{
		{"just booted", with(with(nodetest.KubeadmControlPlane, apiPodDown), justBooted), "", "unexplained; possible control-plane-down; possible server-unreachable"},
		{"etcd is unwell", with(with(nodetest.KubeadmControlPlane, apiPodDown), func(n *nodetest.Node) { n.Etcd.Stop() }), "", "fault; confirmed server-unreachable"},
		{"the virtual address has an owner", with(with(nodetest.KubeadmControlPlane, keepalived), apiDown), "", "fault; confirmed server-unreachable"},
	}}

	all[flows.ProxyUpstreamWrong] = coverage{fires: []scenario{
		{"nginx-proxy has stale upstreams", with(nodetest.RKE1Worker, staleNginx), "", "fault; confirmed proxy-upstream-wrong; confirmed server-unreachable from proxy-upstream-wrong"},
		{"no control-plane host answers", with(with(nodetest.RKE1Worker, staleNginx), func(n *nodetest.Node) {
			n.Docker.Change("nginx-proxy", func(c *nodetest.Container) { c.Env = nil })
		}), "", "fault; likely proxy-upstream-wrong; confirmed server-unreachable from proxy-upstream-wrong"},
		{"an agent remembers servers that are gone", with(nodetest.K3sAgent, staleBalancer), "",
			"fault; likely proxy-upstream-wrong; confirmed server-unreachable from proxy-upstream-wrong"},
	}, nearMisses: []scenario{
		{"nginx-proxy's upstream answers", with(nodetest.RKE1Worker, apiDown), "", "fault; confirmed server-unreachable"},
		{"the configured server takes connections, and is no API server", with(nodetest.K3sAgent, func(n *nodetest.Node) {
			balancer(n, n.Listen().Addr, refusing(n))
		}), "", "fault; confirmed server-unreachable"},
		{"one remembered server answers", with(nodetest.K3sAgent, func(n *nodetest.Node) {
			balancer(n, n.Listen().Addr, refusing(n), n.Listen().Addr)
		}), "", "fault; confirmed server-unreachable"},
	}}
}
