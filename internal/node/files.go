package node

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"k8s-wizard/internal/facts"
)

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

// OnlyRootWrites reports whether no one but the owner of the host's root can have
// written a file or put it in its directory.
func (h *Host) OnlyRootWrites(file string) bool {
	owner := func(name string) (uint32, bool) {
		info, err := h.Stat(name)
		if err != nil {
			return 0, false
		}
		stat, known := info.Sys().(*syscall.Stat_t)
		if !known {
			return 0, false
		}
		return stat.Uid, info.Mode().Perm()&0o022 == 0
	}
	root, _ := owner("/")
	for name := path.Clean(file); name != "/"; name = path.Dir(name) {
		if uid, closed := owner(name); !closed || uid != root {
			return false
		}
	}
	return true
}
