package change

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/plan"
)

const partialSuffix = ".partial"

// Safeguard copies directories to the same paths under dest, and reads each copy
// back against the original's hash. An unfinished copy never bears dest's name.
func (m Machine) Safeguard(ctx context.Context, s plan.Safeguard, dest string, progress func(done, total int64)) error {
	total, err := m.SafeguardNeeds(ctx, s)
	if err != nil {
		return err
	}
	partial := dest + partialSuffix
	entries, files, err := m.inventory(s, partial)
	if err != nil {
		return err
	}
	if err := m.EnsureRoom(filepath.Dir(dest), total, s.KeepFree); err != nil {
		return err
	}
	defer os.RemoveAll(partial) // already gone after the rename
	err = m.whileClosed(s.Closed, func() error {
		if err := os.MkdirAll(partial, 0o700); err != nil {
			return err
		}
		return duplicateAll(ctx, entries, total, progress)
	})
	if done := files; err == nil && s.Member != nil {
		err = m.saveSnapshot(ctx, *s.Member, filepath.Join(partial, plan.StagedSnapshot), func(n int) {
			done += int64(n)
			progress(done, total)
		})
	}
	if err != nil {
		return err
	}
	if err := syncAll(partial); err != nil {
		return err
	}
	if err := os.Rename(partial, dest); err != nil {
		return err
	}
	return errors.Join(SyncDir(filepath.Dir(dest)), SyncDir(filepath.Dir(filepath.Dir(dest))))
}

// SafeguardNeeds is the room that a safeguard takes.
func (m Machine) SafeguardNeeds(ctx context.Context, s plan.Safeguard) (int64, error) {
	_, files, err := m.inventory(s, "")
	if err != nil || s.Member == nil {
		return files, err
	}
	database, err := m.databaseSize(ctx, *s.Member)
	return files + database, err
}

// DiscardPartials frees the room taken in dir by copies that a killed wizard left
// unfinished. No safeguard may be running.
func DiscardPartials(dir string) {
	entries, _ := os.ReadDir(dir) // there may never have been a copy
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), partialSuffix) {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name())) // if it stays, it only takes room
		}
	}
}

// inventory lists each thing once, even where one of the paths lies inside another.
func (m Machine) inventory(s plan.Safeguard, dest string) (entries []entry, total int64, err error) {
	paths := s.Paths()
	listed := make(map[string]bool)
	for _, root := range paths {
		if _, err := m.Stat(root); errors.Is(err, fs.ErrNotExist) && root != s.Closed {
			continue
		}
		err := m.walk(root, func(path, source string, info fs.FileInfo) {
			// Were such a link copied, the path beyond it would be written through it, outside dest.
			leadsToOther := info.Mode()&fs.ModeSymlink != 0 &&
				slices.ContainsFunc(paths, func(other string) bool {
					return strings.HasPrefix(filepath.Clean(other)+"/", path+"/")
				})
			if listed[path] || leadsToOther {
				return
			}
			listed[path] = true
			if info.Mode().IsRegular() {
				total += info.Size()
			}
			entries = append(entries, entry{source, filepath.Join(dest, path), info})
		})
		if err != nil {
			return nil, 0, err
		}
	}
	if len(entries) == 0 && s.Member == nil { // an empty copy must not pass for a verified one
		return nil, 0, &facts.Problem{Reason: facts.Missing, Subject: strings.Join(paths, ", ")}
	}
	return entries, total, nil
}
