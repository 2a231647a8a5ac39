package plan

import (
	"cmp"
	"io/fs"
	"path"
	"strings"

	"github.com/docker/go-units"

	"k8s-wizard/internal/msg"
)

// MoveAside renames a file, symlink or directory to where no daemon loads it.
type MoveAside struct {
	Path string `json:"path"`
	// Regenerated is set when its program will write a new one, which the undo may displace.
	Regenerated bool `json:"regenerated,omitempty"`
}

func (*MoveAside) key() string              { return "move_aside" }
func (m *MoveAside) Visit(v Visitor)        { v.MoveAside(m) }
func (*MoveAside) Recovers() bool           { return false }
func (*MoveAside) Scope() Scope             { return ChangesHost }
func (m *MoveAside) ChangedFiles() []string { return []string{m.Path} }

func (m *MoveAside) Preview() Preview {
	return Preview{Text: msg.New("step.set-aside", "path", m.Path)}
}

func (m *MoveAside) inverse(trace Trace) inverse {
	return undoneBy(&PutBack{Path: m.Path, From: trace.Aside, Displaces: m.Regenerated})
}

// PutBack is the undo of a MoveAside.
type PutBack struct {
	Path string `json:"path"`
	// From is where it really lies now.
	From string `json:"from"`
	// Displaces lets what has taken its place be moved aside in turn.
	Displaces bool `json:"displaces,omitempty"`
}

func (*PutBack) key() string              { return "put_back" }
func (p *PutBack) Visit(v Visitor)        { v.PutBack(p) }
func (*PutBack) Recovers() bool           { return false }
func (*PutBack) Scope() Scope             { return ChangesHost }
func (p *PutBack) ChangedFiles() []string { return []string{p.Path} }
func (*PutBack) inverse(Trace) inverse    { return notUndone }

func (p *PutBack) Preview() Preview {
	if p.Displaces {
		return Preview{Text: msg.New("step.swap-back", "path", p.Path, "aside", p.From)}
	}
	return Preview{Text: msg.New("step.put-back", "path", p.Path, "aside", p.From)}
}

// Sysctl sets a kernel parameter until the next boot, provided it is still From.
type Sysctl struct {
	Key string `json:"key"`
	// From is empty for a key that an earlier step brings, by loading its module.
	From string `json:"from,omitempty"`
	To   string `json:"to"`
}

func (*Sysctl) key() string            { return "sysctl" }
func (s *Sysctl) Visit(v Visitor)      { v.Sysctl(s) }
func (*Sysctl) Recovers() bool         { return false }
func (*Sysctl) Scope() Scope           { return ChangesHost }
func (*Sysctl) ChangedFiles() []string { return nil }

func (s *Sysctl) Preview() Preview {
	if s.From == "" {
		return Preview{Text: msg.New("step.sysctl", "key", s.Key, "to", s.To)}
	}
	return Preview{Text: msg.New("step.sysctl-from", "key", s.Key, "from", s.From, "to", s.To)}
}

func (s *Sysctl) inverse(trace Trace) inverse {
	return undoneBy(&Sysctl{Key: s.Key, From: s.To, To: cmp.Or(trace.Was, s.From)})
}

// Truncate empties a log file for good, once its last lines are saved.
type Truncate struct {
	Path string `json:"path"`
	// Inode pins the file, so that one rotated into its place is left alone.
	Inode uint64 `json:"inode"`
	// Size is only shown. A log grows between the preview and the recheck, and is still the same work.
	Size int64 `json:"-"`
}

func (*Truncate) key() string              { return "truncate" }
func (t *Truncate) Visit(v Visitor)        { v.Truncate(t) }
func (*Truncate) Recovers() bool           { return false }
func (*Truncate) Scope() Scope             { return ChangesHost }
func (t *Truncate) ChangedFiles() []string { return []string{t.Path} }
func (*Truncate) inverse(Trace) inverse    { return inverse{final: true} }

func (t *Truncate) Preview() Preview {
	if t.Size == 0 {
		return Preview{Text: msg.New("step.truncate", "path", t.Path)}
	}
	return Preview{Text: msg.New("step.truncate-sized", "path", t.Path, "size", units.BytesSize(float64(t.Size)))}
}

// MayTruncate rules out audit logs and the contents of volumes, whatever else a file is.
func MayTruncate(file string) bool {
	file = path.Clean(file)
	return path.IsAbs(file) && !strings.Contains(strings.ToLower(file), "audit") && !strings.Contains(file, "/volumes/")
}

// Rotate waits for the certificate that the kubelet renews for itself, and has a kubeconfig name that file in place
// of an embedded one. An earlier step must keep the kubeconfig, whose undo then takes this back too.
type Rotate struct {
	Kubeconfig string `json:"kubeconfig"`
	Pair       string `json:"pair"`
}

func (*Rotate) key() string           { return "rotate" }
func (r *Rotate) Visit(v Visitor)     { v.Rotate(r) }
func (*Rotate) Recovers() bool        { return false }
func (*Rotate) Scope() Scope          { return ChangesHost }
func (*Rotate) inverse(Trace) inverse { return notUndone }

func (r *Rotate) ChangedFiles() []string { return []string{r.Kubeconfig} }

func (r *Rotate) Preview() Preview {
	return Preview{Text: msg.New("step.rotate", "kubeconfig", r.Kubeconfig, "path", r.Pair)}
}

// Restore is the undo of a Run that kept files.
type Restore struct {
	Files []KeptFile `json:"files"`
}

func (*Restore) key() string           { return "restore" }
func (r *Restore) Visit(v Visitor)     { v.Restore(r) }
func (*Restore) Recovers() bool        { return false }
func (*Restore) Scope() Scope          { return ChangesHost }
func (*Restore) inverse(Trace) inverse { return notUndone }

func (r *Restore) ChangedFiles() []string {
	var files []string
	for _, kept := range r.Files {
		files = append(files, kept.Path)
	}
	return files
}

func (r *Restore) Preview() Preview {
	return Preview{Text: msg.New("step.restore", "paths", strings.Join(r.ChangedFiles(), ", "))}
}

// KeptFile is a file as it was before a command ran. Its content is only in the backup.
type KeptFile struct {
	Path string `json:"path"`
	// Backup is the handle of its bytes, and SHA256 their hash. Both are empty if there was no file.
	Backup string      `json:"backup,omitempty"`
	SHA256 string      `json:"sha256,omitempty"`
	Mode   fs.FileMode `json:"mode,omitempty"`
	// Left is its hash as the fix left it. It is empty if the fix was killed, or left no file.
	Left string `json:"left,omitempty"`
}
