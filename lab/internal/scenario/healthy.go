package scenario

import (
	"slices"
	"strings"

	"k8s-wizard/lab/internal/image"
)

var (
	healthyKubeadm    = healthyNode{image.Kubeadm, "kubeadm", "containerd", []string{"control-plane", "etcd"}}
	healthyKubeadm134 = healthyNode{image.Kubeadm134, "kubeadm", "containerd", []string{"control-plane", "etcd"}}
	healthyCgroupV1   = healthyNode{image.KubeadmCgroupV1, "kubeadm", "containerd", []string{"control-plane", "etcd"}}
	healthyRKE1       = healthyNode{image.RKE1, "rke1", "docker", []string{"control-plane", "etcd", "worker"}}
	healthyRKE1Worker = healthyNode{image.RKE1Worker, "rke1", "docker", []string{"worker"}}
	healthyRKE2       = healthyNode{image.RKE2, "rke2", "containerd", []string{"control-plane", "etcd", "worker"}}
)

func (n healthyNode) running() Scenario {
	return Scenario{
		Name:     "healthy-" + n.kind.Name,
		Summary:  "nothing is reported and nothing changes, even just after a kubelet restart",
		Node:     n.kind,
		stage:    awaitHealth,
		exercise: n.staysQuiet,
	}
}

func (n healthyNode) rebooted() Scenario {
	return Scenario{
		Name:     "rebooted-" + n.kind.Name,
		Summary:  "nothing is reported just after a reboot, and the logs of every boot blame nothing",
		Node:     n.kind,
		stage:    awaitHealth,
		exercise: n.staysQuietOverReboot,
	}
}

func awaitHealth(r *run) {
	r.check("the kubelet renews its lease", "lease_renewed")
	r.await("the node is Ready", "node_is True")
}

// healthyNode is what the wizard must recognise. Its roles are in alphabetical order.
type healthyNode struct {
	kind                  *image.Layer
	distribution, runtime string
	roles                 []string
}

func (n healthyNode) staysQuiet(r *run) {
	n.diagnose(r)
	r.record("before")
	r.do("restart the kubelet", "restart_kubelet")
	n.diagnose(r)
}

func (n healthyNode) staysQuietOverReboot(r *run) {
	r.do("restart the kubelet", "restart_kubelet")
	r.reboot()
	r.check("the kubelet renews its lease", "lease_renewed")
	r.independently(n.diagnose, func(r *run) { explainOwnLogs(r, n.kind.Name) })
}

func (n healthyNode) diagnose(r *run) {
	version := "v" + n.kind.Kubernetes()
	before := r.observe("files; units; containers")
	rep := decode[report](r, []string{"diagnose"}, exitOK)
	r.expect("there is no finding and no warning", len(rep.Findings)+len(rep.Warnings) == 0)
	r.expect("the node is "+n.distribution+" "+version+" on "+n.runtime,
		rep.Node.Distribution == n.distribution && rep.Node.Runtime == n.runtime && strings.HasPrefix(rep.Node.Kubernetes, version))
	r.expect("its roles are "+strings.Join(n.roles, ", "), slices.Equal(slices.Sorted(slices.Values(rep.Node.Roles)), n.roles))
	r.unchanged("the diagnosis changed nothing", before)
}
