package plan

import (
	"cmp"
	"path"
	"strings"

	"k8s-wizard/internal/facts"
)

// Object is the API path of the object that the step changes, and that is saved first; empty if there is none.
func (s Step) Object() string {
	object, _ := s.Where()
	return object
}

// Where is that path, and the credentials to reach it with.
func (s Step) Where() (string, facts.Credentials) {
	switch {
	case s.Scale != nil:
		return s.Scale.Object(), s.Scale.Credentials
	case s.SetField != nil:
		return s.SetField.Object, s.SetField.Credentials
	case s.Policy != nil:
		return s.Policy.Object, s.Policy.Credentials
	case s.Delete != nil:
		return s.Delete.Object, s.Delete.Credentials
	case s.Recreate != nil:
		return s.Recreate.Object, s.Recreate.Credentials
	}
	return "", facts.Credentials{}
}

// ObjectName names an API path as kubectl would, with its namespace if it has one.
func ObjectName(object string) string {
	name := path.Base(path.Dir(object)) + "/" + path.Base(object)
	if _, rest, namespaced := strings.Cut(object, "/namespaces/"); namespaced {
		namespace, _, _ := strings.Cut(rest, "/")
		return name + " (" + namespace + ")"
	}
	return name
}

// Scale sets a workload's replicas, provided they are still From.
type Scale struct {
	Credentials facts.Credentials `json:"credentials"`
	Namespace   string            `json:"namespace"`
	// Deployment is its name. Kind is empty unless it is no Deployment.
	Deployment string `json:"deployment"`
	Kind       string `json:"kind,omitempty"`
	From       int32  `json:"from"`
	To         int32  `json:"to"`
}

// Object is the workload's API path.
func (s Scale) Object() string {
	return facts.WorkloadPath(s.Namespace, cmp.Or(s.Kind, facts.Deployments), s.Deployment)
}

// SetField changes one field of an API object, provided it still holds From.
type SetField struct {
	Credentials facts.Credentials `json:"credentials"`
	// Object is its path in the API.
	Object string      `json:"object"`
	Field  facts.Field `json:"field"`
	// From and To are compact JSON or a digest of that, and facts.Absent where the field is.
	From string `json:"from"`
	To   string `json:"to"`
	// Where To is a digest, its value is in another object, or in this one as it was saved.
	Source *Source `json:"source,omitempty"`
	Backup string  `json:"backup,omitempty"`
}

// Source is a field to copy.
type Source struct {
	Object string      `json:"object"`
	Field  facts.Field `json:"field"`
}

// Name is the object and the field as kubectl would name them.
func (s SetField) Name() string { return ObjectName(s.Object) + " " + s.Field.String() }

// Holds reports whether a field's value is the one that a step names.
func Holds(value, named string) bool { return value == named || facts.Brief(value) == named }

// Policy makes webhooks of one configuration fail open, or fail closed again. The same write
// keeps facts.RelaxedMark, so that any wizard on any node can tell what was left relaxed.
type Policy struct {
	Credentials facts.Credentials `json:"credentials"`
	Object      string            `json:"object"`
	Webhooks    []string          `json:"webhooks"`
	Relax       bool              `json:"relax,omitempty"`
}

// Delete deletes that very object.
type Delete struct {
	Credentials facts.Credentials `json:"credentials"`
	Object      string            `json:"object"`
	UID         string            `json:"uid"`
	// Regenerated is set when its program will make a new one, which the undo may displace.
	Regenerated bool `json:"regenerated,omitempty"`
}

// Recreate is the undo of a Delete.
type Recreate struct {
	Credentials facts.Credentials `json:"credentials"`
	Object      string            `json:"object"`
	Backup      string            `json:"backup"`
	Displaces   bool              `json:"displaces,omitempty"`
}

// DeletePod deletes one pod gracefully, so that its controller replaces it.
type DeletePod struct {
	Credentials facts.Credentials `json:"credentials"`
	Pod         facts.PodName     `json:"pod"`
	UID         string            `json:"uid"`
	// Evict goes through the Eviction API, which keeps disruption budgets.
	Evict bool `json:"evict,omitempty"`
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
