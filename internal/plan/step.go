package plan

import (
	"path"
	"slices"
	"strings"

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
	Safeguard *Safeguard `json:"safeguard,omitempty"`
	MoveAside *MoveAside `json:"move_aside,omitempty"`
	PutBack   *PutBack   `json:"put_back,omitempty"`
	Sysctl    *Sysctl    `json:"sysctl,omitempty"`
	Run       *Run       `json:"run,omitempty"`
	Restore   *Restore   `json:"restore,omitempty"`
	Truncate  *Truncate  `json:"truncate,omitempty"`
	// Always marks a clean-up that runs even after an earlier step failed.
	Always bool `json:"always,omitempty"`
}

// Rereads reports whether the step only makes a program pick up its files again.
func (s Step) Rereads() bool {
	return s.Control != nil && s.Control.Rereads() || s.Run != nil && s.Run.Rereads
}

// Final reports whether the step changes something that no undo brings back.
func (s Step) Final() bool { return s.Truncate != nil || s.Run != nil && s.Run.Final() }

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

// Scale sets a Deployment's replicas, provided they are still From.
type Scale struct {
	Credentials facts.Credentials `json:"credentials"`
	Namespace   string            `json:"namespace"`
	Deployment  string            `json:"deployment"`
	From        int32             `json:"from"`
	To          int32             `json:"to"`
}

// SetField changes one field of an API object, provided it still holds From.
type SetField struct {
	Credentials facts.Credentials `json:"credentials"`
	// Object is its path in the API.
	Object string   `json:"object"`
	Field  []string `json:"field"`
	// From and To are compact JSON, and null where the field is absent.
	From string `json:"from"`
	To   string `json:"to"`
}

// Name is the object and the field as kubectl would name them.
func (s SetField) Name() string {
	return path.Base(path.Dir(s.Object)) + "/" + path.Base(s.Object) + " ." + strings.Join(s.Field, ".")
}

// DeletePod deletes one pod gracefully, so that its controller replaces it.
type DeletePod struct {
	Credentials facts.Credentials `json:"credentials"`
	Pod         facts.PodName     `json:"pod"`
	UID         string            `json:"uid"`
}

// Safeguard makes a verified copy of directories in the state directory.
type Safeguard struct {
	// Closed is a data directory, which no process may hold open during the copy.
	Closed string   `json:"closed,omitempty"`
	Others []string `json:"others,omitempty"`
}

// Paths lists all that is copied.
func (s Safeguard) Paths() []string {
	return slices.DeleteFunc(slices.Concat([]string{s.Closed}, s.Others), func(path string) bool { return path == "" })
}
