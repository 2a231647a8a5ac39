package facts

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// ThisNode detects what is installed here and where its parts are.
var ThisNode = declare[None, Node]("node", timeouts(4), dependsOnRole)

// Distribution is the installer that laid this node out.
type Distribution string

const (
	NoKubernetes Distribution = "none"
	Kubeadm      Distribution = "kubeadm"
	RKE1         Distribution = "rke1"
	RKE2         Distribution = "rke2"
	K3s          Distribution = "k3s"
	// OtherKubelet is a kubelet unit that some other installer set up.
	OtherKubelet Distribution = "other"
	// EtcdAlone is a host with an etcd unit and no kubelet.
	EtcdAlone Distribution = "etcd"
)

// Role is a job this node does in its cluster.
type Role string

const (
	EtcdRole         Role = "etcd"
	ControlPlaneRole Role = "control-plane"
	WorkerRole       Role = "worker"
)

// Node is the machine and the Kubernetes on it.
type Node struct {
	Hostname string `json:"hostname" redact:"node" compare:"ignore"`
	OS       string `json:"os"`
	Kernel   string `json:"kernel"`
	// Arch uses Go's names: amd64, arm64.
	Arch       string        `json:"arch"`
	Privileged bool          `json:"privileged"`
	CgroupV2   bool          `json:"cgroup_v2"`
	Uptime     time.Duration `json:"uptime"`
	Addresses  []Address     `json:"addresses,omitempty"`

	Distribution Distribution `json:"distribution" redact:"keep"`
	Roles        []Role       `json:"roles,omitempty" redact:"keep"`
	// Version is the kubelet's, empty when it could not be read.
	Version string  `json:"version,omitempty"`
	Layout  Layout  `json:"layout"`
	Kubelet Kubelet `json:"kubelet"`
	// RancherServer is the rancher/rancher container, if this host has one.
	RancherServer *Container `json:"rancher_server,omitempty"`
	// Gaps are the places detection could not look.
	Gaps []Problem `json:"gaps,omitempty"`
	// JudgedNames is set in a redacted bundle, whose pseudonyms cannot be judged in the names' place.
	JudgedNames []JudgedName `json:"judged_names,omitempty" compare:"ignore"`
}

// JudgedName says whether the name behind a pseudonym could be a Node's.
type JudgedName struct {
	Name  string `json:"node_name" redact:"node" compare:"ignore"`
	Valid bool   `json:"valid"`
}

// Address is one IP address of this host, loopback excluded.
type Address struct {
	IP           string `json:"ip"`
	Interface    string `json:"interface" compare:"key"`
	DefaultRoute bool   `json:"default_route,omitempty"`
}

// Has reports whether the node does that job.
func (n Node) Has(role Role) bool { return slices.Contains(n.Roles, role) }

// HasCilium reports whether Cilium, which can take the place of kube-proxy, has set up this host.
func (n Node) HasCilium() bool {
	return slices.ContainsFunc(n.Addresses, func(a Address) bool { return a.Interface == "cilium_host" })
}

// LacksKubernetes reports whether none was found, though the wizard saw all that this user can.
func (n Node) LacksKubernetes() bool {
	return n.Distribution == NoKubernetes && (len(n.Gaps) == 0 || !n.Privileged)
}

// IsSelf reports whether host, a name or an address, means this machine.
func (n Node) IsSelf(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || slices.ContainsFunc(n.Addresses, func(a Address) bool { return a.IP == ip.String() })
	}
	return host == "localhost" || strings.EqualFold(host, n.Hostname) || strings.EqualFold(host, n.Kubelet.NodeName)
}

// Kubelet is the kubelet's effective configuration.
type Kubelet struct {
	NodeName string `json:"node_name,omitempty" redact:"node" compare:"ignore"`
	// OwnName is the name that the kubelet gives itself, where its certificate has another.
	OwnName string `json:"own_name,omitempty" redact:"node"`
	// ClientCA is the file by which it verifies its own clients.
	ClientCA      string  `json:"client_ca,omitempty"`
	NodeIP        string  `json:"node_ip,omitempty"`
	CloudProvider string  `json:"cloud_provider,omitempty"`
	CgroupDriver  Setting `json:"cgroup_driver"`
	// DriverFromCRI is the KubeletCgroupDriverFromCRI gate: "true", "false" or unset.
	DriverFromCRI string `json:"driver_from_cri,omitempty"`
	StaticPodDir  string `json:"static_pod_dir,omitempty"`
	// Binary is the kubelet's path, when it runs straight from a unit.
	Binary string `json:"binary,omitempty"`
	// HostsFile is the hosts file the kubelet sees; a container has its own copy.
	HostsFile string         `json:"hosts_file,omitempty"`
	Storage   KubeletStorage `json:"storage,omitzero"`
	// Problem is set when some of the configuration could not be read.
	Problem *Problem `json:"problem,omitempty"`
}

// Minor is the 23 of v1.23.6.
func Minor(version string) (minor int, known bool) {
	var major int
	_, err := fmt.Sscanf(version, "v%d.%d", &major, &minor)
	return minor, err == nil
}
