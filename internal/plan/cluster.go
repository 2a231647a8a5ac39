package plan

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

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

func (*Scale) key() string            { return "scale" }
func (s *Scale) Visit(v Visitor)      { v.Scale(s) }
func (*Scale) Recovers() bool         { return false }
func (*Scale) Scope() Scope           { return ChangesCluster }
func (*Scale) ChangedFiles() []string { return nil }

func (s *Scale) Preview() Preview {
	kind := "Deployment"
	if s.Kind == facts.StatefulSets {
		kind = "StatefulSet"
	}
	from, to := strconv.Itoa(int(s.From)), strconv.Itoa(int(s.To))
	return Preview{
		Text: msg.New("step.scale", "kind", kind, "name", s.Namespace+"/"+s.Deployment, "from", from, "to", to),
	}
}

func (s *Scale) inverse(Trace) inverse {
	back := *s
	back.From, back.To = s.To, s.From
	return undoneBy(&back)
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

func (*SetField) key() string            { return "set_field" }
func (s *SetField) Visit(v Visitor)      { v.SetField(s) }
func (*SetField) Recovers() bool         { return false }
func (*SetField) Scope() Scope           { return ChangesCluster }
func (*SetField) ChangedFiles() []string { return nil }

func (s *SetField) Preview() Preview {
	switch {
	case s.Source != nil:
		source := ObjectName(s.Source.Object) + " " + s.Source.Field.String()
		return Preview{Text: msg.New("step.copy-field", "field", s.Name(), "source", source)}
	case facts.IsDigest(s.To):
		return Preview{Text: msg.New("step.restore-field", "field", s.Name())}
	case facts.IsDigest(s.From) && s.To == facts.Absent:
		return Preview{Text: msg.New("step.remove-field", "field", s.Name())}
	}
	return Preview{Text: msg.New("step.set-field", "field", s.Name(), "from", s.From, "to", s.To)}
}

func (s *SetField) inverse(trace Trace) inverse {
	back := *s
	back.From, back.To, back.Source, back.Backup = s.To, s.From, nil, trace.Backup
	return undoneBy(&back)
}

// Source is a field to copy.
type Source struct {
	Object string      `json:"object"`
	Field  facts.Field `json:"field"`
}

// Name is the object and the field as kubectl would name them.
func (s SetField) Name() string { return ObjectName(s.Object) + " " + s.Field.String() }

// ValueMatches reports whether a field's value is the one that a step names.
func ValueMatches(value, named string) bool { return value == named || facts.Brief(value) == named }

// Policy makes webhooks of one configuration fail open, or fail closed again. The same write
// keeps facts.RelaxedMark, so that any wizard on any node can tell what was left relaxed.
type Policy struct {
	Credentials facts.Credentials `json:"credentials"`
	Object      string            `json:"object"`
	Webhooks    []string          `json:"webhooks"`
	Relax       bool              `json:"relax,omitempty"`
}

func (*Policy) key() string            { return "policy" }
func (p *Policy) Visit(v Visitor)      { v.Policy(p) }
func (*Policy) Recovers() bool         { return false }
func (*Policy) Scope() Scope           { return ChangesCluster }
func (*Policy) ChangedFiles() []string { return nil }

func (p *Policy) Preview() Preview {
	object, names := ObjectName(p.Object), strings.Join(p.Webhooks, ", ")
	if p.Relax {
		return Preview{Text: msg.New("step.relax", "object", object, "names", names)}
	}
	return Preview{Text: msg.New("step.enforce", "object", object, "names", names)}
}

func (p *Policy) inverse(trace Trace) inverse {
	if trace.cleanUp { // it ended the plan's own relaxation, which no undo brings back
		return notUndone
	}
	back := *p
	back.Relax = !p.Relax
	return undoneBy(&back)
}

// Delete deletes that very object.
type Delete struct {
	Credentials facts.Credentials `json:"credentials"`
	Object      string            `json:"object"`
	UID         string            `json:"uid"`
	// Regenerated is set when its program will make a new one, which the undo may displace.
	Regenerated bool `json:"regenerated,omitempty"`
}

func (*Delete) key() string            { return "delete" }
func (d *Delete) Visit(v Visitor)      { v.Delete(d) }
func (*Delete) Recovers() bool         { return false }
func (*Delete) Scope() Scope           { return ChangesCluster }
func (*Delete) ChangedFiles() []string { return nil }

func (d *Delete) Preview() Preview {
	return Preview{Text: msg.New("step.delete-object", "object", ObjectName(d.Object))}
}

func (d *Delete) inverse(trace Trace) inverse {
	return undoneBy(&Recreate{
		Credentials: d.Credentials, Object: d.Object, Backup: trace.Backup, Displaces: d.Regenerated,
	})
}

// Recreate is the undo of a Delete.
type Recreate struct {
	Credentials facts.Credentials `json:"credentials"`
	Object      string            `json:"object"`
	Backup      string            `json:"backup"`
	Displaces   bool              `json:"displaces,omitempty"`
}

func (*Recreate) key() string            { return "recreate" }
func (r *Recreate) Visit(v Visitor)      { v.Recreate(r) }
func (*Recreate) Recovers() bool         { return false }
func (*Recreate) Scope() Scope           { return ChangesCluster }
func (*Recreate) ChangedFiles() []string { return nil }
func (*Recreate) inverse(Trace) inverse  { return notUndone }

func (r *Recreate) Preview() Preview {
	return Preview{Text: msg.New("step.restore", "paths", ObjectName(r.Object))}
}
