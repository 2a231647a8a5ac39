package facts

import "time"

// Questions about what the kernel did to the node's programs since it booted.
var (
	OOMKills = declare[None, []OOMKill]("oom-kills")
	SELinux  = declare[None, Denials]("selinux-denials")
	Labels   = declare[DeniedFile, Label]("selinux-label")
)

// OOMKill is a process that the kernel killed for its memory. A list of them is oldest first.
type OOMKill struct {
	Program string        `json:"program"`
	Ago     time.Duration `json:"ago"`
	// WholeNode is false when it only reached its own cgroup's limit.
	WholeNode bool `json:"whole_node,omitempty"`
	// InPod is false, too, on kernels that do not say.
	InPod bool   `json:"in_pod,omitempty"`
	Line  string `json:"line" compare:"ignore"`
}

// Denials are the accesses that SELinux blocked, with like ones folded together, oldest first.
type Denials struct {
	Enforcing bool     `json:"enforcing"`
	Source    string   `json:"source,omitempty"`
	List      []Denial `json:"list,omitempty"`
}

// Denial is one program's refused access to one thing.
type Denial struct {
	// Program is the kernel's short name for it. systemd's child has the end of it in brackets.
	Program string `json:"program"`
	// Context is the program's label, and Target that of the thing.
	Context string        `json:"context"`
	Target  string        `json:"target"`
	File    DeniedFile    `json:"file,omitzero"`
	Count   int           `json:"count"`
	Ago     time.Duration `json:"ago"`
	Line    string        `json:"line" compare:"ignore"`
}

// DeniedFile is a file as a denial gives it: by its last name, or by a path that may be a container's.
type DeniedFile struct {
	Name  string `json:"name"`
	Inode uint64 `json:"inode"`
}

// Label is a host file's SELinux label. Path is empty if the file was not found.
type Label struct {
	Path string `json:"path,omitempty"`
	Now  string `json:"now,omitempty"`
	// Wanted is what restorecon would give it; empty if it would leave it.
	Wanted string `json:"wanted,omitempty"`
}
