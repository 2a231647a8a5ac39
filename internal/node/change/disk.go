package change

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/docker/go-units"

	"k8s-wizard/internal/msg"
)

// The kubelet starts deleting images once less than 15% of a disk is free.
const keepFreePercent = 15

// Disk is a filesystem, in bytes.
type Disk struct {
	Size, Free int64
	InMemory   bool
}

// existing is dir, or the nearest directory above it that is there.
func existing(dir string) string {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		return existing(filepath.Dir(dir))
	}
	return dir
}

func (m Machine) disk(dir string) (Disk, error) {
	if m.Disk != nil {
		return m.Disk(existing(dir))
	}
	return statDisk(existing(dir))
}

// SameDisk reports whether two real paths lie on one filesystem, or would.
func SameDisk(a, b string) bool {
	var first, second syscall.Stat_t
	return syscall.Stat(existing(a), &first) == nil &&
		syscall.Stat(existing(b), &second) == nil && first.Dev == second.Dev
}

// HasFree reports whether the disk that holds dir, or would hold it, has that many bytes free.
func (m Machine) HasFree(dir string, need int64) bool {
	disk, err := m.disk(dir)
	return err == nil && disk.Free >= need
}

// EnsureRoom refuses memory, and a disk that would be left with less than keepFree.
func (m Machine) EnsureRoom(dir string, need, keepFree int64) error {
	disk, err := m.disk(dir)
	if err != nil {
		return err
	}
	if disk.InMemory {
		return msg.Fail("refuse.tmpfs", "path", dir)
	}
	if spare := disk.Free - cmp.Or(keepFree, disk.Size/100*keepFreePercent); need > spare {
		return msg.Fail("refuse.no-room", "path", dir, "need", units.BytesSize(float64(need)),
			"spare", units.BytesSize(float64(max(spare, 0))))
	}
	return nil
}
