package flows_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

const ownSysctlFile = "/etc/sysctl.d/99-zz-node-wizard.conf"

func TestKubeletFixesHoldAndAreUndone(t *testing.T) {
	t.Parallel()
	const rancherFile = "/etc/rancher/rke2/config.yaml.d/50-rancher.yaml"
	for name, c := range map[string]struct {
		build  builder
		cause  flows.CauseID
		remedy string
		// files maps each file that changes to a text it then holds.
		files map[string]string
	}{
		"swap file": {swapIsOn, flows.SwapEnabled, "turn-swap-off", map[string]string{"/proc/swaps": "Priority\n", "/etc/fstab": "0 1\n#/swap.img none swap"}},
		"swap kept": {onWorker(swapFile(3000), stopped(kubeletUnit)), flows.SwapEnabled, "tolerate-swap", map[string]string{nodetest.KubeletConfig: "\nfailSwapOn: false"}},
		"removed flags": {upgradedWithOldFlags, flows.KubeletConfigInvalid, "remove-refused-settings",
			map[string]string{nodetest.KubeadmFlags: `ARGS="` + criEndpoint + `"`}},
		"a gate in the file": {goneGate, flows.KubeletConfigInvalid, "remove-refused-settings",
			map[string]string{nodetest.KubeletConfig: "featureGates:\n  RotateKubeletServerCertificate: true\n"}},
		"k3s's list": {k3sOldArgument, flows.KubeletConfigInvalid, "remove-refused-settings", map[string]string{k3sConfigFile: "kubelet-arg:\n  - max-pods=200\n"}},
		"k3s's command line": {changed(nodetest.K3sAgent, func(n *nodetest.Node) {
			n.DropIn(k3sAgentUnit, "a.conf", "ExecStart=\nExecStart=/usr/local/bin/k3s agent \\\n\t'--kubelet-arg' \\\n\t'cni-bin-dir=/x' \\\n\t'--kubelet-arg=v=2'")
		}), flows.KubeletConfigInvalid, "remove-refused-settings", map[string]string{"/etc/systemd/system/k3s-agent.service.d/a.conf": "agent \\\n\t'--kubelet-arg=v=2'"}},
		"Rancher's JSON": {with(nodetest.RKE2Agent, writes(rancherFile, `{"kubelet-arg": ["feature-gates=CSIMigration=false,A=true"]}`)),
			flows.KubeletConfigInvalid, "remove-refused-settings", map[string]string{rancherFile: `["feature-gates=A=true"]`}},
		"Kubespray's variable": {onWorker(kubespray("--container-runtime=remote"), stopped(kubeletUnit)), flows.KubeletConfigInvalid, "remove-refused-settings",
			map[string]string{"/etc/kubernetes/kubelet.env": "kubelet-config.yaml \\\n--kubeconfig"}},
		"CRI plugin": {criTurnedOff, flows.CRIUnavailable, "enable-cri", map[string]string{nodetest.ContainerdConfig: `disabled_plugins = ["zfs"]`}},
		"kernel defaults": {hardened, flows.KernelDefaultsProtected, "set-kernel-defaults", map[string]string{
			"/proc/sys/kernel/panic": "10", "/etc/sysctl.d/60-site.conf": "# tuning\nvm.overcommit_memory=1\n", ownSysctlFile: "kernel.panic = 10\n",
		}},
		"forwarding and the bridge filter": {networkUnready, flows.KernelNetworkPrereq, "prepare-kernel-network", map[string]string{
			"/proc/sys/net/ipv4/ip_forward": "1", "/proc/sys/net/bridge/bridge-nf-call-iptables": "1", "/etc/sysctl.conf": "ip_forward=1",
			"/etc/modules-load.d/node-wizard.conf": "br_netfilter\n", ownSysctlFile: "net.ipv4.ip_forward = 1\n",
		}},
		"resolv.conf": {resolvedIsGone, flows.ResolvConfMissing, "repoint-resolv-conf", map[string]string{nodetest.KubeletConfig: "resolvConf: /etc/resolv.conf\n"}},
		"inotify": {inotifyTaken, flows.InotifyExhausted, "raise-inotify-limits", map[string]string{
			"/proc/sys/fs/inotify/max_user_instances": "8192", ownSysctlFile: "fs.inotify.max_user_instances = 8192\n",
		}},
		"inotify under containerd": {onWorker(holdsInotify(0, 128, 10), criFindsNoInstance, stopped(kubeletUnit)), flows.InotifyExhausted, "raise-inotify-limits",
			map[string]string{"/proc/sys/fs/inotify/max_user_instances": "8192"}},
		"CSIMigration": {migrationOff, flows.CSIMigrationDisabled, "restore-csimigration", map[string]string{extraArgsFile: "=--feature-gates=GracefulNodeShutdown=true\n"}},
		"cgroup v1":    {refusesV1, flows.CgroupVersionUnsupported, "allow-cgroup-v1", map[string]string{nodetest.KubeletConfig: "\nfailCgroupV1: false"}},
		"cgroup v1 under k3s": {changed(nodetest.K3sAgent, removes("/sys/fs/cgroup"), stopped(k3sAgentUnit), func(n *nodetest.Node) {
			n.Versioned("/usr/local/bin/k3s", "k3s version v1.35.1+k3s1")
		}), flows.CgroupVersionUnsupported, "allow-cgroup-v1", map[string]string{k3sConfigFile: "fail-cgroupv1=false"}},
		"a hung runtime": {containerStuck, flows.PLEGUnhealthy, "restart-runtime", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := c.build(t)
			before := make(map[string]string)
			for file := range c.files {
				before[file] = n.Read(file)
			}
			repairs := n.Repairs(nil)
			repairs.Fix(c.cause, "", c.remedy)
			for file, text := range c.files {
				if now := n.Read(file); !strings.Contains(now, text) || now == before[file] {
					t.Errorf("%s holds %q, want a change to %q", file, now, text)
				}
			}
			wantSummary(t, n.Diagnose(flows.NotSure, ""), "healthy")
			if c.files == nil {
				return // a restart has no undo
			}
			repairs.Undo()
			for file, text := range before {
				if now := n.Read(file); now != text {
					t.Errorf("after the undo %s holds %q, want %q", file, now, text)
				}
			}
			finding(t, n.Diagnose(flows.NotSure, ""), c.cause)
		})
	}
}

func TestZramStaysOffThroughItsUnits(t *testing.T) {
	t.Parallel()
	n := onWorker(func(n *nodetest.Node) {
		n.SwapOn("/dev/zram0", "partition", 0)
		n.Install("swap.target", "")
		n.Install("zram-config.service", "ExecStart=/usr/bin/init-zram-swapping")
		n.Install("zramswap.service", "ExecStart=/usr/sbin/zramswap start")
		n.Boot("zramswap.service")
	}, refusesSwap)(t)
	repairs := n.Repairs(nil)
	repairs.Fix(flows.SwapEnabled, "", "turn-swap-off")
	if want := []string{"swapoff /dev/zram0", "systemctl disable zramswap.service", "systemctl mask swap.target"}; !slices.Equal(n.Orders()[:3], want) {
		t.Errorf("got %q, want first %q", n.Orders(), want)
	}
	repairs.Undo()
	if n.Unit("swap.target").Masked || !n.Unit("zramswap.service").Enabled || !strings.Contains(n.Read("/proc/swaps"), "zram0") {
		t.Errorf("not undone: %q", n.Orders())
	}
}

func TestAnUndoUnloadsTheBridgeFilterAlone(t *testing.T) {
	t.Parallel()
	n := networkUnready(t)
	repairs := n.Repairs(nil)
	repairs.Fix(flows.KernelNetworkPrereq, "", "prepare-kernel-network")
	repairs.Undo()
	if want := []string{"modprobe br_netfilter", "rmmod br_netfilter"}; !slices.Equal(n.Orders(), want) {
		t.Errorf("got %q, want %q", n.Orders(), want)
	}
}

func TestAContainerCanOnlyTolerateItsHostsSwap(t *testing.T) {
	t.Parallel()
	n := onWorker(writes("/proc/swaps", "Filename Type Size Used Priority\nnone virtual 524288 0 0\n"), stopped(kubeletUnit))(t)
	if options := finding(t, n.Diagnose(flows.Kubelet, ""), flows.SwapEnabled).Options; len(options) != 1 || options[0].Remedy != "tolerate-swap" {
		t.Errorf("it offers %+v", options)
	}
}

func TestTwoFaultsThatStopTheKubeletAreFixedInTurn(t *testing.T) {
	t.Parallel()
	n := changed(hardened, swapFile(0), refusesSwap)(t)
	wantSummary(t, n.Diagnose(flows.Kubelet, ""), "fault; confirmed swap-enabled; confirmed kernel-defaults-protected")
	repairs := n.Repairs(nil)
	repairs.Fix(flows.SwapEnabled, "", "turn-swap-off")
	wantSummary(t, n.Diagnose(flows.Kubelet, ""), "fault; confirmed kernel-defaults-protected")
	repairs.Fix(flows.KernelDefaultsProtected, "", "set-kernel-defaults")
	wantSummary(t, n.Diagnose(flows.Kubelet, ""), "healthy")
}

func TestKubeletFixesRefuseWhatWouldDoHarm(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		build builder
		cause flows.CauseID
		// refusal is that of the first remedy; empty where none is offered.
		refusal string
	}{
		"memory cannot take the swap": {onWorker(swapFile(1900), refusesSwap), flows.SwapEnabled, "refuse.swap-needed"},
		"only a loopback resolver":    {with(resolvedIsGone, writes("/etc/resolv.conf", "nameserver 127.0.0.53\n")), flows.ResolvConfMissing, "refuse.no-usable-resolver"},
		"the restart would meet swap": {with(resolvedIsGone, swapFile(0)), flows.ResolvConfMissing, "refuse.would-not-start"},
		"still on dockershim":         {onWorker(kubeletIs("v1.24.1", "--network-plugin=cni"), stopped(kubeletUnit)), flows.KubeletConfigInvalid, "refuse.dockershim-gone"},
		"name lookup is still slow":   {with(migrationOff, func(n *nodetest.Node) { n.DNS.Silence() }), flows.CSIMigrationDisabled, "refuse.lookup-still-slow"},
		"in-tree volumes are in use": {with(migrationOff, writes("/var/lib/kubelet/pods/p1/volumes/kubernetes.io~cinder/pv-1/data", "")),
			flows.CSIMigrationDisabled, "refuse.migrated-volumes"},
		"Docker would come back on another data root": {changed(nodetest.RKE1Worker, notReadyOver(plegIsStale), func(n *nodetest.Node) {
			n.Edit(nodetest.DaemonJSON, `{"data-root": "/data/docker"}`)
		}), flows.PLEGUnhealthy, "refuse.docker-edited"},
		"RKE1's flags are Rancher's": {with(nodetest.RKE1Worker, rkeKubeletWith("--feature-gates=CSIMigration=false")), flows.CSIMigrationDisabled, ""},
		"k3s generates its containerd file": {with(nodetest.K3sAgent, criDisabledIn("/var/lib/rancher/k3s/agent/etc/containerd/config.toml", k3sAgentUnit)),
			flows.CRIUnavailable, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := ""
			if options := finding(t, c.build(t).Diagnose(flows.Kubelet, ""), c.cause).Options; len(options) > 0 {
				if got = "offered"; options[0].Err != nil {
					got = facts.Explain(options[0].Err).Message.ID
				}
			}
			if got != c.refusal {
				t.Errorf("got %q, want %q", got, c.refusal)
			}
		})
	}
}

func TestKubeletEvidenceNamesThePlace(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		build builder
		cause flows.CauseID
	}{
		"/etc/fstab:2":                   {swapIsOn, flows.SwapEnabled},
		"/etc/sysctl.d/60-site.conf:2":   {hardened, flows.KernelDefaultsProtected},
		k3sConfigFile + ":3":             {k3sOldArgument, flows.KubeletConfigInvalid},
		nodetest.KubeletConfig + ":7":    {goneGate, flows.KubeletConfigInvalid},
		nodetest.ContainerdConfig + ":1": {criTurnedOff, flows.CRIUnavailable},
		"shop/cart-1 (cart-1)":           {containerStuck, flows.PLEGUnhealthy},
		"log-shipper":                    {inotifyTaken, flows.InotifyExhausted},
		"portmap":                        {portmapAbsent, flows.CNINotReady},
		"ImagePullBackOff":               {onWorker(cniUninitialised, flannelIs(false)), flows.CNINotReady},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			evidence := finding(t, c.build(t).Diagnose(flows.Kubelet, ""), c.cause).Evidence
			if !slices.ContainsFunc(evidence, func(e flows.Evidence) bool {
				return e.Source == want || slices.Contains(slices.Collect(maps.Values(e.Text.Args)), want)
			}) {
				t.Errorf("got %+v", evidence)
			}
		})
	}
}

func TestK3sIsNotToldToInstallASecondPodNetwork(t *testing.T) {
	t.Parallel()
	f := finding(t, with(nodetest.K3sAgent, cniUninitialised)(t).Diagnose(flows.Kubelet, ""), flows.CNINotReady)
	if f.Guide[0].Text.ID != "guide.k3s-flannel" || slices.ContainsFunc(f.Evidence, func(e flows.Evidence) bool { return e.Text.ID == "evidence.no-add-on" }) {
		t.Errorf("the guide is %+v, on %+v", f.Guide, f.Evidence)
	}
}

func TestAnUnknownFlagIsRemovedThoughTheUsageTextFollowsIt(t *testing.T) {
	t.Parallel()
	const fatal = `"Failed to parse kubelet flag" err="unknown flag: --max-podz"`
	const usage = "--node-labels mapStringString  Labels to add when registering the node. Labels in the 'kubernetes.io' namespace must begin with a prefix"
	n := onWorker(writes(extraArgsFile, "KUBELET_EXTRA_ARGS=--max-podz=90 --v=2\n"), stopped(kubeletUnit), func(n *nodetest.Node) {
		n.Journal(kubeletUnit, time.Second, fatal)
		n.Journal(kubeletUnit, time.Second, usage)
	})(t)
	f := finding(t, n.Diagnose(flows.Kubelet, ""), flows.KubeletConfigInvalid)
	if quote := f.Evidence[len(f.Evidence)-1].Quote; !strings.Contains(quote, "unknown flag") || len(f.Options) != 1 {
		t.Errorf("it quotes %q, and offers %d fixes", quote, len(f.Options))
	}
	if reading := explain(t, usage+"\n"); len(reading.Findings) > 0 {
		t.Errorf("the usage text alone gives %s", told(reading))
	}
}
