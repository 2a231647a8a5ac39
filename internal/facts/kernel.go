package facts

// Questions about the kernel.
var (
	Sysctl       = declare[string, KernelParameter]("sysctl")
	KernelModule = declare[string, Module]("kernel-module")
	SwapState    = declare[None, Swap]("swap")
	// SwapUnits lists the units that would turn swap on at the next boot.
	SwapUnits   = declare[None, []string]("swap-units")
	CgroupState = declare[None, Cgroups]("cgroups")
	InotifyUse  = declare[None, Inotify]("inotify", minor)
	// HasKmsg is whether /dev/kmsg exists.
	HasKmsg    = declare[None, bool]("kmsg-exists")
	Forwarding = declare[None, PodRouting]("pod-routing")
)

// KernelParameter is a sysctl.
type KernelParameter struct {
	// Value is empty when the kernel has no such key.
	Value string `json:"value,omitempty"`
	// AtBoot is the last word on it in sysctl.d, and in sysctl.conf, which not every boot reads.
	AtBoot []Setting `json:"at_boot,omitempty"`
	// OnlyInSysctlConf is set when nothing in sysctl.d sets it, not even a link to that file.
	OnlyInSysctlConf bool `json:"only_in_sysctl_conf,omitempty"`
}

// Module is a kernel module. With neither field set, it can be loaded or nothing tells.
type Module struct {
	// Loaded is also set for one that is built in.
	Loaded bool `json:"loaded,omitempty"`
	// NotInstalled is set when the running kernel's own list lacks it.
	NotInstalled bool `json:"not_installed,omitempty"`
}

// Swap is the swap in use, and what fstab declares.
type Swap struct {
	Active []SwapArea `json:"active,omitempty"`
	// Declared are fstab's entries that a boot activates.
	Declared []SwapEntry `json:"declared,omitempty"`
	// OffAtBoot is set when swap.target is masked, or the kubelet's unit runs swapoff.
	OffAtBoot bool `json:"off_at_boot,omitempty"`
	// OffAtStart is set for the second of those, which also covers swap that is on now.
	OffAtStart bool `json:"off_at_start,omitempty"`
	// Available is the memory that swapped pages could return to, in bytes.
	Available int64 `json:"available,omitempty"`
}

// SwapArea is a line of /proc/swaps. Sizes are in bytes.
type SwapArea struct {
	Path string `json:"path"`
	// Listed is Path with the kernel's escapes.
	Listed   string `json:"listed"`
	IsFile   bool   `json:"is_file,omitempty"`
	Size     int64  `json:"size"`
	Used     int64  `json:"used"`
	Priority int    `json:"priority"`
}

// SwapEntry is a line of fstab.
type SwapEntry struct {
	Device string `json:"device"`
	Line   int    `json:"line"`
	Exists bool   `json:"exists,omitempty"`
}

// Cgroups is what the host's hierarchy offers.
type Cgroups struct {
	Controllers []string `json:"controllers"`
	Source      string   `json:"source"`
	// MemoryGroups counts memory cgroups, the dead ones that the kernel still holds included.
	MemoryGroups int `json:"memory_groups,omitempty"`
	// KernelArgs are those of the kernel's command line that concern cgroups.
	KernelArgs []string `json:"kernel_args,omitempty"`
	// BootFile holds the kernel's command line, and Grubby is set where that tool manages it.
	BootFile string `json:"boot_file,omitempty"`
	Grubby   bool   `json:"grubby,omitempty"`
}

// Inotify is what root's processes hold.
type Inotify struct {
	Instances InotifyCount `json:"instances"`
	Watches   InotifyCount `json:"watches"`
}

// InotifyCount is a total, and the program with the largest share.
type InotifyCount struct {
	Total   int    `json:"total"`
	Program string `json:"program,omitempty"`
	Share   int    `json:"share,omitempty"`
}

// PodRouting is how pods hang on the host's network.
type PodRouting struct {
	// Bridge is a CNI bridge with pods on it.
	Bridge string `json:"bridge,omitempty"`
	// Attached counts the pods' interfaces, bridged or routed.
	Attached    int  `json:"attached,omitempty"`
	HasIptables bool `json:"has_iptables,omitempty"`
}
