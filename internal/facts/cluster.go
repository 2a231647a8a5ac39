package facts

import "time"

// NodeObject asks the API what it knows of a node.
var NodeObject = declare[NodeQuery, Registration]("node-object", minor)

// NodeQuery names a Node object.
type NodeQuery struct {
	Credentials Credentials `json:"credentials"`
	Name        string      `json:"name"`
}

// OwnObject asks about this node's Node object, with the kubelet's credentials.
func (n Node) OwnObject() NodeQuery {
	return NodeQuery{Credentials: Credentials{Kubeconfig: n.Layout.Kubeconfig}, Name: n.Kubelet.NodeName}
}

// Registration is the cluster's view of a node.
type Registration struct {
	Found bool `json:"found"`
	Ready bool `json:"ready,omitempty"`
	// NotReady is the Ready condition's message.
	NotReady string `json:"not_ready,omitempty"`
	// NotReadyFor is how long that condition has been as it is.
	NotReadyFor time.Duration `json:"not_ready_for,omitempty"`
	// Namesake lists the Node's addresses when another machine, or an earlier boot, wrote its status.
	Namesake []string `json:"namesake,omitempty" redact:"host"`
	// Version is the kubelet's, as it said in this boot.
	Version string `json:"version,omitempty"`
	// Heartbeat is the age of the kubelet's lease; nil when it holds none.
	Heartbeat *time.Duration `json:"heartbeat,omitempty"`
}
