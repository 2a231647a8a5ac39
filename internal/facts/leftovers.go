package facts

// Questions about what any cluster, this node's or an earlier one, has put on the machine.
var (
	ClusterTraces = declare[None, Traces]("cluster-traces", minor)
	// PodProcesses counts the processes that run in pods, whichever runtime started them.
	PodProcesses = declare[None, int]("pod-processes")
)

// Traces are those things. Which of them are leftovers is for a check to say.
type Traces struct {
	Installations []Installation `json:"installations,omitempty"`
	// Network is the configuration and address records of a pod network.
	Network    []string `json:"network,omitempty"`
	Interfaces []string `json:"interfaces,omitempty"`
	// Mounts counts those beneath the kubelet's pods.
	Mounts        int      `json:"mounts,omitempty"`
	InTreeVolumes []string `json:"in_tree_volumes,omitempty"`
	// EtcdData is a data directory that kubeadm and RKE1 would both use.
	EtcdData string `json:"etcd_data,omitempty"`
}

// Installation is what one distribution keeps for its cluster.
type Installation struct {
	Distribution Distribution `json:"distribution" redact:"keep" compare:"key"`
	// Files tie the node to that cluster, and a new join writes them again.
	Files []string `json:"files,omitempty"`
	// Precious is what nothing could bring back: etcd data, snapshots, CA keys and server tokens.
	Precious   []string `json:"precious,omitempty"`
	Containers []string `json:"containers,omitempty"`
	// Pins are the hashes by which kubeadm join would name that cluster's CA.
	Pins []string `json:"pins,omitempty"`
}
