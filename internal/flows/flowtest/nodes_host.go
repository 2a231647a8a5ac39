package flowtest

import (
	"time"

	"k8s-wizard/internal/nodetest"
)

const (
	SwapExit = `"command failed" err="failed to run Kubelet: ` +
		`running with swap on is not supported, please disable swap!"`
	NoInstances = `"Failed to start cAdvisor" err="inotify_init: too many open files"`
	v1Refused   = `"command failed" err="kubelet is configured to not run on a host using cgroup v1"`
)

func SwapFile(usedMiB int) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.SwapOn("/swap.img", "file", usedMiB)
		n.Append("/etc/fstab", "/swap.img none swap sw 0 0")
	}
}

func SysctlIs(key, value string) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.SetSysctl(key, value) }
}

func HoldsInotify(uid, instances, watches int) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.HoldInotify("log-shipper", uid, instances, watches) }
}

func PodsOnBridge(n *nodetest.Node) { n.Mkdir("/sys/class/net/cni0/brif/veth1") }

func OnKernel310(n *nodetest.Node) {
	n.Host.Kernel = "3.10.0-957.el7.x86_64"
	n.Remove("/sys/fs/cgroup")
}

var (
	RefusesSwap = ExitsOver(KubeletUnit, "/proc/swaps", "/", SwapExit)
	SwapIsOn    = OnWorker(SwapFile(100), RefusesSwap)
	Hardened    = OnWorker(Configured("protectKernelDefaults: true"),
		SysctlIs("vm.overcommit_memory", "0"), SysctlIs("kernel.panic", "0"),
		Writes("/etc/sysctl.d/60-site.conf", "# tuning\nvm.overcommit_memory=0\n"),
		Writes("/usr/lib/sysctl.d/50-vendor.conf", "kernel.panic = 0\n"),
		ExitsOver(KubeletUnit, "/proc/sys/vm/overcommit_memory",
			"0", `"Failed to start ContainerManager" `+
				`err="invalid kernel flag: vm/overcommit_memory, expected value: 1, actual value: 0"`))
	InotifyTaken = OnWorker(HoldsInotify(0, 125, 10),
		ExitsOver(KubeletUnit, "/proc/sys/fs/inotify/max_user_instances", "128", NoInstances))
	NetworkUnready = OnWorker(PodsOnBridge, SysctlIs("net.ipv4.ip_forward", "0"),
		(*nodetest.Node).UnloadBridgeFilter, Writes("/etc/sysctl.conf", "net.ipv4.ip_forward=0\n"))
	RefusesV1 = OnWorker(Removes("/sys/fs/cgroup"), KubeletIs("v1.35.0", CRIEndpoint), func(n *nodetest.Node) {
		before := n.Read(nodetest.KubeletConfig)
		n.ExitsWhile(KubeletUnit, v1Refused, func() bool { return n.Read(nodetest.KubeletConfig) == before })
	})
)

const (
	Established = "-A INPUT -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT"
	LoopbackIn  = "-A INPUT -i lo -j ACCEPT"
	RejectRest  = "-A INPUT -j REJECT --reject-with icmp-host-prohibited"
)

func Filtered(policy string, lines ...string) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.SetIPTables(policy, lines...) }
}

// PretendMounts has mount put /disk in the mount point's place, since a test may mount nothing.
func PretendMounts(n *nodetest.Node) {
	n.Command("mount", `mv "$root$1" "$root/beneath" && mv "$root/disk" "$root$1" && `+
		`echo "/dev/vdb1 $1 xfs rw 0 0" >>"$root/proc/self/mounts"`)
	n.Command("umount",
		`mv "$root$1" "$root/disk" && mv "$root/beneath" "$root$1" && sed -i '$d' "$root/proc/self/mounts"`)
}

var RuntimeWithoutDisk = With(nodetest.KubeadmWorker, func(n *nodetest.Node) {
	n.Stop(nodetest.ContainerdUnit)
	n.DeclareDisk("/var/lib/containerd", false)
	n.Mkdir("/var/lib/containerd")
	n.Write("/disk/images", "kept")
	PretendMounts(n)
})

func Stabilizing(path, content string) func(*nodetest.Node) {
	return func(n *nodetest.Node) { n.Write(path, content) }
}

func Journalled(ago time.Duration, lines ...string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		for _, line := range lines {
			n.Journal(nodetest.KubeletUnit, ago, line)
		}
	}
}

func NoPods(n *nodetest.Node) {
	if n.CRI != nil {
		n.CRI.Set(func(s *nodetest.CRIState) { s.Pods = nil })
	} else {
		n.Docker.Remove("k8s_canal-x1")
	}
}
