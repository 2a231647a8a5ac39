package plan

import (
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// Safeguard makes a verified copy of directories.
type Safeguard struct {
	// Closed is a data directory, which no process may hold open during the copy.
	Closed string   `json:"closed,omitempty"`
	Others []string `json:"others,omitempty"`
	// Member is a live one, of which a snapshot is taken instead.
	Member *facts.EtcdEndpoint `json:"member,omitempty"`
	// Into is the directory that the operator chose instead of the state directory.
	Into string `json:"into,omitempty"`
	// KeepFree is the room that must be left on its disk; zero for 15%.
	KeepFree int64 `json:"keep_free,omitempty"`
}

func (*Safeguard) key() string            { return "safeguard" }
func (s *Safeguard) Visit(v Visitor)      { v.Safeguard(s) }
func (*Safeguard) Recovers() bool         { return false }
func (*Safeguard) Scope() Scope           { return WritesCopy }
func (*Safeguard) ChangedFiles() []string { return nil }
func (*Safeguard) inverse(Trace) inverse  { return notUndone }

func (s *Safeguard) Preview() Preview {
	paths, dir := strings.Join(s.Paths(), ", "), path.Join(s.Into, s.Folder())
	switch {
	case s.Member != nil:
		return Preview{Text: msg.New("step.safeguard-live", "paths", paths, "dir", dir)}
	case s.Into != "":
		return Preview{Text: msg.New("step.safeguard-into", "paths", paths, "dir", dir)}
	}
	return Preview{Text: msg.New("step.safeguard", "paths", paths)}
}

// Folder holds the copies, in the state directory or in Into.
func (s Safeguard) Folder() string {
	if s.Into != "" {
		return "wizard-safeguard"
	}
	return "safeguard"
}

// Paths lists all that is copied.
func (s Safeguard) Paths() []string {
	paths := slices.Concat([]string{s.Closed}, s.Others)
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}
