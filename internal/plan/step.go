package plan

import (
	"slices"

	"k8s-wizard/internal/facts"
)

// Step is one action. Exactly one of its pointers is set.
type Step struct {
	Edit      *Edit      `json:"edit,omitempty"`
	Control   *Control   `json:"control,omitempty"`
	Test      *Test      `json:"test,omitempty"`
	Scale     *Scale     `json:"scale,omitempty"`
	SetField  *SetField  `json:"set_field,omitempty"`
	DeletePod *DeletePod `json:"delete_pod,omitempty"`
	Policy    *Policy    `json:"policy,omitempty"`
	Delete    *Delete    `json:"delete,omitempty"`
	Recreate  *Recreate  `json:"recreate,omitempty"`
	Await     *Await     `json:"await,omitempty"`
	Safeguard *Safeguard `json:"safeguard,omitempty"`
	MoveAside *MoveAside `json:"move_aside,omitempty"`
	PutBack   *PutBack   `json:"put_back,omitempty"`
	Sysctl    *Sysctl    `json:"sysctl,omitempty"`
	Run       *Run       `json:"run,omitempty"`
	Restore   *Restore   `json:"restore,omitempty"`
	Truncate  *Truncate  `json:"truncate,omitempty"`
	Hold      *Hold      `json:"hold,omitempty"`
	Release   *Hold      `json:"release,omitempty"`
	Gate      *Gate      `json:"gate,omitempty"`
	Rebuild   *Rebuild   `json:"rebuild,omitempty"`
	Swap      *Swap      `json:"swap,omitempty"`
	Reset     *Reset     `json:"reset,omitempty"`
	Order     *Order     `json:"order,omitempty"`
	Own       *Own       `json:"own,omitempty"`
	Place     *Place     `json:"place,omitempty"`
	// BeforeUndo is set on a step that gives etcd other data. It copies that data before the step is undone.
	BeforeUndo *Safeguard `json:"before_undo,omitempty"`
	// Commits marks the point of no return: once this step may have acted, the plan has no undo.
	Commits bool `json:"commits,omitempty"`
	// Always marks a clean-up that runs even after an earlier step failed.
	Always bool `json:"always,omitempty"`
}

// Rereads reports whether the step only makes a program pick up its files again.
func (s Step) Rereads() bool {
	return s.Control != nil && s.Control.Rereads() || s.Run != nil && s.Run.Rereads
}

// Final reports whether the step changes something that no undo brings back.
func (s Step) Final() bool { return s.Commits || s.Truncate != nil || s.Run != nil && s.Run.Final() }

// Recovers reports whether it is one of the steps that work on etcd.
func (s Step) Recovers() bool {
	return s.Hold != nil || s.Release != nil || s.Gate != nil || s.Rebuild != nil || s.Swap != nil || s.Reset != nil || s.Order != nil || s.Own != nil || s.Place != nil
}

// Repeatable reports whether running it again does no harm, so that nobody need ask whether it happened.
func (s Step) Repeatable() bool {
	return s.Edit == nil && s.MoveAside == nil && s.Sysctl == nil && s.Object() == "" && (s.Run == nil || s.Run.Undo == nil)
}

// Files lists the host's files and directories that the step changes, as far as it can tell.
func (s Step) Files() []string {
	var files []string
	switch {
	case s.Edit != nil && s.Edit.File.Container == "":
		files = append(files, s.Edit.File.Path)
	case s.MoveAside != nil:
		files = append(files, s.MoveAside.Path)
	case s.PutBack != nil:
		files = append(files, s.PutBack.Path)
	case s.Truncate != nil:
		files = append(files, s.Truncate.Path)
	case s.Run != nil:
		files = append(files, s.Run.Keep...)
	case s.Restore != nil:
		for _, kept := range s.Restore.Files {
			files = append(files, kept.Path)
		}
	}
	return files
}

// Verb is what to do to a service.
type Verb string

const (
	Start   Verb = "start"
	Stop    Verb = "stop"
	Restart Verb = "restart"
	Enable  Verb = "enable"
	Disable Verb = "disable"
	// Mask keeps a unit from starting, even one that a generator writes. It does not stop it.
	Mask   Verb = "mask"
	Unmask Verb = "unmask"
	// Reload has a unit's program read its configuration without ending.
	Reload Verb = "reload"
	// ResetFailed clears a unit's count of restarts, and the start limit that it may have reached.
	ResetFailed Verb = "reset-failed"
	// ReloadUnits makes systemd reread its unit files. It takes no service.
	ReloadUnits Verb = "daemon-reload"
)

// Control acts on a unit or a container.
type Control struct {
	Verb    Verb          `json:"verb"`
	Service facts.Service `json:"service"`
}

// Do is the step that acts on a service.
func Do(verb Verb, service facts.Service) Step {
	return Step{Control: &Control{Verb: verb, Service: service}}
}

// Rereads reports whether the step only makes a program pick up its files again.
func (c Control) Rereads() bool {
	return c.Verb == Restart || c.Verb == Reload || c.Verb == ReloadUnits
}

// Command is the step as an operator would type it. For a unit it is the very
// argument vector that runs; a container is reached through Docker's API.
func (c Control) Command() []string {
	switch {
	case c.Verb == ReloadUnits:
		return []string{"systemctl", string(c.Verb)}
	case c.Service.Container != "":
		return []string{"docker", string(c.Verb), c.Service.Container}
	case c.Verb == Start || c.Verb == Restart:
		// RKE2's and k3s's units have no start timeout, so waiting could last forever.
		return []string{"systemctl", "--no-block", string(c.Verb), c.Service.Unit}
	}
	return []string{"systemctl", string(c.Verb), c.Service.Unit}
}

// Test runs a command in a container that changes nothing and must succeed.
type Test struct {
	Container string   `json:"container"`
	Args      []string `json:"args"`
}

// Command is the step as an operator would type it.
func (t Test) Command() []string {
	return slices.Concat([]string{"docker", "exec", t.Container}, t.Args)
}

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
