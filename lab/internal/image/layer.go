// Package image builds and caches a healthy snapshot of each kind of node or cluster.
package image

import (
	"cmp"
	"path"

	"k8s-wizard/lab/internal/vm"
)

// Layer is what its parent's machines hold after the script guest/<dir>/setup has run.
// Changing a layer's files rebuilds it and its descendants, and nothing else.
type Layer struct {
	Name string
	// LaidOver marks a distribution that is only its names and files over the real components.
	LaidOver bool
	parent   *Layer
	// dir is the directory under guest/, where that is not Name.
	dir      string
	standIns []standIn
	// release is a Kubernetes version, and etcd a minor version, whose programs go in /opt/lab/bin. So do the tools.
	release, etcd string
	tools         []programs

	// hosts turn the parent's one node into several, on the first of which setup runs.
	hosts []Host
	// volumes replace the parent's: see native.Snapshot.
	volumes []string

	// emulated is set on the first layer of the virtual machines.
	emulated bool
	// options add to the parent's. New kernel arguments reboot the machine before setup.
	options vm.Options
}

// Host is a native node, and the last byte of its address.
type Host struct {
	Name string
	Last byte
}

// standIn is a program in the standins directory. The guest gets it as <name>-<arch>, beside setup.
type standIn struct{ name, arch string }

// Emulated tells whether the layer is a virtual machine.
func (l *Layer) Emulated() bool { return l.emulated || l.parent != nil && l.parent.Emulated() }

// Hosts lists the nodes of a native kind.
func (l *Layer) Hosts() []Host { return l.hosts }

// Kubernetes is the version that the layer's programs have.
func (l *Layer) Kubernetes() string {
	switch {
	case l.release != "":
		return l.release
	case l.parent != nil:
		return l.parent.Kubernetes()
	default:
		return OldKubernetes
	}
}

func (l *Layer) guestDir() string { return path.Join("/opt/lab", cmp.Or(l.dir, l.Name)) }

func (l *Layer) setupCommand() string { return "cd " + l.guestDir() + " && ./setup" }
