package plan

import (
	"path"
	"slices"

	"k8s-wizard/internal/facts"
)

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

func (*Control) key() string            { return "control" }
func (c *Control) Visit(v Visitor)      { v.Control(c) }
func (*Control) Recovers() bool         { return false }
func (*Control) Scope() Scope           { return ChangesHost }
func (*Control) ChangedFiles() []string { return nil }

func (c *Control) Preview() Preview { return Preview{Command: c.Command()} }

func (c *Control) inverse(Trace) inverse {
	if opposite := opposites[c.Verb]; opposite != "" {
		return undoneBy(&Control{Verb: opposite, Service: c.Service})
	}
	return inverse{repeat: c.Verb == Restart || c.Verb == Reload || c.Verb == ReloadUnits}
}

var opposites = map[Verb]Verb{Start: Stop, Stop: Start, Enable: Disable, Disable: Enable, Mask: Unmask, Unmask: Mask}

// Do is the step that acts on a service.
func Do(verb Verb, service facts.Service) Step {
	return Step{Action: &Control{Verb: verb, Service: service}}
}

// Does reports whether the step is that very action on that service.
func (s Step) Does(verb Verb, service facts.Service) bool {
	c := As[*Control](s)
	return c != nil && *c == Control{Verb: verb, Service: service}
}

// Starts reports whether the service runs anew after the step.
func (c Control) Starts() bool { return c.Verb == Start || c.Verb == Restart }

// Stops reports whether the step ends the service's current run.
func (c Control) Stops() bool { return c.Verb == Stop || c.Verb == Restart }

// Mounts reports whether the step starts a mount unit.
func (c Control) Mounts() bool { return c.Verb == Start && path.Ext(c.Service.Unit) == ".mount" }

// Command is the step as an operator would type it. For a unit it is the very
// argument vector that runs; a container is reached through Docker's API.
func (c Control) Command() []string {
	switch {
	case c.Verb == ReloadUnits:
		return []string{"systemctl", string(c.Verb)}
	case c.Service.Container != "":
		return []string{"docker", string(c.Verb), c.Service.Container}
	case c.Starts():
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

func (*Test) key() string            { return "test" }
func (t *Test) Visit(v Visitor)      { v.Test(t) }
func (*Test) Recovers() bool         { return false }
func (*Test) Scope() Scope           { return ReadsOnly }
func (*Test) ChangedFiles() []string { return nil }
func (t *Test) Preview() Preview     { return Preview{Command: t.Command()} }
func (*Test) inverse(Trace) inverse  { return notUndone }

// Command is the step as an operator would type it.
func (t Test) Command() []string {
	return slices.Concat([]string{"docker", "exec", t.Container}, t.Args)
}
