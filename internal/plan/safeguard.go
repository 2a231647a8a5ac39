package plan

import (
	"slices"

	"k8s-wizard/internal/facts"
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

// Folder holds the copies, in the state directory or in Into.
func (s Safeguard) Folder() string {
	if s.Into != "" {
		return "wizard-safeguard"
	}
	return "safeguard"
}

// Paths lists all that is copied.
func (s Safeguard) Paths() []string {
	return slices.DeleteFunc(slices.Concat([]string{s.Closed}, s.Others), func(path string) bool { return path == "" })
}
