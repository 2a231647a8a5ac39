package change

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// CanMove refuses a path that has a mount at or beneath it, or a file that a process holds open.
func (m Machine) CanMove(path string) error {
	// The kernel lists mount points with their symlinks resolved.
	dir, err := filepath.EvalSymlinks(m.Path(filepath.Dir(path)))
	if err != nil {
		return facts.ProblemOf(path, err)
	}
	root, err := filepath.EvalSymlinks(m.Root)
	if err != nil {
		return err
	}
	source := filepath.Join(dir, filepath.Base(path))
	table, err := m.ReadFile("/proc/self/mounts")
	if err != nil {
		return facts.ProblemOf("/proc/self/mounts", err)
	}
	for _, mount := range conf.Fstab(table) {
		if strings.HasPrefix(filepath.Join(root, mount.Point)+"/", strings.TrimSuffix(source, "/")+"/") {
			return msg.Fail("refuse.mount-beneath", "path", path, "mount", mount.Point)
		}
	}
	var files []fs.FileInfo
	err = filepath.Walk(source, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			files = append(files, info)
		}
		return err
	})
	if err != nil {
		return facts.ProblemOf(path, err)
	}
	if holder, held := m.HolderOf(files); held {
		return msg.Fail("refuse.in-use", "path", path, "process", holder.Name, "pid", strconv.Itoa(holder.PID))
	}
	return nil
}

// MoveAside renames path to dest, which is a real path. Nothing is ever copied, so
// after a crash it lies whole in one place. See OnAnotherDisk.
func (m Machine) MoveAside(path, dest string) error {
	return move(m.Path(path), dest, 0o700)
}

// PutBack renames what lies at from, a real path, to path.
func (m Machine) PutBack(from, path string) error {
	_ = syscall.Rmdir(m.Path(path)) // a daemon may have made the directory again; only an empty one goes
	return move(from, m.Path(path), 0o755)
}

// OnAnotherDisk reports whether a move failed because a rename cannot reach there.
func OnAnotherDisk(err error) bool { return errors.Is(err, syscall.EXDEV) }

// Occupied reports whether anything but an empty directory lies at path.
func (m Machine) Occupied(path string) bool {
	info, err := os.Lstat(m.Path(path))
	if err != nil || !info.IsDir() {
		return !errors.Is(err, fs.ErrNotExist)
	}
	entries, err := m.ReadDir(path)
	return err != nil || len(entries) > 0
}
