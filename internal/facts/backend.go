package facts

import (
	"path"
	"strings"
	"time"
)

// Questions about what stands behind a Service that the API server calls.
var (
	BackendState = declare[BackendQuery, Backend]("webhook-backend")
	PodHistory   = declare[PodQuery, History]("pod-history")
	// IngressPolicies names the NetworkPolicies that limit who may connect to a pod.
	IngressPolicies = declare[PodQuery, []string]("ingress-policies")
)

// BackendQuery names the Service behind a webhook.
type BackendQuery struct {
	Credentials Credentials `json:"credentials"`
	Service     ServiceRef  `json:"service"`
}

// Backend is a Service and all that stands behind it.
type Backend struct {
	Found   bool `json:"found"`
	HasPort bool `json:"has_port,omitempty"`
	// External is set for an ExternalName Service, which has no endpoints.
	External bool `json:"external,omitempty"`
	// Address is its cluster IP or external name, with the port; empty for a headless one.
	Address   string     `json:"address,omitempty" redact:"host"`
	Selector  string     `json:"selector,omitempty"`
	Endpoints []Endpoint `json:"endpoints,omitempty"`
	Pods      []Pod      `json:"pods,omitempty"`
	// Workloads are those whose pods it selects, and Others the rest of its namespace's.
	// They are read only when no pod is ready.
	Workloads []Workload `json:"deployments,omitempty"`
	Others    []Workload `json:"others,omitempty"`
}

// Endpoint is a ready address of a Service.
type Endpoint struct {
	Address string `json:"address" redact:"host"`
	Pod     string `json:"pod,omitempty"`
}

// Pod is a pod that a Service selects.
type Pod struct {
	Name  string `json:"name"`
	UID   string `json:"uid" compare:"ignore"`
	Node  string `json:"node,omitempty" redact:"node"`
	Ready bool   `json:"ready,omitempty"`
	// State is the phase, or the reason a container or the scheduler gives.
	State   string `json:"state"`
	Message string `json:"message,omitempty"`
	// Controlled is set when one of Kubernetes' own controllers replaces the pod once it is deleted.
	Controlled bool `json:"controlled,omitempty"`
	// Movable is set when that happens at once, on any node, even if this pod's is down.
	Movable  bool  `json:"movable,omitempty"`
	Restarts int32 `json:"restarts,omitempty" compare:"number"`
	LastExit *Exit `json:"last_exit,omitempty"`
	// UnexplainedRestart is how long ago a container was restarted whose earlier run has left no record.
	// That happens when the dead container is pruned, by hand or by the kubelet.
	UnexplainedRestart *time.Duration `json:"unexplained_restart,omitempty"`
}

// Exit is how a container last ended.
type Exit struct {
	Container string        `json:"container,omitempty"`
	Reason    string        `json:"reason"`
	Code      int32         `json:"code" compare:"number"`
	Ago       time.Duration `json:"ago"`
	// MemoryLimit is that container's; empty when it has none.
	MemoryLimit string `json:"memory_limit,omitempty"`
}

// The kinds of workload, as the API names their collections.
const (
	Deployments  = "deployments"
	StatefulSets = "statefulsets"
	DaemonSets   = "daemonsets"
)

// Workload is a controller of pods.
type Workload struct {
	// Kind may be empty in a saved bundle, and then means Deployments.
	Kind     string `json:"kind,omitempty"`
	Name     string `json:"name"`
	Replicas int32  `json:"replicas" compare:"number"`
	// Labels are its pods'.
	Labels string `json:"labels,omitempty"`
	// Creator is the API path of what creates its pods: a Deployment's ReplicaSet, or itself.
	Creator string `json:"creator,omitempty"`
	// Blocked is why Creator cannot.
	Blocked string `json:"blocked,omitempty"`
}

// WorkloadPath is where a workload is in the API.
func WorkloadPath(namespace, kind, name string) string {
	return path.Join("/apis/apps/v1/namespaces", namespace, kind, name)
}

// CorePath is where a namespace's objects of the core group are in the API.
func CorePath(namespace string, rest ...string) string {
	return path.Join("/api/v1/namespaces", namespace, strings.Join(rest, "/"))
}

// PodQuery names a pod.
type PodQuery struct {
	Credentials Credentials `json:"credentials"`
	Pod         PodName     `json:"pod"`
}

// History is why a pod is as it is. A part that could not be read is empty, and Unread says why.
type History struct {
	// Events are its latest warnings, oldest first.
	Events []string `json:"events,omitempty"`
	// Log is the end of what its container wrote before it last ended.
	Log string `json:"log,omitempty"`
	// NodeDown is the reason that its node is not Ready.
	NodeDown string `json:"node_down,omitempty"`
	// NodeDownFor is since when, or zero if that is not known.
	NodeDownFor time.Duration `json:"node_down_for,omitempty"`
	// OtherNode is a Ready one that could take the pod. It is sought only while its own is down.
	OtherNode string `json:"other_node,omitempty"`
	// Budget names a PodDisruptionBudget that covers the pod while it is ready, and allows no eviction now.
	Budget string `json:"budget,omitempty"`
	// Pressure lists that node's conditions which should not hold, and do.
	Pressure []string `json:"pressure,omitempty"`
	// NodeRead is set once the node's conditions are known.
	NodeRead bool     `json:"node_read,omitempty"`
	Unread   *Problem `json:"unread,omitempty"`
}
