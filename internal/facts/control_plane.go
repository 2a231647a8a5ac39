package facts

import "time"

// Questions about the control plane and the ways to it. All are answered from files.
var (
	APIServerFiles = declare[string, APIServerManifest]("api-server-files")
	PodLogs        = declare[PodLogQuery, PodLog]("pod-log", minor)
	Balancers      = declare[string, []Balancer]("balancers")
	ClusterRanges  = declare[None, Ranges]("cluster-ranges", dependsOnRole)
	SupervisorKey  = declare[string, Setting]("supervisor-key")
	KubeletFlag    = declare[string, Setting]("kubelet-flag")
)

// APIServerManifest is what a static pod directory holds of the API server.
type APIServerManifest struct {
	// Path is empty when no manifest there declares it.
	Path string `json:"path,omitempty"`
	Port int    `json:"port,omitempty" compare:"number"`
	// Sibling is the controller manager's or scheduler's manifest, and SiblingTag its image's.
	Sibling    string `json:"sibling,omitempty"`
	SiblingTag string `json:"sibling_tag,omitempty"`
	// Copies lie where the kubelet does not read them. They are sought only when Path is empty.
	Copies []ManifestCopy `json:"copies,omitempty"`
	// Encryption is an EncryptionConfiguration beside the directory. It is sought only when there are Copies.
	Encryption string `json:"encryption,omitempty"`
	// Virtual lists the addresses that kube-vip or keepalived on this node may take.
	Virtual []Setting `json:"virtual,omitempty"`
}

// ManifestCopy is an API server manifest that only root can have written.
type ManifestCopy struct {
	Path string `json:"path"`
	Tag  string `json:"tag"`
	// Predates is how long it had lain there untouched when the manifest directory last changed.
	Predates time.Duration `json:"predates,omitempty"`
	// Encrypts is set when it has --encryption-provider-config.
	Encrypts bool `json:"encrypts,omitempty"`
}

// PodLogQuery names a container of any pod whose name begins with Pod.
type PodLogQuery struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Container string `json:"container"`
}

// PodLog is the log file last written; Path is empty when there is none.
type PodLog struct {
	Path     string `json:"path,omitempty"`
	Restarts int    `json:"restarts,omitempty" compare:"number"`
	// Begun is how long ago its first line was written, or without one, the file.
	Begun    time.Duration `json:"begun,omitempty"`
	Age      time.Duration `json:"age,omitempty"`
	LastLine string        `json:"last_line,omitempty" compare:"ignore"`
}

// Balancer is the saved state of one of an RKE2 or k3s agent's load balancers.
type Balancer struct {
	Path string `json:"path"`
	// Configured is the host and port of its server URL.
	Configured string   `json:"configured" redact:"host"`
	Remembered []string `json:"remembered,omitempty" redact:"host"`
}

// Ranges are the cluster's address ranges, as far as this node's files tell them.
type Ranges struct {
	Pods     []Setting `json:"pods,omitempty"`
	Services []Setting `json:"services,omitempty"`
}
