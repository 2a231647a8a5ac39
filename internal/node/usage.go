package node

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"k8s-wizard/internal/facts"
)

// Usage describes the filesystem that holds path.
func (h *Host) Usage(path string) (facts.Usage, error) {
	if h.Statfs != nil {
		return h.Statfs(path)
	}
	return statfs(h.Path(path))
}

// Resolve follows a path's symlinks, as the kernel does for its table of mounts.
func (h *Host) Resolve(path string) (string, error) {
	root, err := filepath.EvalSymlinks(h.Root)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(h.Path(path))
	return filepath.Join("/", strings.TrimPrefix(resolved, root)), err
}

// Footprint is a file's inode, and the room it takes, which is less than its size if it has holes.
func Footprint(info fs.FileInfo) (inode uint64, bytes int64) {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return stat.Ino, stat.Blocks * 512
}

// OwnerOf is a file's user and group.
func OwnerOf(info fs.FileInfo) facts.Owner {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return facts.Owner{UID: int(stat.Uid), GID: int(stat.Gid)}
}

// Untouched reports whether two looks at a file saw the same.
func Untouched(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// WalkMember visits a data directory and all that etcd keeps in it. No symlink beneath it is followed or visited.
func (h *Host) WalkMember(dir string, visit func(path string, info fs.FileInfo)) error {
	info, err := h.Stat(dir)
	if err != nil {
		return err
	}
	visit(dir, info)
	root := h.Path(filepath.Join(dir, "member"))
	return filepath.Walk(root, func(file string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode()&fs.ModeSymlink == 0 {
			visit(filepath.Join(dir, "member", file[len(root):]), info)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}
