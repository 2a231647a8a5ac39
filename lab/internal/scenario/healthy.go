package scenario

import (
	"slices"
	"strings"

	"k8s-wizard/lab/internal/image"
)

// healthyNode is what the wizard must recognise. Its roles are in alphabetical order.
type healthyNode struct {
	name                  string
	kind                  *image.Layer
	on                    string
	distribution, runtime string
	roles                 []string
}

func healthyNodes() (scenarios []Scenario) {
	stacked, everyRole, worker := []string{"control-plane", "etcd"}, []string{"control-plane", "etcd", "worker"}, []string{"worker"}
	for _, n := range []healthyNode{
		{"kubeadm", image.Kubeadm, "", "kubeadm", "containerd", stacked},
		{"kubeadm-worker", image.Kubeadm, "k8s-worker-02", "kubeadm", "containerd", worker},
		{"kubeadm-1.34", image.Kubeadm134, "", "kubeadm", "containerd", stacked},
		{"kubeadm-ha", image.KubeadmHA, "", "kubeadm", "containerd", stacked},
		{"rke1", image.RKE1, "", "rke1", "docker", everyRole},
		{"rke1-worker", image.RKE1, rkeWorker, "rke1", "docker", worker},
		{"rke2", image.RKE2, "", "rke2", "containerd", everyRole},
		{"k3s", image.K3s, "", "k3s", "containerd", []string{"control-plane", "worker"}},
		{"kubeadm-cgroup-v2", image.VMKubeadm, "", "kubeadm", "containerd", stacked},
		{"kubeadm-cgroup-v1", image.VMCgroupV1, "", "kubeadm", "containerd", stacked},
	} {
		scenarios = append(scenarios, n.running(), n.rebooted())
	}
	return scenarios
}

func (n healthyNode) running() Scenario {
	s := Scenario{
		Name:     "healthy-" + n.name,
		Summary:  "nothing is reported and nothing changes, even just after a kubelet restart",
		Node:     n.kind,
		On:       n.on,
		stage:    awaitHealth,
		exercise: n.staysQuiet,
	}
	if n.kind == image.Kubeadm134 {
		s.tags = []Tag{Smoke}
	}
	return s
}

func (n healthyNode) rebooted() Scenario {
	return Scenario{
		Name:     "rebooted-" + n.name,
		Summary:  "nothing is reported just after a reboot, and the logs of every boot blame nothing",
		Node:     n.kind,
		On:       n.on,
		exercise: n.staysQuietOverReboot,
	}
}

func awaitHealth(r *run) {
	r.await(newPod.what, newPod.script)
	r.await("the pod is gone, and the rest are ready", "eval 'cluster_well && job_pods_gone'")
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
	r.independently(n.diagnose, func(r *run) { explainOwnLogs(r, n.name) })
	r.await(newPod.what, newPod.script)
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
