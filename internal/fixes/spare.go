package fixes

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s-wizard/internal/node/change"
)

const (
	// spareFixes takes the journal of a fix that frees a full disk.
	spareFixes = "/run/wizard/fixes"
	// journalRoom is enough for any such journal and its evidence.
	journalRoom = 16 << 20
)

func (e *Engine) spareDir() string { return e.Machine.Path(spareFixes) }

// pathOf is where a fix's directory really lies, or a file in it, given its handle.
func (e *Engine) pathOf(handle string) string {
	id, _, _ := strings.Cut(handle, "/")
	if _, err := os.Stat(filepath.Join(e.spareDir(), id)); err == nil {
		return filepath.Join(e.spareDir(), handle)
	}
	return filepath.Join(e.fixesDir(), handle)
}

// open writes a new fix's first journal. Only one that frees space may keep it in memory.
func (e *Engine) open(record *Record) error {
	if !record.Plan.FreesSpace {
		return e.openIn(e.fixesDir(), record)
	}
	if e.Machine.HasFree(e.StateDir, journalRoom) && e.openIn(e.fixesDir(), record) == nil {
		return nil
	}
	return e.openIn(e.spareDir(), record)
}

func (e *Engine) openIn(dir string, record *Record) (err error) {
	if record.ID, err = e.reserve(dir); err != nil {
		return e.cannotJournal(err)
	}
	return e.save(*record)
}

// bringHome moves a journal from memory to the state directory, if that has room by now.
// Until the last line the copy in memory is the one that counts.
func (r *run) bringHome() {
	spare, home := filepath.Join(r.spareDir(), r.record.ID), filepath.Join(r.fixesDir(), r.record.ID)
	files, err := os.ReadDir(spare)
	if err != nil || !r.Machine.HasFree(r.StateDir, journalRoom) || os.MkdirAll(home, 0o700) != nil {
		return
	}
	for _, file := range files {
		content, readErr := os.ReadFile(filepath.Join(spare, file.Name()))
		err = errors.Join(err, readErr, change.WriteAtomic(filepath.Join(home, file.Name()), content, 0o600))
	}
	moved := r.record
	moved.Steps = slices.Clone(moved.Steps)
	for i := range moved.Steps {
		moved.Steps[i].Evidence = strings.Replace(moved.Steps[i].Evidence, spare, home, 1)
	}
	if errors.Join(err, writeJournal(home, moved), change.SyncDir(r.fixesDir())) != nil ||
		os.Rename(spare, spare+".moved") != nil {
		return
	}
	r.record = moved
	_ = os.RemoveAll(spare + ".moved") // or the next boot does
}
