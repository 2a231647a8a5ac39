package kube

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The phases of a pod, and the types and statuses of conditions.
const (
	PodSucceeded = "Succeeded"
	PodFailed    = "Failed"

	PodReady               = "Ready"
	PodScheduled           = "PodScheduled"
	NodeReady              = "Ready"
	NodeDiskPressure       = "DiskPressure"
	NodeNetworkUnavailable = "NetworkUnavailable"

	ConditionTrue    = "True"
	ConditionUnknown = "Unknown"
)

// Condition is a pod's or a node's.
type Condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`

	LastTransitionTime metav1.Time `json:"lastTransitionTime"`
}

type PodStatus struct {
	Phase                 string            `json:"phase"`
	Reason                string            `json:"reason"`
	Message               string            `json:"message"`
	Conditions            []Condition       `json:"conditions"`
	InitContainerStatuses []ContainerStatus `json:"initContainerStatuses"`
	ContainerStatuses     []ContainerStatus `json:"containerStatuses"`
}

type ContainerStatus struct {
	Name                 string         `json:"name"`
	Ready                bool           `json:"ready"`
	RestartCount         int32          `json:"restartCount"`
	State                ContainerState `json:"state"`
	LastTerminationState ContainerState `json:"lastState"`
}

type ContainerState struct {
	Waiting    *ContainerStateWaiting    `json:"waiting"`
	Running    *ContainerStateRunning    `json:"running"`
	Terminated *ContainerStateTerminated `json:"terminated"`
}

type ContainerStateRunning struct {
	StartedAt metav1.Time `json:"startedAt"`
}

type ContainerStateWaiting struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

type ContainerStateTerminated struct {
	Reason     string      `json:"reason"`
	ExitCode   int32       `json:"exitCode"`
	FinishedAt metav1.Time `json:"finishedAt"`
}

type Event struct {
	metav1.ObjectMeta `json:"metadata"`
	Reason            string           `json:"reason"`
	Message           string           `json:"message"`
	EventTime         metav1.MicroTime `json:"eventTime"`
	LastTimestamp     metav1.Time      `json:"lastTimestamp"`
	Series            *EventSeries     `json:"series"`
}

type EventSeries struct {
	LastObservedTime metav1.MicroTime `json:"lastObservedTime"`
}
