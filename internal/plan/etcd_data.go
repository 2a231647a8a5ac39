package plan

import (
	"cmp"
	"path"
	"strconv"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// Rebuild makes a member's directory in a workspace, and touches nothing that exists.
type Rebuild struct {
	Workspace string `json:"workspace"`
	// Snapshot is copied to StagedSnapshot, against Checksum if it has one.
	// Without it, DataDir's member is copied to StagedData.
	Snapshot string `json:"snapshot,omitempty"`
	Checksum string `json:"checksum,omitempty"`
	DataDir  string `json:"data_dir"`
	// Tool then runs in the workspace, if there is one.
	Tool     *Tool       `json:"tool,omitempty"`
	Owner    facts.Owner `json:"owner"`
	KeepFree int64       `json:"keep_free"`
}

func (*Rebuild) key() string            { return "rebuild" }
func (r *Rebuild) Visit(v Visitor)      { v.Rebuild(r) }
func (*Rebuild) Recovers() bool         { return true }
func (*Rebuild) Scope() Scope           { return WritesCopy }
func (*Rebuild) ChangedFiles() []string { return nil }
func (*Rebuild) inverse(Trace) inverse  { return notUndone }

func (r *Rebuild) Preview() Preview {
	if r.Tool == nil {
		return Preview{Text: msg.New("step.stage", "path", r.Snapshot, "dir", r.Workspace)}
	}
	source := cmp.Or(r.Snapshot, path.Join(r.DataDir, "member"))
	preview := Preview{Text: msg.New("step.rebuild", "path", source, "dir", r.Workspace), Tool: r.Tool.Args}
	if r.Tool.Image != "" {
		preview.ToolNote = msg.New("step.in-image", "image", r.Tool.Image)
	}
	return preview
}

// What a Rebuild puts in its workspace.
const StagedSnapshot, StagedData = "snapshot.db", "data"

// WALRoom is what a new member takes beside its database: two log files, with a margin.
const WALRoom = 160 << 20

// Staged is where a workspace holds a member's directory.
func Staged(workspace string) string { return path.Join(workspace, StagedData, "member") }

// Tool is a program of the node's own etcd: on the host, or in its image with no network.
type Tool struct {
	Args    []string      `json:"args"`
	Image   string        `json:"image,omitempty"`
	Runtime facts.Runtime `json:"runtime,omitzero"`
	// Until is set for a server, which is stopped once it has printed this.
	Until string `json:"until,omitempty"`
}

// Swap exchanges two directories, of which one may be absent. Nothing is ever deleted.
type Swap struct {
	Live  string `json:"live"`
	Spare string `json:"spare"`
	// Back is set on an undo: the inode that was live before the fix, or zero for none.
	Back *uint64 `json:"back,omitempty"`
}

func (*Swap) key() string            { return "swap" }
func (s *Swap) Visit(v Visitor)      { v.Swap(s) }
func (*Swap) Recovers() bool         { return true }
func (*Swap) Scope() Scope           { return ChangesHost }
func (*Swap) ChangedFiles() []string { return nil }

func (s *Swap) Preview() Preview {
	return Preview{Text: msg.New("step.swap", "path", s.Live, "spare", s.Spare)}
}

func (s *Swap) inverse(trace Trace) inverse {
	return undoneBy(&Swap{Live: s.Live, Spare: s.Spare, Back: &trace.Inode})
}

// Own gives a data directory to etcd's user or, with Back, each file to whom it belonged.
type Own struct {
	Dir   string      `json:"dir"`
	Owner facts.Owner `json:"owner"`
	Back  []Ownership `json:"back,omitempty"`
}

func (*Own) key() string            { return "own" }
func (o *Own) Visit(v Visitor)      { v.Own(o) }
func (*Own) Recovers() bool         { return true }
func (*Own) Scope() Scope           { return ChangesHost }
func (*Own) ChangedFiles() []string { return nil }

func (o *Own) Preview() Preview {
	if o.Back != nil {
		return Preview{Text: msg.New("step.own-back", "path", o.Dir)}
	}
	owner := strconv.Itoa(o.Owner.UID) + ":" + strconv.Itoa(o.Owner.GID)
	return Preview{Text: msg.New("step.own", "path", o.Dir, "owner", owner)}
}

func (o *Own) inverse(trace Trace) inverse { return undoneBy(&Own{Dir: o.Dir, Back: trace.Owners}) }

// Ownership is a file's owner and permission bits.
type Ownership struct {
	Path  string      `json:"path"`
	Owner facts.Owner `json:"owner"`
	Mode  uint32      `json:"mode"`
}

// Place writes a verified copy of a snapshot under the name that is asked for: in RKE's layout if that is a zip.
type Place struct {
	Snapshot string `json:"snapshot"`
	Checksum string `json:"checksum"`
	To       string `json:"to"`
	KeepFree int64  `json:"keep_free"`
}

func (*Place) key() string            { return "place" }
func (p *Place) Visit(v Visitor)      { v.Place(p) }
func (*Place) Recovers() bool         { return true }
func (*Place) Scope() Scope           { return WritesCopy }
func (*Place) ChangedFiles() []string { return nil }

func (p *Place) Preview() Preview {
	return Preview{Text: msg.New("step.place", "path", p.Snapshot, "to", p.To)}
}

func (p *Place) inverse(Trace) inverse { return undoneBy(&MoveAside{Path: p.To}) }
