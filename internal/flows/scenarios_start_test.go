package flows_test

import (
	"strings"
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

const (
	kubeletUnit   = nodetest.KubeletUnit
	criEndpoint   = "--container-runtime-endpoint=unix:///run/containerd/containerd.sock"
	extraArgsFile = "/etc/default/kubelet"
	k3sConfigFile = "/etc/rancher/k3s/config.yaml"
	kubeletHeader = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	absentResolv  = "/run/systemd/resolve/resolv.conf"
)

func onWorker(changes ...func(*nodetest.Node)) builder {
	return changed(nodetest.KubeadmWorker, changes...)
}

func writes(path, content string) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.Write(path, content) }
}

func removes(path string) func(*nodetest.Node) { return func(n *nodetest.Node) { n.Remove(path) } }

func configured(line string) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.Append(nodetest.KubeletConfig, line) }
}

func kubeletIs(version, flags string) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.SetKubelet(version, flags) }
}

func kubeletSays(ago time.Duration, line string) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.Journal(kubeletUnit, ago, line) }
}

// exitsOver has a unit refuse to start for as long as a file holds that text.
func exitsOver(unit, file, text, line string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.ExitsWhile(unit, line, func() bool { return strings.Contains(n.Read(file), text) })
	}
}

func unknownFlag(name string) string {
	return `"command failed" err="failed to parse kubelet flag: unknown flag: ` + name + `"`
}

func rkeKubeletWith(flag string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.Docker.Change("kubelet", func(c *nodetest.Container) { c.Args = append(c.Args, flag) })
		n.Docker.StartContainer("kubelet")
	}
}

func rkeKubeletLoops(line string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.Docker.Change("kubelet", func(c *nodetest.Container) { c.Restarts = 7 })
		n.Docker.Log("kubelet", time.Second, line)
	}
}

func notJoinedYet(n *nodetest.Node) {
	for _, file := range []string{nodetest.KubeletConfig, nodetest.KubeletConf, nodetest.KubeadmFlags} {
		n.Remove(file)
	}
	n.Stop(kubeletUnit)
}

var (
	upgradedWithOldFlags = onWorker(kubeletIs("v1.27.4", "--container-runtime=remote "+criEndpoint+" --network-plugin cni"),
		exitsOver(kubeletUnit, nodetest.KubeadmFlags, "--container-runtime=", unknownFlag("--container-runtime")))
	goneGate = onWorker(configured("featureGates:\n  RotateKubeletServerCertificate: true\n  TTLAfterFinished: true # old"),
		exitsOver(kubeletUnit, nodetest.KubeletConfig, "TTLAfter", `"command failed" err="failed to set feature gates: unrecognized feature gate: TTLAfterFinished"`))
	k3sOldArgument = changed(nodetest.K3sAgent, writes(k3sConfigFile, "kubelet-arg:\n  - max-pods=200\n  - container-runtime=remote\n"),
		exitsOver(k3sAgentUnit, k3sConfigFile, "container-runtime", "Error: failed to parse kubelet flag: unknown flag: --container-runtime"))
	resolvedIsGone = onWorker(configured("resolvConf: "+absentResolv), writes("/etc/resolv.conf", "nameserver 192.0.2.53\n"),
		writes("/etc/hosts", nodetest.Address+" "+nodetest.Hostname+"\n"),
		kubeletSays(20*time.Second, `"Failed to generate sandbox config for pod" err="open `+absentResolv+`: no such file or directory"`))
	migrationOff = onWorker(kubeletIs("v1.23.6", "--container-runtime=remote "+criEndpoint),
		writes(extraArgsFile, "KUBELET_EXTRA_ARGS=--feature-gates=CSIMigration=false,GracefulNodeShutdown=true\n"))
)

// kubespray lays the kubelet out as that installer does, with its flags over several lines of one variable.
func kubespray(flag string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.Write("/etc/kubernetes/kubelet-config.yaml", n.Read(nodetest.KubeletConfig))
		n.Remove("/var/lib/kubelet")
		n.Write("/etc/kubernetes/kubelet.env", "KUBE_LOG_LEVEL=\"--v=2\"\nKUBELET_ARGS=\"--config=/etc/kubernetes/kubelet-config.yaml \\\n"+
			flag+" \\\n--kubeconfig="+nodetest.KubeletConf+" \\\n"+criEndpoint+" \\\n  \"\n")
		n.Install(kubeletUnit, "EnvironmentFile=-/etc/kubernetes/kubelet.env\nExecStart=/usr/bin/kubelet \\\n\t$KUBE_LOG_LEVEL \\\n\t$KUBELET_ARGS")
		n.Boot(kubeletUnit)
	}
}

func startScenarios(all map[flows.CauseID]coverage) {
	const invalid, down = "fault; confirmed kubelet-config-invalid", "; confirmed runtime-down"
	all[flows.KubeletConfigInvalid] = coverage{fires: []scenario{
		{"flags that an upgrade removed", upgradedWithOldFlags, "", invalid},
		{"a gate that only the log names", goneGate, "", invalid},
		{"kubelet-arg on k3s", k3sOldArgument, "", invalid + down},
		{"CSIMigration after an upgrade", onWorker(kubeletIs("v1.25.3", criEndpoint+" --feature-gates=CSIMigration=false"), stopped(kubeletUnit)), "", "fault; likely kubelet-config-invalid"},
		{"a file that does not parse", onWorker(configured("maxPods: [1"), stopped(kubeletUnit)), "", "fault; likely kubelet-config-invalid"},
		{"a nested drop-in without its kind", onWorker(writes("/etc/kubelet.d/site/10.conf", "maxPods: 50\n"), kubeletIs("v1.30.1", "--config-dir /etc/kubelet.d"), stopped(kubeletUnit)), "",
			"fault; likely kubelet-config-invalid"},
		{"a value that only the kubelet rejects", onWorker(stopped(kubeletUnit), kubeletSays(time.Second, `"command failed" err="failed to validate kubelet configuration, error: invalid port"`)), "",
			"fault; likely kubelet-config-invalid"},
		{"RKE1's extra_args", changed(nodetest.RKE1Worker, rkeKubeletWith("--no-such=1"), rkeKubeletLoops(unknownFlag("--no-such"))), "", invalid},
	}, nearMisses: []scenario{
		{"the release before the removal", onWorker(kubeletIs("v1.26.9", "--container-runtime=remote "+criEndpoint)), "", "healthy"},
		{"not read yet", onWorker(writes(extraArgsFile, "KUBELET_EXTRA_ARGS=--network-plugin=cni\n")), "", "healthy; warning kubelet-config-invalid"},
		{"RKE2 keeps the logging flags", changed(nodetest.RKE2Agent, writes("/etc/rancher/rke2/config.yaml", "kubelet-arg: [alsologtostderr=true]\n")), "", "healthy"},
		{"a list that a later file replaces", changed(nodetest.K3sAgent, writes(k3sConfigFile, "kubelet-arg: [network-plugin=cni]\n"),
			writes(k3sConfigFile+".d/10.yaml", "kubelet-arg: [max-pods=9]\n")), "", "healthy"},
		{"it has since exited over something else", onWorker(stopped(kubeletUnit), kubeletSays(time.Minute, unknownFlag("--gone")),
			kubeletSays(time.Second, `"command failed" err="something new"`)), "", "unexplained"},
		{"Kubespray's layout", onWorker(kubespray("--node-ip=192.0.2.10")), "", "healthy"},
	}}
	all[flows.KubeletConfigMissing] = coverage{fires: []scenario{
		{"never joined", onWorker(notJoinedYet, kubeletSays(time.Second, `"command failed" err="failed to load kubelet config file, error: open `+nodetest.KubeletConfig+`: no such file or directory"`)), "",
			"fault; confirmed kubelet-config-missing"},
		{"the kubeconfig removed", onWorker(removes(nodetest.KubeletConf), stopped(kubeletUnit)), "", "fault; likely kubelet-config-missing"},
		{"the file that k3s is told to copy", changed(nodetest.K3sAgent, writes(k3sConfigFile, "kubelet-arg: [config=/etc/kubelet.yaml]\n"), stopped(k3sAgentUnit)), "",
			"fault" + down + "; likely kubelet-config-missing"},
	}, nearMisses: []scenario{
		{"removed under a running kubelet", onWorker(removes(nodetest.KubeletConfig)), "", "incomplete; warning kubelet-config-missing"},
		{"no optional environment file", onWorker(removes(nodetest.KubeadmFlags)), "", "healthy"},
	}}
	all[flows.ResolvConfMissing] = coverage{fires: []scenario{
		{"systemd-resolved does not run", resolvedIsGone, "", "fault; confirmed resolv-conf-missing"},
		{"k3s's own option", changed(nodetest.K3sAgent, writes(k3sConfigFile, "resolv-conf: /etc/k3s-resolv.conf\n"), func(n *nodetest.Node) {
			n.Journal(k3sAgentUnit, time.Second, `dns.go:1] "Could not open resolv conf file." err="open /etc/k3s-resolv.conf: no such file or directory"`)
		}), "", "fault; confirmed resolv-conf-missing"},
	}, nearMisses: []scenario{
		{"no pod has needed it", onWorker(configured("resolvConf: " + absentResolv)), "", "healthy; warning resolv-conf-missing"},
		{"not written yet after a boot", with(resolvedIsGone, justBooted), "", "healthy"},
		{"turned off", onWorker(configured(`resolvConf: ""`)), "", "healthy"},
		{"a flag overrides the file", changed(resolvedIsGone, kubeletIs("v1.27.4", "--resolv-conf /etc/resolv.conf")), "", "healthy"},
	}}
	all[flows.CSIMigrationDisabled] = coverage{onlyWarns: true, fires: []scenario{
		{"a flag", migrationOff, "", "healthy; warning csimigration-disabled"},
		{"RKE1's extra_args", changed(nodetest.RKE1Worker, rkeKubeletWith("--feature-gates=CSIMigration=false")), "", "healthy; warning csimigration-disabled"},
	}, nearMisses: []scenario{
		{"a flag turns it on again", onWorker(configured("featureGates: {CSIMigration: false}"),
			kubeletIs("v1.24.3", criEndpoint+" --feature-gates=CSIMigration=true")), "", "healthy"},
		{"another gate of the family", onWorker(kubeletIs("v1.24.3", criEndpoint+" --feature-gates=CSIMigrationAWS=false")), "", "healthy"},
	}}
}
