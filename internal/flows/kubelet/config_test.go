package kubelet_test

import (
	"strings"
	"time"

	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/kubelet"
	"k8s-wizard/internal/nodetest"
)

const (
	extraArgsFile = "/etc/default/kubelet"
	absentResolv  = "/run/systemd/resolve/resolv.conf"
)

func unknownFlag(name string) string {
	return `"command failed" err="failed to parse kubelet flag: unknown flag: ` + name + `"`
}

var (
	upgradedWithOldFlags = flowtest.OnWorker(flowtest.KubeletIs("v1.27.4",
		"--container-runtime=remote "+flowtest.CRIEndpoint+" --network-plugin cni"),
		flowtest.ExitsOver(flowtest.KubeletUnit, nodetest.KubeadmFlags,
			"--container-runtime=", unknownFlag("--container-runtime")))
	k3sOldArgument = flowtest.Changed(nodetest.K3sAgent,
		flowtest.Writes(flowtest.K3sConfigFile, "kubelet-arg:\n  - max-pods=200\n  - container-runtime=remote\n"),
		flowtest.ExitsOver(flowtest.K3sAgentUnit, flowtest.K3sConfigFile, "container-runtime",
			"Error: failed to parse kubelet flag: unknown flag: --container-runtime"))
	resolvedIsGone = flowtest.OnWorker(flowtest.Configured("resolvConf: "+absentResolv),
		flowtest.Writes("/etc/resolv.conf", "nameserver 192.0.2.53\n"),
		flowtest.Writes("/etc/hosts", nodetest.Address+" "+nodetest.Hostname+"\n"),
		flowtest.KubeletSays(20*time.Second,
			`"Failed to generate sandbox config for pod" err="open `+absentResolv+`: no such file or directory"`))
	migrationOff = flowtest.OnWorker(flowtest.KubeletIs("v1.23.6", "--container-runtime=remote "+flowtest.CRIEndpoint),
		flowtest.Writes(extraArgsFile,
			"KUBELET_EXTRA_ARGS=--feature-gates=CSIMigration=false,GracefulNodeShutdown=true\n"))
)

// kubespray lays the kubelet out as that installer does, with its flags over several lines of one variable.
func kubespray(flag string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.Write("/etc/kubernetes/kubelet-config.yaml", n.Read(nodetest.KubeletConfig))
		n.Remove("/var/lib/kubelet")
		n.Write("/etc/kubernetes/kubelet.env",
			"KUBE_LOG_LEVEL=\"--v=2\"\nKUBELET_ARGS=\"--config=/etc/kubernetes/kubelet-config.yaml \\\n"+
				flag+" \\\n--kubeconfig="+nodetest.KubeletConf+" \\\n"+flowtest.CRIEndpoint+" \\\n  \"\n")
		n.Install(flowtest.KubeletUnit,
			"EnvironmentFile=-/etc/kubernetes/kubelet.env\nExecStart=/usr/bin/kubelet \\\n\t$KUBE_LOG_LEVEL \\\n\t$KUBELET_ARGS")
		n.Boot(flowtest.KubeletUnit)
	}
}

var _ = suite.Add(func(all flowtest.Scenarios) {
	const invalid, down = "fault; confirmed kubelet-config-invalid", "; confirmed runtime-down"
	all[ids.KubeletConfigInvalid] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"flags that an upgrade removed", upgradedWithOldFlags, "", invalid},
		{"a gate that only the log names", flowtest.GoneGate, "", invalid},
		{"kubelet-arg on k3s", k3sOldArgument, "", invalid + down},
		{
			"CSIMigration after an upgrade",
			flowtest.OnWorker(flowtest.KubeletIs("v1.25.3", flowtest.CRIEndpoint+" --feature-gates=CSIMigration=false"),
				flowtest.Stopped(flowtest.KubeletUnit)), "", "fault; likely kubelet-config-invalid",
		},
		{
			"a file that does not parse",
			flowtest.OnWorker(flowtest.Configured("maxPods: [1"), flowtest.Stopped(flowtest.KubeletUnit)),
			"", "fault; likely kubelet-config-invalid",
		},
		{"a nested drop-in without its kind", flowtest.OnWorker(flowtest.Writes("/etc/kubelet.d/site/10.conf",
			"maxPods: 50\n"), flowtest.KubeletIs("v1.30.1", "--config-dir /etc/kubelet.d"),
			flowtest.Stopped(flowtest.KubeletUnit)), "",
			"fault; likely kubelet-config-invalid"},
		{"a value that only the kubelet rejects", flowtest.OnWorker(flowtest.Stopped(flowtest.KubeletUnit),
			flowtest.KubeletSays(time.Second,
				`"command failed" err="failed to validate kubelet configuration, error: invalid port"`)), "",
			"fault; likely kubelet-config-invalid"},
		{
			"RKE1's extra_args",
			flowtest.Changed(nodetest.RKE1Worker, flowtest.RKEKubeletWith("--no-such=1"),
				flowtest.RKEKubeletLoops(unknownFlag("--no-such"))), "", invalid,
		},
	}, NearMisses: []flowtest.Scenario{
		{
			"the release before the removal",
			flowtest.OnWorker(flowtest.KubeletIs("v1.26.9", "--container-runtime=remote "+flowtest.CRIEndpoint)),
			"", "healthy",
		},
		{
			"not read yet", flowtest.OnWorker(flowtest.Writes(extraArgsFile,
				"KUBELET_EXTRA_ARGS=--network-plugin=cni\n")), "", "healthy; warning kubelet-config-invalid",
		},
		{
			"RKE2 keeps the logging flags",
			flowtest.Changed(nodetest.RKE2Agent, flowtest.Writes("/etc/rancher/rke2/config.yaml",
				"kubelet-arg: [alsologtostderr=true]\n")), "", "healthy",
		},
		{"a list that a later file replaces", flowtest.Changed(nodetest.K3sAgent,
			flowtest.Writes(flowtest.K3sConfigFile, "kubelet-arg: [network-plugin=cni]\n"),
			flowtest.Writes(flowtest.K3sConfigFile+".d/10.yaml", "kubelet-arg: [max-pods=9]\n")), "", "healthy"},
		{"it has since exited over something else", flowtest.OnWorker(flowtest.Stopped(flowtest.KubeletUnit),
			flowtest.KubeletSays(time.Minute, unknownFlag("--gone")),
			flowtest.KubeletSays(time.Second, `"command failed" err="something new"`)), "", "unexplained"},
		{"Kubespray's layout", flowtest.OnWorker(kubespray("--node-ip=192.0.2.10")), "", "healthy"},
	}}
	all[ids.KubeletConfigMissing] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"never joined", flowtest.OnWorker(flowtest.NotJoinedYet,
			flowtest.KubeletSays(time.Second,
				`"command failed" err="failed to load kubelet config file, error: open `+
					nodetest.KubeletConfig+`: no such file or directory"`)), "",
			"fault; confirmed kubelet-config-missing"},
		{
			"the kubeconfig removed",
			flowtest.OnWorker(flowtest.Removes(nodetest.KubeletConf), flowtest.Stopped(flowtest.KubeletUnit)),
			"", "fault; likely kubelet-config-missing",
		},
		{"the file that k3s is told to copy", flowtest.Changed(nodetest.K3sAgent,
			flowtest.Writes(flowtest.K3sConfigFile, "kubelet-arg: [config=/etc/kubelet.yaml]\n"),
			flowtest.Stopped(flowtest.K3sAgentUnit)), "",
			"fault" + down + "; likely kubelet-config-missing"},
	}, NearMisses: []flowtest.Scenario{
		{
			"removed under a running kubelet", flowtest.OnWorker(flowtest.Removes(nodetest.KubeletConfig)),
			"", "incomplete; warning kubelet-config-missing",
		},
		{"no optional environment file", flowtest.OnWorker(flowtest.Removes(nodetest.KubeadmFlags)), "", "healthy"},
	}}
	all[kubelet.ResolvConfMissing] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"systemd-resolved does not run", resolvedIsGone, "", "fault; confirmed resolv-conf-missing"},
		{"k3s's own option", flowtest.Changed(nodetest.K3sAgent,
			flowtest.Writes(flowtest.K3sConfigFile, "resolv-conf: /etc/k3s-resolv.conf\n"), func(n *nodetest.Node) {
				n.Journal(flowtest.K3sAgentUnit,
					time.Second, `dns.go:1] "Could not open resolv conf file." err="open /etc/k3s-resolv.conf: no such file or directory"`)
			}), "", "fault; confirmed resolv-conf-missing"},
	}, NearMisses: []flowtest.Scenario{
		{
			"no pod has needed it", flowtest.OnWorker(flowtest.Configured("resolvConf: " + absentResolv)),
			"", "healthy; warning resolv-conf-missing",
		},
		{"not written yet after a boot", flowtest.With(resolvedIsGone, flowtest.JustBooted), "", "healthy"},
		{"turned off", flowtest.OnWorker(flowtest.Configured(`resolvConf: ""`)), "", "healthy"},
		{
			"a flag overrides the file",
			flowtest.Changed(resolvedIsGone, flowtest.KubeletIs("v1.27.4", "--resolv-conf /etc/resolv.conf")),
			"", "healthy",
		},
	}}
	all[kubelet.CSIMigrationDisabled] = flowtest.Coverage{OnlyWarns: true, Fires: []flowtest.Scenario{
		{"a flag", migrationOff, "", "healthy; warning csimigration-disabled"},
		{
			"RKE1's extra_args",
			flowtest.Changed(nodetest.RKE1Worker, flowtest.RKEKubeletWith("--feature-gates=CSIMigration=false")),
			"", "healthy; warning csimigration-disabled",
		},
	}, NearMisses: []flowtest.Scenario{
		{"a flag turns it on again", flowtest.OnWorker(flowtest.Configured("featureGates: {CSIMigration: false}"),
			flowtest.KubeletIs("v1.24.3", flowtest.CRIEndpoint+" --feature-gates=CSIMigration=true")), "", "healthy"},
		{
			"another gate of the family",
			flowtest.OnWorker(flowtest.KubeletIs("v1.24.3",
				flowtest.CRIEndpoint+" --feature-gates=CSIMigrationAWS=false")), "", "healthy",
		},
	}}
})

func criFindsNoInstance(n *nodetest.Node) {
	exhausted := func() bool { return strings.TrimSpace(n.Read("/proc/sys/fs/inotify/max_user_instances")) == "128" }
	n.CRI.Set(func(s *nodetest.CRIState) { s.PluginFails = exhausted })
	n.OnStart(nodetest.ContainerdUnit, func() {
		if exhausted() {
			n.Journal(nodetest.ContainerdUnit,
				0, `level=warning msg="failed to load plugin io.containerd.grpc.v1.cri" error="failed to create fsnotify watcher: too many open files"`)
		}
	})
	n.Boot(nodetest.ContainerdUnit)
}
