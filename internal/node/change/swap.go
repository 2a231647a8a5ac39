package change

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/plan"
)

// Inode identifies a directory wherever it is renamed to. It is zero if there is none.
func (m Machine) Inode(path string) uint64 {
	info, err := os.Lstat(m.Path(path))
	if err != nil {
		return 0
	}
	inode, _ := node.Footprint(info)
	return inode
}

// passing is where a directory lies between two renames, on a filesystem that cannot exchange.
func passing(swap plan.Swap) string { return swap.Spare + ".passing" }

// CanSwap refuses if the wanted directory is gone.
func (m Machine) CanSwap(swap plan.Swap, wanted uint64) error {
	for _, place := range []string{swap.Live, swap.Spare, passing(swap)} {
		if wanted == 0 || m.Inode(place) == wanted {
			return nil
		}
	}
	return msg.Fail("refuse.backup-damaged", "path", swap.Spare)
}

// Swap makes the wanted directory the live one, or with zero none, and the other the spare.
// It goes by where they are now, so it also ends a swap that was cut short.
func (m Machine) Swap(swap plan.Swap, wanted uint64) error {
	if err := m.CanSwap(swap, wanted); err != nil {
		return err
	}
	live, spare, between := m.Path(swap.Live), m.Path(swap.Spare), m.Path(passing(swap))
	if m.Inode(swap.Live) != wanted {
		for _, place := range []string{swap.Live, swap.Spare} {
			if m.Inode(place) == 0 {
				continue
			}
			if err := m.CanMove(place); err != nil {
				return err
			}
		}
		// In one step where possible, so that not even a reboot finds etcd without data.
		if wanted != 0 && m.Inode(swap.Spare) == wanted && !m.NoExchange && exchange(live, spare) == nil {
			return errors.Join(SyncDir(filepath.Dir(live)), SyncDir(filepath.Dir(spare)))
		}
		free, source := between, spare
		if m.Inode(swap.Spare) != wanted || wanted == 0 {
			free, source = spare, between
		}
		if m.Inode(swap.Live) != 0 {
			if err := move(live, free, 0o700); err != nil {
				return err
			}
		}
		if wanted != 0 {
			if err := makeDataDir(filepath.Dir(live), source); err != nil {
				return err
			}
			if err := move(source, live, 0o700); err != nil {
				return err
			}
		}
	}
	if m.Inode(passing(swap)) != 0 {
		return move(between, spare, 0o700)
	}
	return nil
}

// makeDataDir gives a data directory that is gone to the owner of the member that moves into it.
func makeDataDir(dir, member string) error {
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	info, err := os.Stat(member)
	if err != nil {
		return err
	}
	// Under another name first, so that no crash leaves one that belongs to root.
	made, owner := dir+".wizard-new", node.OwnerOf(info)
	if err := errors.Join(makeDirs(filepath.Dir(dir), 0o755),
		makeDirs(made, 0o700), os.Chown(made, owner.UID, owner.GID)); err != nil {
		return err
	}
	return move(made, dir, 0o755)
}
