package facts

import "time"

// Questions put only to a runtime, or a pod network, that is in trouble.
var (
	// CRISwitch finds the entry of disabled_plugins that turns containerd's CRI off.
	CRISwitch      = declare[Runtime, Setting]("cri-switch")
	RuntimeLatency = declare[Runtime, Relist]("relist")
	CNIFiles       = declare[Runtime, CNI]("cni-files")
	NetworkPods    = declare[NodeQuery, []AddOn]("network-pods")
)

// Relist is the kubelet's periodic round of its containers, done once more.
type Relist struct {
	// Listed is false when the runtime gave no list in time.
	Listed     bool          `json:"listed"`
	Took       time.Duration `json:"took"`
	Containers int           `json:"containers,omitempty"`
	// Stuck are the containers about which it gave no answer.
	Stuck []string `json:"stuck,omitempty"`
}

// CNI is the network configuration that the runtime would load.
type CNI struct {
	ConfDir string   `json:"conf_dir"`
	BinDirs []string `json:"bin_dirs"`
	// Config is the first file of ConfDir, which is the one that counts; empty if there is none.
	Config string `json:"config,omitempty"`
	Error  string `json:"error,omitempty"`
	// Plugins are those that Config names, and Absent those of them that no BinDir holds.
	Plugins []string `json:"plugins,omitempty"`
	Absent  []string `json:"absent,omitempty"`
}

// AddOn is a network add-on's pod.
type AddOn struct {
	Namespace string `json:"namespace"`
	Pod
}
