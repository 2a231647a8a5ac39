package native

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"k8s-wizard/lab/internal/host"
)

// A node writes only to memory, so it can neither fill the host's disk nor remount it.
const diskSize = "1500M"

// Snapshot names the read-only files that a node starts from.
type Snapshot struct {
	Name string
	// Host is the last byte of its address.
	Host byte
	// Keys is the directory of the ssh key pairs "client" and "server".
	Keys string
	// Layers are the directories of its root file system, the lowest first.
	Layers []string
	// Volumes are the directories that get a disk of their own: a runtime's overlays cannot write to an overlay.
	Volumes []string
	// SavedVolumes holds their contents under their own paths. It is empty for a node that was never saved.
	SavedVolumes string
}

// On returns the snapshot of the node that was saved in dir after it started from s.
func (s Snapshot) On(dir string) Snapshot {
	s.Layers, s.SavedVolumes = append(slices.Clone(s.Layers), filepath.Join(dir, "upper")), filepath.Join(dir, "volumes")
	return s
}

func rootOf(dir string) string { return filepath.Join(dir, "root") }

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mount %s on %s: %w", source, target, err)
	}
	return nil
}

func mountOnNewDir(source, target, kind string, flags uintptr, options string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	return mount(source, target, kind, flags, options)
}

func (n *Node) mountDisks(ctx context.Context) error {
	return n.lan.inside(func() error {
		if err := n.mountRoot(); err != nil {
			return err
		}
		for _, volume := range n.from.Volumes {
			target := filepath.Join(rootOf(n.dir), volume)
			if err := mountOnNewDir("tmpfs", target, "tmpfs", 0, "mode=711,size="+diskSize); err != nil {
				return err
			}
			saved := filepath.Join(n.from.SavedVolumes, volume)
			if _, err := os.Stat(saved); n.from.SavedVolumes == "" || errors.Is(err, os.ErrNotExist) {
				continue
			}
			if err := copyTree(ctx, saved, target); err != nil {
				return err
			}
		}
		id := sha256.Sum256([]byte(n.from.Name))
		return os.WriteFile(filepath.Join(rootOf(n.dir), "etc/machine-id"), fmt.Appendf(nil, "%x\n", id[:16]), 0o444)
	})
}

func (n *Node) mountRoot() error {
	if err := mountOnNewDir("tmpfs", n.dir, "tmpfs", 0, "size="+diskSize); err != nil {
		return err
	}
	upper, work := filepath.Join(n.dir, "upper"), filepath.Join(n.dir, "work")
	if err := errors.Join(os.Mkdir(upper, 0o755), os.Chmod(upper, 0o755), os.Mkdir(work, 0o700)); err != nil {
		return err
	}
	lower := slices.Clone(n.from.Layers)
	slices.Reverse(lower)
	// redirect_dir lets a saved directory be renamed, and xino keeps a file's identity when it is first written.
	options := "redirect_dir=on,xino=on,index=off,metacopy=off,upperdir=" + upper + ",workdir=" + work + ",lowerdir=" + strings.Join(lower, ":")
	return mountOnNewDir("overlay", rootOf(n.dir), "overlay", 0, options)
}

func copyTree(ctx context.Context, from, to string) error {
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	return host.Run(ctx, "cp", "--archive", "--sparse=always", "--no-target-directory", from, to)
}

// Save cuts the power of all the LAN's nodes at once, and keeps what each has written in a directory of its name below dir.
func (l *LAN) Save(ctx context.Context, dir string) error {
	for _, n := range l.nodes {
		n.kill()
	}
	for _, n := range l.nodes {
		if err := n.powerOff(); err != nil {
			return err
		}
		if err := l.inside(func() error { return n.save(ctx, filepath.Join(dir, n.from.Name)) }); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) save(ctx context.Context, dir string) error {
	// What the node logged while it was built would be evidence in every scenario.
	journals, _ := filepath.Glob(filepath.Join(rootOf(n.dir), "var/log/journal/*")) // the pattern is well formed
	for _, journal := range journals {
		if err := os.RemoveAll(journal); err != nil {
			return err
		}
	}
	for _, volume := range n.from.Volumes {
		if err := copyTree(ctx, filepath.Join(rootOf(n.dir), volume), filepath.Join(dir, "volumes", volume)); err != nil {
			return err
		}
	}
	return copyTree(ctx, filepath.Join(n.dir, "upper"), filepath.Join(dir, "upper"))
}
