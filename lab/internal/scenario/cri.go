package scenario

import "k8s-wizard/lab/internal/image"

// etcd's pod outlives these faults, so restarting its runtime needs the node's name.
var confirmNode = []string{"--confirm", master123}

var criDisabled = Scenario{
	Name:    "cri-disabled",
	Summary: "containerd's configuration disables its CRI plugin",
	Node:    image.Kubeadm,
	Fixes:   []string{"enable-cri"},
	stage: func(r *run) {
		r.do("disable the plugin", `sed -i 's/^disabled_plugins = .*/disabled_plugins = ["io.containerd.grpc.v1.cri"]/' `+containerdConfig+"; systemctl restart containerd")
		awaitExit(r, "unknown service runtime.v1")
	},
	exercise: func(r *run) {
		in, broken := incident{symptom: "kubelet", cause: "cri-unavailable", state: withoutKubelet}, r.observe("files")
		in.diagnose(r)
		in.apply(r, confirmNode...)
		r.check("containerd has loaded the plugin", `ctr plugins list | grep -E ' cri .* ok'`)
		in.settle(r)
		in.undo(r, "the files are byte for byte the broken ones", broken, confirmNode...)
	},
}

var cniRemoved = Scenario{
	Name:    "cni-not-ready",
	Summary: "the CNI configuration is gone",
	Node:    image.Kubeadm,
	tags:    []Tag{Slow},
	stage: func(r *run) {
		r.do("remove it", "rm /etc/cni/net.d/10-flannel.conflist")
		r.await("the Node is not Ready", "node_not_ready_over NetworkPluginNotReady")
		r.check("no new pod starts", "! new_pod_works")
		r.await("the kubelet is past the time that an add-on may take to start", "kubelet_settled")
	},
	exercise: func(r *run) {
		incident{symptom: "kubelet", cause: "cni-not-ready", state: "files; units"}.diagnose(r)
	},
}

var runtimeFrozen = Scenario{
	Name:    "pleg-unhealthy",
	Summary: "containerd is frozen, so the kubelet cannot list its containers",
	Node:    image.Kubeadm,
	Fixes:   []string{"restart-runtime"},
	tags:    []Tag{Slow},
	stage: func(r *run) {
		r.do("freeze containerd", "systemctl kill --kill-whom=main --signal=STOP containerd")
		r.check("the Node is not Ready over PLEG", "await 300 node_not_ready_over 'pleg was last seen active'")
	},
	exercise: func(r *run) {
		in := incident{symptom: "kubelet", cause: "pleg-unhealthy", state: "files; units"}
		in.diagnose(r)
		in.apply(r, confirmNode...)
		r.check("containerd answers", "ctr version")
		in.settle(r)
	},
}
