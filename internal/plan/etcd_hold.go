package plan

import (
	"path"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// Hold stops programs until a Release of the same. Either may be repeated.
type Hold struct {
	Services []facts.Service `json:"services,omitempty"`
	// Manifests are those of static pods, which are renamed to facts.Parked meanwhile.
	Manifests []string `json:"manifests,omitempty"`
	// Copy is released where the only manifest is neither in place nor parked.
	Copy string `json:"copy,omitempty"`
	// Strays is RKE2's server directory, whose etcd and API server outlive its unit.
	Strays string `json:"strays,omitempty"`
	// DataDir is set when etcd is among them. A Hold waits until it is closed, and a Release wants data in it.
	DataDir string `json:"data_dir,omitempty"`
	// Empty lets a Release start a member that joins. A Hold with it found no data, so no undo starts etcd.
	Empty bool `json:"empty,omitempty"`
}

func (*Hold) key() string            { return "hold" }
func (h *Hold) Visit(v Visitor)      { v.Hold(h) }
func (*Hold) Recovers() bool         { return true }
func (*Hold) Scope() Scope           { return ChangesHost }
func (*Hold) ChangedFiles() []string { return nil }

func (h *Hold) Preview() Preview {
	names := strings.Join(h.Names(), ", ")
	switch {
	case h.Manifests != nil:
		return Preview{Text: msg.New("step.hold-pods", "names", names)}
	case h.Strays != "":
		return Preview{Text: msg.New("step.hold-strays", "names", names)}
	}
	return Preview{Text: msg.New("step.hold", "names", names)}
}

func (h *Hold) inverse(Trace) inverse {
	if h.Empty {
		return notUndone
	}
	return undoneBy((*Release)(h))
}

// Names lists what is held.
func (h Hold) Names() (names []string) {
	for _, service := range h.Services {
		names = append(names, service.Name())
	}
	for _, manifest := range h.Manifests {
		names = append(names, path.Base(manifest))
	}
	return names
}

// Release starts what a Hold of the same stopped.
type Release Hold

func (*Release) key() string             { return "release" }
func (r *Release) Visit(v Visitor)       { v.Release(r) }
func (*Release) Recovers() bool          { return true }
func (*Release) Scope() Scope            { return ChangesHost }
func (*Release) ChangedFiles() []string  { return nil }
func (r *Release) inverse(Trace) inverse { return undoneBy((*Hold)(r)) }

func (r *Release) Preview() Preview {
	names := strings.Join(Hold(*r).Names(), ", ")
	switch {
	case r.Copy != "":
		return Preview{Text: msg.New("step.release-copy", "path", r.Copy, "to", r.Manifests[0])}
	case r.Manifests != nil:
		return Preview{Text: msg.New("step.release-pods", "names", names)}
	}
	return Preview{Text: msg.New("step.release", "names", names)}
}

// Gate stops a plan unless something holds at that moment. Exactly one field is set.
type Gate struct {
	// Silent are the other members' ports, none of which may answer.
	Silent []facts.EtcdEndpoint `json:"silent,omitempty"`
	// Gone are the manifests whose pods must have ended. It is waited for.
	Gone []string `json:"gone,omitempty"`
	// Closed is a mount point beneath which no process may hold a file.
	Closed string `json:"closed,omitempty"`
}

func (*Gate) key() string            { return "gate" }
func (g *Gate) Visit(v Visitor)      { v.Gate(g) }
func (*Gate) Recovers() bool         { return true }
func (*Gate) Scope() Scope           { return ReadsOnly }
func (*Gate) ChangedFiles() []string { return nil }

func (g *Gate) Preview() Preview {
	switch {
	case g.Gone != nil:
		return Preview{Text: msg.New("step.gate-gone")}
	case g.Closed != "":
		return Preview{Text: msg.New("step.gate-closed", "path", g.Closed)}
	}
	return Preview{Text: msg.New("step.gate-silent")}
}

func (g *Gate) inverse(Trace) inverse {
	if g.Gone == nil {
		return notUndone
	}
	return undoneBy(g) // the undo holds the same pods, and waits for them too
}
