package facts

import "time"

// Questions for the Kubernetes API.
const (
	NodeObject   Kind[NodeQuery, Registration] = "node-object"
	Webhooks     Kind[Credentials, []Webhook]  = "webhooks"
	BackendState Kind[BackendQuery, Backend]   = "webhook-backend"
	DryRun       Kind[DryRunQuery, Admission]  = "dry-run"
)

// NodeQuery names a Node object.
type NodeQuery struct {
	Credentials Credentials `json:"credentials"`
	Name        string      `json:"name"`
}

// Registration is the cluster's view of a node.
type Registration struct {
	Found bool `json:"found"`
	Ready bool `json:"ready,omitempty"`
	// NotReady is the Ready condition's message.
	NotReady string `json:"not_ready,omitempty"`
	// Namesake lists the Node's addresses when another machine, or an earlier boot, wrote its status.
	Namesake []string `json:"namesake,omitempty"`
	// Version is the kubelet's, as it said in this boot, Reported ago.
	Version  string        `json:"version,omitempty"`
	Reported time.Duration `json:"reported,omitempty"`
	// Heartbeat is the age of the kubelet's lease; nil when it holds none.
	Heartbeat *time.Duration `json:"heartbeat,omitempty"`
}

// ServiceRef is a Service port that the API server calls.
type ServiceRef struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Port      int32  `json:"port"`
}

func (s ServiceRef) String() string { return s.Namespace + "/" + s.Name }

// Webhook is one admission webhook.
type Webhook struct {
	Name          string `json:"name"`
	Configuration string `json:"configuration"`
	Mutating      bool   `json:"mutating,omitempty"`
	FailsOpen     bool   `json:"fails_open,omitempty"`
	// GatesOwnPods is set when it may be asked about creating pods in its Service's namespace.
	GatesOwnPods bool `json:"gates_own_pods,omitempty"`
	// Service is nil for a webhook called by URL.
	Service *ServiceRef `json:"service,omitempty"`
}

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
	External    bool         `json:"external,omitempty"`
	Selector    string       `json:"selector,omitempty"`
	Endpoints   []Endpoint   `json:"endpoints,omitempty"`
	Pods        []Pod        `json:"pods,omitempty"`
	Deployments []Deployment `json:"deployments,omitempty"`
}

// Endpoint is a ready address of a Service.
type Endpoint struct {
	Address string `json:"address"`
	Pod     string `json:"pod,omitempty"`
}

// Pod is a pod that a Service selects.
type Pod struct {
	Name  string `json:"name"`
	UID   string `json:"uid"`
	Node  string `json:"node,omitempty"`
	Ready bool   `json:"ready,omitempty"`
	// State is the phase, or the reason a container or the scheduler gives.
	State   string `json:"state"`
	Message string `json:"message,omitempty"`
	// Controlled is set when a controller replaces the pod once it is deleted.
	Controlled bool  `json:"controlled,omitempty"`
	Restarts   int32 `json:"restarts,omitempty"`
	LastExit   *Exit `json:"last_exit,omitempty"`
}

// Exit is how a container last ended.
type Exit struct {
	Reason string        `json:"reason"`
	Code   int32         `json:"code"`
	Ago    time.Duration `json:"ago"`
}

// Deployment is a Deployment whose pods a Service selects.
type Deployment struct {
	Name     string `json:"name"`
	Replicas int32  `json:"replicas"`
}

// DryRunQuery asks for a server-side dry run that this webhook must see.
type DryRunQuery struct {
	Credentials Credentials `json:"credentials"`
	Webhook     Webhook     `json:"webhook"`
}

// Admission is the result of a dry run. Request is empty when no request could
// be built that is sure to reach the webhook.
type Admission struct {
	Request string `json:"request,omitempty"`
	// Answered is set when the webhook allowed or denied it: either way it works.
	Answered bool `json:"answered,omitempty"`
	// CallFailed is set when the API server could not call this webhook.
	CallFailed bool   `json:"call_failed,omitempty"`
	Error      string `json:"error,omitempty"`
}
