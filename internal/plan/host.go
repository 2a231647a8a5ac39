package plan

import (
	"io/fs"
	"path"
	"strings"
)

// MoveAside renames a file, symlink or directory to where no daemon loads it.
type MoveAside struct {
	Path string `json:"path"`
	// Regenerated is set when its program will write a new one, which the undo may displace.
	Regenerated bool `json:"regenerated,omitempty"`
}

// PutBack is the undo of a MoveAside.
type PutBack struct {
	Path string `json:"path"`
	// From is where it really lies now.
	From string `json:"from"`
	// Displaces lets what has taken its place be moved aside in turn.
	Displaces bool `json:"displaces,omitempty"`
}

// Sysctl sets a kernel parameter until the next boot, provided it is still From.
type Sysctl struct {
	Key string `json:"key"`
	// From is empty for a key that an earlier step brings, by loading its module.
	From string `json:"from,omitempty"`
	To   string `json:"to"`
}

// Truncate empties a log file for good, once its last lines are saved.
type Truncate struct {
	Path string `json:"path"`
	// Inode pins the file, so that one rotated into its place is left alone.
	Inode uint64 `json:"inode"`
	// Size is only shown. A log grows between the preview and the recheck, and is still the same work.
	Size int64 `json:"-"`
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

// Restore is the undo of a Run that kept files.
type Restore struct {
	Files []KeptFile `json:"files"`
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
