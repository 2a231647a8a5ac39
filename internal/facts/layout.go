package facts

// Layout says where this node's distribution keeps things. How it does them is in distro.Profile.
type Layout struct {
	// Kubelet is the service to restart to restart the kubelet.
	Kubelet Service `json:"kubelet"`
	// KubeletIsChild is set where that service relaunches the kubelet by itself,
	// so the service's own state says nothing about it.
	KubeletIsChild bool      `json:"kubelet_is_child,omitempty"`
	KubeletLog     LogSource `json:"kubelet_log"`
	// SupervisorLog is set where RKE2 or k3s logs to a file, and not to the journal.
	SupervisorLog LogSource `json:"supervisor_log,omitzero"`
	// RuntimeLog is set where the runtime logs to a file, and not to its service's journal.
	RuntimeLog LogSource `json:"runtime_log,omitzero"`
	// Agentless is set on a k3s server that runs no kubelet and no runtime, and has no Node.
	Agentless bool `json:"agentless,omitempty"`
	// ServerPorts are those on which a k3s server takes other nodes' calls.
	ServerPorts []int `json:"server_ports,omitempty"`
	// Kubeconfig holds the kubelet's own credentials.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// Admin is empty on a node that holds no administrator's credentials.
	Admin   Credentials `json:"admin"`
	Runtime Runtime     `json:"runtime"`
	// Components are the containers that make up the node, where Docker runs it.
	Components []string `json:"components,omitempty"`
	// APIProxy is the container that forwards 127.0.0.1:6443 to the control plane.
	APIProxy string `json:"api_proxy,omitempty"`
	// WithoutRancher is set on an RKE1 node that the rke command set up.
	WithoutRancher bool `json:"without_rancher,omitempty"`
	// Etcd is nil on a node that is no etcd member.
	Etcd *Etcd `json:"etcd,omitempty"`
	// SQLite is the file in which a k3s server without etcd keeps the cluster.
	SQLite string `json:"sqlite,omitempty"`
}

// Service is a systemd unit or a Docker container. Exactly one field is set.
type Service struct {
	Unit      string `json:"unit,omitempty"`
	Container string `json:"container,omitempty"`
}

// Name is the unit's or container's name.
func (s Service) Name() string { return s.Unit + s.Container }

// RuntimeName names a container runtime.
type RuntimeName string

const (
	Docker     RuntimeName = "docker"
	Containerd RuntimeName = "containerd"
	CRIO       RuntimeName = "cri-o"
	OtherCRI   RuntimeName = "cri"
)

// Runtime is the container runtime the kubelet really uses.
type Runtime struct {
	// Name is empty when the kubelet's configuration could not be read.
	Name    RuntimeName `json:"name,omitempty"`
	Socket  string      `json:"socket,omitempty"`
	Service Service     `json:"service"`
	Config  string      `json:"config,omitempty"`
	// Generated is set when Config is rewritten at every start, so an edit is lost.
	Generated bool `json:"generated,omitempty"`
	// Shim is the socket of a cri-dockerd that runs on the host.
	Shim string `json:"shim,omitempty"`
	// Dockershim is set when the kubelet talks to Docker without cri-dockerd.
	Dockershim bool `json:"dockershim,omitempty"`
}

// Credentials say how to reach the Kubernetes API. They hold paths, never keys.
type Credentials struct {
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// ViaClusterState uses Kubeconfig only to read RKE1's administrator from the cluster.
	ViaClusterState bool `json:"via_cluster_state,omitempty"`
}
