package kube

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The types of a node's addresses.
const (
	NodeInternalIP = "InternalIP"
	NodeExternalIP = "ExternalIP"
)

type Node struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              NodeSpec   `json:"spec"`
	Status            NodeStatus `json:"status"`
}

type NodeSpec struct {
	Unschedulable bool    `json:"unschedulable"`
	Taints        []Taint `json:"taints"`
}

type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Effect string `json:"effect"`
}

type NodeStatus struct {
	Addresses  []NodeAddress  `json:"addresses"`
	Conditions []Condition    `json:"conditions"`
	NodeInfo   NodeSystemInfo `json:"nodeInfo"`
}

type NodeAddress struct {
	Type    string `json:"type"`
	Address string `json:"address"`
}

type NodeSystemInfo struct {
	BootID         string `json:"bootID"`
	KubeletVersion string `json:"kubeletVersion"`
}
