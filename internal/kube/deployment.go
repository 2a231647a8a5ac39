package kube

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

type Deployment struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              DeploymentSpec   `json:"spec"`
	Status            DeploymentStatus `json:"status"`
}

type DeploymentSpec struct {
	Template PodTemplateSpec `json:"template"`
}

type PodTemplateSpec struct {
	Spec PodSpec `json:"spec"`
}

type DeploymentStatus struct {
	ObservedGeneration int64 `json:"observedGeneration"`
	Replicas           int32 `json:"replicas"`
	UpdatedReplicas    int32 `json:"updatedReplicas"`
	AvailableReplicas  int32 `json:"availableReplicas"`
}

// Scale has all that the API server reads of one.
type Scale struct {
	APIVersion        string `json:"apiVersion"`
	Kind              string `json:"kind"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              ScaleSpec `json:"spec"`
}

type ScaleSpec struct {
	Replicas int32 `json:"replicas"`
}
