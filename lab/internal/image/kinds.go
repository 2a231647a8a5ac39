package image

import "k8s-wizard/lab/internal/vm"

// The two releases. The old one is the last with dockershim, which RKE1 nodes of its time use.
const (
	OldKubernetes     = "1.23.6"
	CurrentKubernetes = "1.34.3"
)

// Each runtime's directory is a volume.
const (
	containerdRoot = "/var/lib/containerd"
	dockerRoot     = "/var/lib/docker"
)

var (
	base       = &Layer{Name: "base", standIns: []standIn{{"runc", "amd64"}}, volumes: []string{containerdRoot, dockerRoot}}
	nativeBase = &Layer{Name: "native", parent: base}

	oldAddons = addons(&Layer{Name: "kubeadm-images", parent: nativeBase, release: OldKubernetes})
	newAddons = addons(&Layer{
		Name: "kubeadm-1.34-images", dir: "kubeadm-images", parent: nativeBase, release: CurrentKubernetes, etcd: "3.6", volumes: []string{containerdRoot},
	})

	rke1Images = &Layer{Name: "rke1-images", parent: nativeBase, release: OldKubernetes, standIns: []standIn{{"confd", "amd64"}, {"confd", "arm"}}}
	supervised = &Layer{Name: "supervised", parent: nativeBase, standIns: []standIn{{"supervisor", "amd64"}}}
	etcdHost   = &Layer{Name: "etcd-host", parent: nativeBase, etcd: "3.5"}

	workers = []Host{{"k8s-worker-01", 16}, {"k8s-worker-02", 17}}
)

func addons(images *Layer) *Layer {
	return &Layer{
		Name: images.Name + "-addons", dir: "addons", parent: images,
		tools: []programs{coreDNS}, standIns: []standIn{{"webhook", "amd64"}, {"tunnel", "amd64"}},
	}
}

// The native kinds. A scenario runs on the first host unless it names another.
var (
	Kubeadm    = &Layer{Name: "kubeadm", parent: oldAddons, hosts: append([]Host{{"k8s-master-01", 15}}, workers...)}
	Kubeadm134 = &Layer{Name: "kubeadm-1.34", dir: "kubeadm", parent: newAddons, hosts: append([]Host{{"k8s-cp-01", 15}}, workers...)}
	KubeadmHA  = &Layer{Name: "kubeadm-ha", parent: newAddons, hosts: []Host{{"k8s-cp-01", 15}, {"k8s-cp-02", 16}, {"k8s-cp-03", 17}}}
	// Unjoined is ready for "kubeadm join". A scenario on it takes Kubeadm134 as its peer.
	Unjoined = &Layer{Name: "unjoined", parent: newAddons, hosts: []Host{{"k8s-worker-03", 18}}}

	RKE1 = &Layer{Name: "rke1", LaidOver: true, parent: rke1Images, hosts: []Host{{"rke-node-01", 15}, {"rke-worker-02", 16}}}
	RKE2 = &Layer{
		Name: "rke2", LaidOver: true, parent: supervised, release: OldKubernetes,
		hosts: []Host{{"rke2-server-01", 15}}, volumes: []string{"/var/lib/rancher/rke2/agent/containerd"},
	}
	K3s = &Layer{
		Name: "k3s", LaidOver: true, parent: supervised, release: CurrentKubernetes, tools: []programs{kine},
		hosts: []Host{{"k3s-server-01", 15}}, volumes: []string{"/var/lib/rancher/k3s/agent/containerd"},
	}

	// Etcd has no Kubernetes. A scenario founds its cluster, of one member or three.
	Etcd = &Layer{Name: "etcd-3.5", parent: etcdHost, hosts: []Host{{"etcd-01", 15}, {"etcd-02", 16}, {"etcd-03", 17}}, volumes: []string{"/mnt/etcd-disk"}}
	Bare = &Layer{Name: "bare", parent: nativeBase, hosts: []Host{{"docker-host-01", 15}}}
)

// The kinds of virtual machine, for faults that need a kernel of their own.
var (
	vmBase          = &Layer{Name: "vm-base", dir: "base", emulated: true}
	vmKubeadmImages = &Layer{Name: "vm-kubeadm-images", dir: "kubeadm-images", parent: vmBase}

	VMKubeadm  = &Layer{Name: "vm-kubeadm", parent: vmKubeadmImages, options: vm.Options{LANHost: 10}}
	VMCgroupV1 = &Layer{Name: "vm-kubeadm-cgroup-v1", parent: VMKubeadm, options: vm.Options{KernelArgs: "systemd.unified_cgroup_hierarchy=0"}}
	// VMWorker is ready for "kubeadm join". A scenario on it takes VMKubeadm as its peer.
	VMWorker = &Layer{Name: "vm-worker", parent: vmKubeadmImages, options: vm.Options{LANHost: 11}}
	VMEtcd   = &Layer{Name: "vm-etcd", parent: &Layer{Name: "vm-etcd-host", dir: "etcd-host", parent: vmBase, etcd: "3.5"}}
)
