package flows_test

import (
	"strings"
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

const (
	swapExit      = `"command failed" err="failed to run Kubelet: running with swap on is not supported, please disable swap!"`
	noInstances   = `"Failed to start cAdvisor" err="inotify_init: too many open files"`
	noKmemCgroup  = `"Failed to create sandbox" err="mkdir /sys/fs/cgroup/memory/kubepods/pod7: cannot allocate memory"`
	v1Refused     = `"command failed" err="kubelet is configured to not run on a host using cgroup v1"`
	controllerSet = "/sys/fs/cgroup/cgroup.controllers"
)

func swapFile(usedMiB int) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.SwapOn("/swap.img", "file", usedMiB)
		n.Append("/etc/fstab", "/swap.img none swap sw 0 0")
	}
}

func sysctlIs(key, value string) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.SetSysctl(key, value) }
}

func holdsInotify(uid, instances, watches int) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.HoldInotify("log-shipper", uid, instances, watches) }
}

func criFindsNoInstance(n *nodetest.Node) {
	exhausted := func() bool { return strings.TrimSpace(n.Read("/proc/sys/fs/inotify/max_user_instances")) == "128" }
	n.CRI.Set(func(s *nodetest.CRIState) { s.PluginFails = exhausted })
	n.OnStart(nodetest.ContainerdUnit, func() {
		if exhausted() {
			n.Journal(nodetest.ContainerdUnit, 0, `level=warning msg="failed to load plugin io.containerd.grpc.v1.cri" error="failed to create fsnotify watcher: too many open files"`)
		}
	})
	n.Boot(nodetest.ContainerdUnit)
}

func podsOnBridge(n *nodetest.Node) { n.Mkdir("/sys/class/net/cni0/brif/veth1") }

func onKernel310(n *nodetest.Node) {
	n.Host.Kernel = "3.10.0-957.el7.x86_64"
	n.Remove("/sys/fs/cgroup")
}

var (
	refusesSwap = exitsOver(kubeletUnit, "/proc/swaps", "/", swapExit)
	swapIsOn    = onWorker(swapFile(100), refusesSwap)
	hardened    = onWorker(configured("protectKernelDefaults: true"), sysctlIs("vm.overcommit_memory", "0"), sysctlIs("kernel.panic", "0"),
		writes("/etc/sysctl.d/60-site.conf", "# tuning\nvm.overcommit_memory=0\n"), writes("/usr/lib/sysctl.d/50-vendor.conf", "kernel.panic = 0\n"),
		exitsOver(kubeletUnit, "/proc/sys/vm/overcommit_memory", "0", `"Failed to start ContainerManager" err="invalid kernel flag: vm/overcommit_memory, expected value: 1, actual value: 0"`))
	inotifyTaken   = onWorker(holdsInotify(0, 125, 10), exitsOver(kubeletUnit, "/proc/sys/fs/inotify/max_user_instances", "128", noInstances))
	networkUnready = onWorker(podsOnBridge, sysctlIs("net.ipv4.ip_forward", "0"), (*nodetest.Node).UnloadBridgeFilter, writes("/etc/sysctl.conf", "net.ipv4.ip_forward=0\n"))
	refusesV1      = onWorker(removes("/sys/fs/cgroup"), kubeletIs("v1.35.0", criEndpoint), func(n *nodetest.Node) {
		before := n.Read(nodetest.KubeletConfig)
		n.ExitsWhile(kubeletUnit, v1Refused, func() bool { return n.Read(nodetest.KubeletConfig) == before })
	})
)

// restartedOnce has the kubelet refuse swap, and systemd start it again ten seconds later.
func restartedOnce(upFor time.Duration) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.Journal(kubeletUnit, upFor+10*time.Second, swapExit)
		n.Start(kubeletUnit, upFor)
		n.SetUnit(kubeletUnit, func(u *nodetest.Unit) { u.Restarts = 1 })
	}
}

func kernelScenarios(all map[flows.CauseID]coverage) {
	all[flows.SwapEnabled] = coverage{fires: []scenario{
		{"a swap file", swapIsOn, "", "fault; confirmed swap-enabled"},
		{"in the moment after its first restart", onWorker(swapFile(0), restartedOnce(2*time.Second)), "", "fault; confirmed swap-enabled"},
		{"before the join", onWorker(swapFile(0), notJoinedYet), "", "fault; likely swap-enabled; likely kubelet-config-missing"},
		{"RKE1 told to refuse it", changed(nodetest.RKE1Worker, swapFile(0), rkeKubeletWith("--fail-swap-on=true"), rkeKubeletLoops(swapExit)), "", "fault; confirmed swap-enabled"},
		{"k3s told to by a drop-in", changed(nodetest.K3sAgent, swapFile(0), stopped(k3sAgentUnit),
			writes("/var/lib/rancher/k3s/agent/etc/kubelet.conf.d/50-site.conf", kubeletHeader+"failSwapOn: true\n")), "", "fault; likely swap-enabled; confirmed runtime-down"},
	}, nearMisses: []scenario{
		{"RKE2", with(nodetest.RKE2Agent, swapFile(0)), "", "healthy"},
		{"k3s", with(nodetest.K3sAgent, swapFile(0)), "", "healthy"},
		{"RKE1", with(nodetest.RKE1Worker, swapFile(0)), "", "healthy"},
		{"a drop-in allows it", onWorker(swapFile(0), configured("failSwapOn: true"), writes("/etc/kubelet.d/9.conf", kubeletHeader+"failSwapOn: false\n"),
			kubeletIs("v1.30.1", "--config-dir=/etc/kubelet.d")), "", "healthy"},
		{"turned on under a running kubelet", onWorker(swapFile(0)), "", "healthy; warning swap-enabled"},
		{"it got past its one failed start", onWorker(restartedOnce(20 * time.Second)), "", "healthy"},
		{"off until the next boot", onWorker(swapFile(0), writes("/proc/swaps", "")), "", "healthy; warning swap-enabled"},
		{"the unit turns it off", onWorker(swapFile(0), writes("/proc/swaps", ""), func(n *nodetest.Node) { n.DropIn(kubeletUnit, "swap.conf", "ExecStartPre=/sbin/swapoff -a") }), "", "healthy"},
		{"the unit will turn it off", onWorker(swapFile(0), func(n *nodetest.Node) { n.DropIn(kubeletUnit, "swap.conf", "ExecStartPre=/sbin/swapoff -a") }, stopped(kubeletUnit)), "", "unexplained"},
		{"fstab names a device that is gone", onWorker(writes("/etc/fstab", "UUID=0a1b none swap sw 0 0\n")), "", "healthy"},
	}}
	all[flows.KernelDefaultsProtected] = coverage{fires: []scenario{
		{"a hardened kubeadm node", hardened, "", "fault; confirmed kernel-defaults-protected"},
		{"RKE2's CIS profile", changed(nodetest.RKE2Agent, writes("/etc/rancher/rke2/config.yaml", "profile: cis\n"), sysctlIs("kernel.panic", "0"), stopped(rke2AgentUnit),
			func(n *nodetest.Node) {
				n.Journal(rke2AgentUnit, time.Second, `level=fatal msg="invalid kernel parameter value kernel.panic=0 - expected 10"`)
			}), "", "fault; confirmed kernel-defaults-protected; confirmed runtime-down"},
	}, nearMisses: []scenario{
		{"not protected", onWorker(sysctlIs("kernel.panic", "0")), "", "healthy"},
		{"protected and right", onWorker(configured("protectKernelDefaults: true")), "", "healthy"},
		{"changed under a running kubelet", onWorker(configured("protectKernelDefaults: true"), sysctlIs("kernel.panic", "0")), "", "healthy; warning kernel-defaults-protected"},
	}}
	all[flows.KernelNetworkPrereq] = coverage{fires: []scenario{
		{"forwarding off under pods", networkUnready, "", "fault; likely kernel-network-prereq"},
		{"before the join", onWorker(notJoinedYet, (*nodetest.Node).UnloadBridgeFilter), "",
			"fault; likely kernel-network-prereq; likely kubelet-config-missing from kernel-network-prereq"},
		{"no vxlan module for flannel", onWorker(writes("/lib/modules/6.1.0-test/modules.dep", "kernel/fs/overlayfs/overlay.ko.xz:\n"), cniUninitialised, flannelIs(false)), "",
			"fault; likely kernel-network-prereq; confirmed cni-not-ready from kernel-network-prereq"},
	}, nearMisses: []scenario{
		{"no bridge, so no filter", onWorker((*nodetest.Node).UnloadBridgeFilter), "", "healthy"},
		{"a bridge without the filter", onWorker(podsOnBridge, (*nodetest.Node).UnloadBridgeFilter), "", "healthy; warning kernel-network-prereq"},
		{"no pod has turned forwarding on yet", onWorker(sysctlIs("net.ipv4.ip_forward", "0"), justBooted), "", "healthy"},
		{"modules that nothing misses", onWorker(writes("/lib/modules/6.1.0-test/modules.dep", "kernel/fs/xfs/xfs.ko:\n")), "", "healthy"},
	}}
	all[flows.InotifyExhausted] = coverage{fires: []scenario{
		{"instances", inotifyTaken, "", "fault; confirmed inotify-exhausted"},
		{"watches", onWorker(holdsInotify(0, 1, 8192), stopped(kubeletUnit)), "", "fault; likely inotify-exhausted"},
	}, nearMisses: []scenario{
		{"another user's", onWorker(holdsInotify(1000, 128, 0), stopped(kubeletUnit)), "", "unexplained"},
		{"the limit on open files", onWorker(holdsInotify(0, 9, 0), stopped(kubeletUnit), kubeletSays(time.Second, noInstances)), "", "unexplained"},
		{"long ago", onWorker(holdsInotify(0, 125, 0), kubeletSays(time.Hour, noInstances)), "", "healthy"},
	}}
	all[flows.CgroupControllerMissing] = coverage{fires: []scenario{
		{"memory off on v2", onWorker(writes(controllerSet, "cpuset cpu io pids\n"), stopped(kubeletUnit)), "", "fault; likely cgroup-controller-missing"},
		{"cpuset off on v1", onWorker(removes("/sys/fs/cgroup"), func(n *nodetest.Node) { n.Replace("/proc/cgroups", "cpuset 2 40 1", "cpuset 0 1 0") }, stopped(kubeletUnit),
			kubeletSays(time.Second, `"Failed to start ContainerManager" err="system validation failed - Following Cgroup subsystem not mounted: [cpuset]"`)), "",
			"fault; confirmed cgroup-controller-missing"},
	}, nearMisses: []scenario{
		{"only io is off", onWorker(writes(controllerSet, "cpuset cpu memory pids\n")), "", "healthy"},
		{"it stopped for another reason", onWorker(writes(controllerSet, "cpu memory pids\n"), stopped(kubeletUnit)), "", "unexplained; warning cgroup-controller-missing"},
	}}
	all[flows.CgroupVersionUnsupported] = coverage{fires: []scenario{
		{"1.35 on v1", refusesV1, "", "fault; confirmed cgroup-version-unsupported"},
		{"1.18 on v2", onWorker(kubeletIs("v1.18.20", "--container-runtime=remote "+criEndpoint), stopped(kubeletUnit)), "", "fault; likely cgroup-version-unsupported"},
	}, nearMisses: []scenario{
		{"1.34 on v1", onWorker(removes("/sys/fs/cgroup"), kubeletIs("v1.34.1", criEndpoint)), "", "healthy"},
		{"1.35 told to allow v1", onWorker(removes("/sys/fs/cgroup"), kubeletIs("v1.35.0", "--fail-cgroupv1=false")), "", "healthy"},
	}}
	all[flows.KmsgUnavailable] = coverage{fires: []scenario{
		{"absent", onWorker(removes("/dev/kmsg"), stopped(kubeletUnit)), "", "fault; likely kmsg-unavailable"},
		{"forbidden", onWorker(stopped(kubeletUnit), kubeletSays(time.Second, `"command failed" err="failed to create kubelet: open /dev/kmsg: operation not permitted"`)), "",
			"fault; likely kmsg-unavailable"},
	}, nearMisses: []scenario{
		{"in a user namespace", onWorker(removes("/dev/kmsg"), configured("featureGates: {KubeletInUserNamespace: true}")), "", "healthy"},
	}}
	all[flows.CgroupKmemLeak] = coverage{fires: []scenario{
		{"no cgroup can be made", onWorker(onKernel310, kubeletSays(time.Second, noKmemCgroup)), "", "fault; confirmed cgroup-kmem-leak"},
		{"in spite of nokmem", onWorker(onKernel310, writes("/proc/cmdline", "ro cgroup.memory=nokmem\n"), kubeletSays(time.Second, noKmemCgroup)), "", "fault; likely cgroup-kmem-leak"},
	}, nearMisses: []scenario{
		{"a newer kernel", onWorker(removes("/sys/fs/cgroup"), kubeletSays(time.Second, noKmemCgroup)), "", "healthy"},
		{"an hour ago", onWorker(onKernel310, kubeletSays(time.Hour, noKmemCgroup)), "", "healthy"},
		{"nearly all are taken", onWorker(onKernel310, func(n *nodetest.Node) { n.Replace("/proc/cgroups", "4 120", "4 64000") }), "", "healthy; warning cgroup-kmem-leak"},
	}}
}
