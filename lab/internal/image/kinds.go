// Package image builds and caches a healthy snapshot for each kind of node.
package image

import "k8s-wizard/lab/internal/vm"

// KubernetesVersion is the last minor release with dockershim, which RKE1 nodes of its time use.
const KubernetesVersion = "1.23.6"

// Layer is a running machine, saved after guest/<Name>/setup ran on its parent.
// Changing a layer's files rebuilds it and its descendants, and nothing else.
type Layer struct {
	Name     string
	parent   *Layer
	standIns []standIn
	// like names another layer whose guest directory this one uses for its own.
	like string
	// options add to the parent's. New kernel arguments reboot the machine before setup.
	options vm.Options
	// release is a Kubernetes version, and etcd a directory under etcd/, whose programs replace those in /opt/lab/bin.
	release, etcd string
}

// Kubernetes is the version that the layer's programs have.
func (l *Layer) Kubernetes() string {
	switch {
	case l.release != "":
		return l.release
	case l.parent != nil:
		return l.parent.Kubernetes()
	default:
		return KubernetesVersion
	}
}

// standIn is a program in the standins directory. The guest gets it as <name>-<arch>, beside setup.
type standIn struct{ name, arch string }

var (
	base = &Layer{Name: "base"}

	kubeadmImages  = &Layer{Name: "kubeadm-images", parent: base}
	kubeadmCluster = &Layer{Name: "kubeadm-cluster", parent: kubeadmImages}

	kubeadm134Images = &Layer{Name: "kubeadm-1.34-images", parent: base, release: "1.34.3", etcd: "3.6"}

	rke1Images = &Layer{Name: "rke1-images", parent: base, standIns: []standIn{{"confd", "amd64"}, {"confd", "arm"}}}
	rke1Common = &Layer{Name: "rke1-common", parent: rke1Images}

	rke2Images = &Layer{Name: "rke2-images", parent: base}
)

// The kinds of node that scenarios start from.
var (
	Bare       = &Layer{Name: "bare", parent: base}
	Kubeadm    = &Layer{Name: "kubeadm", parent: kubeadmCluster, standIns: []standIn{{"webhook", "amd64"}, {"tunnel", "amd64"}}}
	RKE1       = &Layer{Name: "rke1", parent: rke1Common}
	RKE1Worker = &Layer{Name: "rke1-worker", parent: rke1Common}
	RKE2       = &Layer{Name: "rke2", parent: rke2Images, standIns: []standIn{{"rke2", "amd64"}}}

	// Etcd35 has no Kubernetes. A scenario founds its cluster, of one member or three.
	Etcd35 = &Layer{Name: "etcd-3.5", parent: base, etcd: "3.5"}

	KubeadmCgroupV1 = &Layer{Name: "kubeadm-cgroup-v1", parent: kubeadmCluster, options: vm.Options{KernelArgs: "systemd.unified_cgroup_hierarchy=0"}}

	Kubeadm134 = &Layer{Name: "kubeadm-1.34", parent: kubeadm134Images, options: vm.Options{LANHost: 10}}
	// Webhook134 has kube-proxy, so its API server reaches the webhook at the Service's address.
	Webhook134 = &Layer{Name: "kubeadm-1.34-webhook", parent: &Layer{Name: "kube-proxy", parent: Kubeadm134}, like: Kubeadm.Name, standIns: Kubeadm.standIns}
	// Unjoined134 is ready for "kubeadm join". A scenario on it takes Kubeadm134 as its peer.
	Unjoined134 = &Layer{Name: "kubeadm-1.34-worker", parent: kubeadm134Images, options: vm.Options{LANHost: 11}}
)
