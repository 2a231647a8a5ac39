package nodetest

import (
	"crypto/tls"
	"debug/elf"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// An RKE1 node's files. NginxConfig and Confd lie inside nginx-proxy.
const (
	RKEKubeconfig    = rkeCerts + "kubecfg-kube-node.yaml"
	RKESnapshots     = "/opt/rke/etcd-snapshots"
	ClusterStatePath = "/api/v1/namespaces/kube-system/configmaps/full-cluster-state"
	NginxConfig      = "/etc/nginx/nginx.conf"
	Confd            = "/usr/bin/confd"

	rkeCerts  = "/etc/kubernetes/ssl/"
	hyperkube = "rancher/hyperkube:v1.23.7-rancher1"
	rkeTools  = "rancher/rke-tools:v0.1.80"
)

// AddRKE creates a container with RKE's label.
func (d *Docker) AddRKE(c Container) {
	c.Labels = map[string]string{"io.rancher.rke.container.name": c.Name}
	d.Add(c)
}

func rke1(t testing.TB) *Node {
	t.Helper()
	n := New(t)
	n.startAPI()
	n.Write(RKEKubeconfig, n.API.Kubeconfig(KubeletUser))
	d := n.AddDocker()
	args := []string{
		"kubelet", "--hostname-override=" + Hostname, "--kubeconfig=" + RKEKubeconfig, "--fail-swap-on=false",
	}
	d.AddRKE(Container{
		Name: "kubelet", Image: hyperkube, Args: slices.Concat([]string{"/opt/rke-tools/entrypoint.sh"}, args),
		Mounts: map[string]string{"/etc/kubernetes": "/etc/kubernetes"},
	})
	// The entrypoint appends Docker's driver at each start.
	launch := func(c *Container) {
		n.Kill(c.pid)
		c.pid = n.Spawn(1, settled, append(slices.Clone(c.Args[1:]), "--cgroup-driver="+d.cgroupDriver)...)
	}
	d.Change("kubelet", launch)
	n.OnStart("kubelet", func() { d.Change("kubelet", launch) })
	d.AddRKE(Container{Name: "kube-proxy", Image: hyperkube})
	d.AddRKE(Container{Name: "service-sidekick", Image: rkeTools, Status: "created"})
	d.AddPod("kube-system/canal-x1")
	return n
}

// RKE1Worker runs Kubernetes v1.23 on Docker. Stopping API stands for a dead
// nginx-proxy: the control plane behind it, at Loopback, goes on answering.
func RKE1Worker(t testing.TB) *Node {
	t.Helper()
	n := rke1(t)
	n.serve(n.listenFixed(n.Loopback+":6443"), n.API.tls, http.HandlerFunc(n.API.answer))
	n.Docker.AddRKE(Container{
		Name: "nginx-proxy", Image: rkeTools, Args: []string{"nginx-proxy"}, Env: []string{"CP_HOSTS=" + n.Loopback},
		Files: map[string]string{
			Confd:       ELF(elf.ELFCLASS64, elf.EM_X86_64),
			NginxConfig: "stream { upstream kube_apiserver { server " + n.Loopback + ":6443; } }\n",
		},
	})
	return n
}

// RKE1AllRoles is etcd, control plane and worker in one. Its etcd wants a client certificate.
func RKE1AllRoles(t testing.TB) *Node {
	t.Helper()
	n := rke1(t)
	state := fmt.Sprintf(`{"currentState":{"certificatesBundle":{"kube-admin":{"config":%q}}}}`,
		n.API.Kubeconfig(AdminUser))
	n.API.Put(ClusterStatePath, &corev1.ConfigMap{Data: map[string]string{"full-cluster-state": state}})
	n.Write(rkeCerts+"kube-apiserver-key.pem", n.issue("kube-apiserver", n.API.ca).keyPEM())
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		n.Docker.AddRKE(Container{Name: name, Image: hyperkube})
	}
	n.RunAPIServer()

	member, pair := n.issue("etcd", n.API.ca), rkeCerts+"kube-etcd-"+strings.ReplaceAll(Address, ".", "-")
	n.Write(rkeCerts+"kube-ca.pem", n.API.ca.certPEM())
	n.Write(pair+".pem", member.certPEM())
	n.Write(pair+"-key.pem", member.keyPEM())
	n.startEtcd(n.listenTCP(), n.serverTLS(n.API.ca, tls.RequireAndVerifyClientCert), "/var/lib/etcd")
	n.Docker.AddRKE(Container{
		Name: "etcd", Image: "rancher/mirrored-coreos-etcd:v3.5.3",
		Args: []string{
			"/usr/local/bin/etcd", "--data-dir=/var/lib/rancher/etcd/", "--listen-client-urls=https://" + n.Etcd.Addr,
			"--trusted-ca-file=" + rkeCerts + "kube-ca.pem",
			"--cert-file=" + pair + ".pem", "--key-file=" + pair + "-key.pem",
		},
		Mounts: map[string]string{"/var/lib/rancher/etcd/": "/var/lib/etcd", "/etc/kubernetes": "/etc/kubernetes"},
	})
	n.OnStart("etcd", n.Etcd.Start)
	return n
}

// AddSnapshot packs a database as RKE does, and returns the file's path.
func (n *Node) AddSnapshot(name, content string) string {
	file := RKESnapshots + "/" + name + ".zip"
	n.Write(file, Zip("/backup/"+name, content))
	return file
}

// RancherServer is a machine with no Kubernetes and a Rancher container called "rancher".
func RancherServer(t testing.TB) *Node {
	t.Helper()
	n := New(t)
	n.AddDocker().Add(Container{Name: "rancher", Image: "rancher/rancher:v2.6.9"})
	return n
}
