package plan

import (
	"strconv"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// DeletePod deletes one pod gracefully, so that its controller replaces it.
type DeletePod struct {
	Credentials facts.Credentials `json:"credentials"`
	Pod         facts.PodName     `json:"pod"`
	UID         string            `json:"uid"`
	// Evict goes through the Eviction API, which keeps disruption budgets.
	Evict bool `json:"evict,omitempty"`
}

func (*DeletePod) key() string            { return "delete_pod" }
func (d *DeletePod) Visit(v Visitor)      { v.DeletePod(d) }
func (*DeletePod) Recovers() bool         { return false }
func (*DeletePod) Scope() Scope           { return ChangesCluster }
func (*DeletePod) ChangedFiles() []string { return nil }
func (*DeletePod) inverse(Trace) inverse  { return notUndone }

func (d *DeletePod) Preview() Preview {
	if d.Evict {
		return Preview{Text: msg.New("step.evict-pod", "pod", d.Pod.String())}
	}
	return Preview{Text: msg.New("step.delete-pod", "pod", d.Pod.String())}
}

// Await waits until a Service has a ready pod.
type Await struct {
	Credentials facts.Credentials `json:"credentials"`
	Service     facts.ServiceRef  `json:"service"`
	// Deleted are the UIDs of pods that do not count, though they may still be listed.
	Deleted []string `json:"deleted,omitempty"`
	// Pods is how many must be ready, where one is not enough.
	Pods int `json:"pods,omitempty"`
	// Retry is the API path of a controller to wake meanwhile: one that was refused waits up to 17 minutes.
	Retry string `json:"retry,omitempty"`
}

func (*Await) key() string            { return "await" }
func (a *Await) Visit(v Visitor)      { v.Await(a) }
func (*Await) Recovers() bool         { return false }
func (*Await) Scope() Scope           { return ReadsOnly }
func (*Await) ChangedFiles() []string { return nil }
func (*Await) inverse(Trace) inverse  { return notUndone }

func (a *Await) Preview() Preview {
	service := a.Service.String()
	switch {
	case a.Pods > 1:
		return Preview{Text: msg.New("step.await-pods", "service", service, "count", strconv.Itoa(a.Pods))}
	case a.Retry != "":
		return Preview{Text: msg.New("step.retry-and-await", "object", ObjectName(a.Retry), "service", service)}
	}
	return Preview{Text: msg.New("step.await", "service", service)}
}
