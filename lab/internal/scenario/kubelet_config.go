package scenario

import (
	"slices"

	"k8s-wizard/lab/internal/image"
)

const (
	kubeletConfig   = "/var/lib/kubelet/config.yaml"
	kubeletDefaults = "/etc/default/kubelet"
)

var removedFlag = Scenario{
	Name:    "removed-flag",
	Summary: "the kubelet is given a flag that it no longer has, and the operator suspects etcd",
	Node:    image.Kubeadm,
	Fixes:   []string{"remove-refused-settings"},
	stage: func(r *run) {
		r.do("add --allow-privileged", `echo 'KUBELET_EXTRA_ARGS="--allow-privileged=true --max-pods=90"' >`+kubeletDefaults)
		awaitExit(r, "unknown flag: --allow-privileged")
	},
	exercise: func(r *run) {
		in, broken := incident{symptom: "etcd", cause: "kubelet-config-invalid", state: withoutKubelet}, r.observe("files")
		in.diagnose(r)
		in.fix(r)
		r.check("only that flag is gone", `prints 'KUBELET_EXTRA_ARGS="--max-pods=90"' cat `+kubeletDefaults)
		in.settle(r)
		in.undo(r, "the files are byte for byte the broken ones", broken)
	},
}

var unknownGate = Scenario{
	Name:    "unknown-gate",
	Summary: "the configuration file names a feature gate that this kubelet does not know",
	Node:    image.Kubeadm,
	Fixes:   []string{"remove-refused-settings"},
	stage: func(r *run) {
		r.do("add the gate", `printf 'featureGates:\n  SupportPodPidsLimit: true\n  GracefulNodeShutdown: true\n' >>`+kubeletConfig)
		awaitExit(r, "unrecognized feature gate")
	},
	exercise: func(r *run) {
		in := incident{symptom: "kubelet", cause: "kubelet-config-invalid", state: withoutKubelet}
		rest := r.observe("grep -v SupportPodPidsLimit " + kubeletConfig)
		in.diagnose(r)
		in.fix(r)
		r.check("the gate is gone", "! grep SupportPodPidsLimit "+kubeletConfig)
		r.unchanged("the rest of the file is as it was", rest)
		in.settle(r)
	},
}

var resolvConfGone = Scenario{
	Name:    "resolv-conf-missing",
	Summary: "the kubelet is pointed at systemd-resolved's file on a host without it",
	Node:    image.Kubeadm,
	Fixes:   []string{"repoint-resolv-conf"},
	stage: func(r *run) {
		r.do("set resolvConf", "sed -i /^resolvConf:/d "+kubeletConfig+"; echo 'resolvConf: /run/systemd/resolve/resolv.conf' >>"+kubeletConfig+"; systemctl restart kubelet")
		r.do("add the static pod lb-nginx", "add_load_balancer")
		r.await("it gets no sandbox", "kubelet_logged 'sandbox.*resolv.conf: no such file'")
	},
	exercise: func(r *run) {
		in := incident{symptom: "kubelet", cause: "resolv-conf-missing", state: "files; units"}
		in.diagnose(r)
		in.fix(r)
		r.check("the kubelet is pointed at the host's file", "grep -x 'resolvConf: /etc/resolv.conf' "+kubeletConfig)
		r.await("lb-nginx runs", "pgrep --exact nginx")
		in.settle(r)
	},
}

var csiMigrationOff = Scenario{
	Name:    "csimigration-disabled",
	Summary: "the CSIMigration=false workaround is left on a node that resolves its name at once",
	Node:    image.Kubeadm,
	Fixes:   []string{"restore-csimigration"},
	stage: func(r *run) {
		r.do("turn the gate off", "echo 'KUBELET_EXTRA_ARGS=--max-pods=90 --feature-gates=CSIMigration=false' >"+kubeletDefaults+"; systemctl restart kubelet")
		r.check("the kubelet renews its lease", "lease_renewed")
		r.await("the cluster is well", "cluster_well")
	},
	exercise: func(r *run) {
		in, services := incident{symptom: "kubelet", cause: "csimigration-disabled", state: "files; units"}, r.observe("units")
		in.job = job{what: "the next kubelet is not given the gate", script: "! grep CSIMigration " + kubeletDefaults, atOnce: true}
		rep := decode[report](r, in.diagnoseArgs(), exitOK)
		r.expect("it is a warning", slices.ContainsFunc(rep.Warnings, func(f finding) bool { return f.Cause == in.cause }))
		in.fix(r)
		r.check("only the gate is gone", "prints KUBELET_EXTRA_ARGS=--max-pods=90 cat "+kubeletDefaults)
		r.unchanged("nothing restarted", services)
		in.settle(r)
		r.check("the kubelet starts without it", "systemctl restart kubelet; lease_renewed; ! kubelet_has_flag CSIMigration")
	},
}
