package nodetest

import (
	"debug/elf"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/node"
)

// Each incident is a broken node that recovers when, and only when, its fault is really fixed.

// DriverDropIn is the file that breaks CgroupMismatch, on its second line.
const DriverDropIn = "/etc/systemd/system/kubelet.service.d/20-driver.conf"

// Lines that the incidents log.
const (
	SandboxFailure = `"CreatePodSandbox for pod failed" err="runc create ` +
		`failed: expected cgroupsPath to be of format ` +
		`\"slice:prefix:name\" for systemd cgroups, got \"/kubepods/pod1\" instead" pod="shop/cart-1"`
	CSINodeRetry = `Failed to initialize CSINode: error updating CSINode annotation: nodes "` +
		Hostname + `" not found`
	CSINodeGaveUp = `Failed to initialize CSINode after retrying: timed out waiting for the condition`
	ConfdFailure  = `/usr/bin/nginx-proxy: line 4: /usr/bin/confd: cannot execute binary file: Exec format error`
)

// CgroupMismatch is a kubeadm worker whose kubelet a drop-in sets to cgroupfs,
// against containerd's systemd. An unused Docker beside them is on cgroupfs too.
func CgroupMismatch(t testing.TB) *Node {
	t.Helper()
	n := KubeadmWorker(t)
	n.AddDocker()
	n.DropIn(KubeletUnit, "20-driver.conf", `Environment="KUBELET_EXTRA_ARGS=--cgroup-driver=cgroupfs"`)
	n.OnStart(KubeletUnit, func() {
		n.CRI.Set(func(s *CRIState) {
			s.Pods = nil
			if strings.Contains(n.Read(DriverDropIn), "cgroupfs") != s.SystemdCgroup {
				s.Pods = []string{"shop/cart-1"}
			}
		})
	})
	n.Boot(KubeletUnit)
	n.Journal(KubeletUnit, 5*time.Second, SandboxFailure)
	return n
}

// SlowLookup is an RKE1 worker whose kubelet keeps giving up on its Node, because DNS is silent.
func SlowLookup(t testing.TB) *Node {
	t.Helper()
	n := RKE1Worker(t)
	n.DNS.Silence()
	n.OnStart("kubelet", func() {
		if strings.Contains(n.Read("/etc/hosts"), Address+" "+Hostname) {
			n.API.Register()
			return
		}
		n.API.Delete(NodePath, LeasePath)
		n.Docker.Change("kubelet", func(c *Container) { c.Restarts = 9 })
		n.Docker.Log("kubelet", 20*time.Second, CSINodeRetry)
		n.Docker.Log("kubelet", 10*time.Second, CSINodeGaveUp)
	})
	n.Docker.StartContainer("kubelet")
	return n
}

// WrongConfd is an arm64 RKE1 worker whose nginx-proxy holds a 32-bit confd, and so proxies nothing.
func WrongConfd(t testing.TB) *Node {
	t.Helper()
	n := RKE1Worker(t)
	n.Host.Machine = "aarch64"
	n.Docker.Change("nginx-proxy", func(c *Container) {
		c.Files[Confd], c.Files[NginxConfig] = ELF(elf.ELFCLASS32,
			elf.EM_ARM), "events {}\nhttp { server { listen 80; } }\n"
	})
	n.OnStart("nginx-proxy", func() {
		n.Docker.Log("nginx-proxy", 0, ConfdFailure)
		if strings.Contains(n.Docker.File("nginx-proxy", NginxConfig), "server "+n.Loopback+":6443;") {
			n.API.Start()
		} else {
			n.API.Stop()
		}
	})
	n.Docker.StartContainer("nginx-proxy")
	return n
}

// MovedDataRoot is an RKE1 node with every role, whose Docker was pointed at an empty /data/docker.
func MovedDataRoot(t testing.TB) *Node {
	t.Helper()
	n := RKE1AllRoles(t)
	n.OnStart(node.DockerUnit, func() {
		if n.Docker.with("etcd", func(*Container) {}) {
			n.Etcd.Start()
			n.API.Start()
		} else {
			n.Etcd.Stop()
			n.API.Stop()
		}
	})
	n.Docker.Reconfigure("{\n  \"log-driver\": \"json-file\",\n  \"data-root\": \"/data/docker\"\n}\n")
	return n
}

// LostEtcdContainer is an RKE1 node with every role, whose etcd container was removed. Its data is intact.
func LostEtcdContainer(t testing.TB) *Node {
	t.Helper()
	n := RKE1AllRoles(t)
	n.HoldDefaultEtcdPort()
	n.Docker.Remove("etcd")
	n.Etcd.Stop()
	n.API.Stop()
	return n
}
