package fixes

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/redact"
)

const journalFile = "journal.json"

func (e *Engine) fixesDir() string { return filepath.Join(e.StateDir, "fixes") }

// numbers lists the fixes made so far, newest first. They are numbered rather
// than dated because a node's clock may be the very thing that is wrong.
func (e *Engine) numbers() ([]int, error) {
	entries, err := os.ReadDir(e.fixesDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	spare, _ := os.ReadDir(e.spareDir()) // there seldom is one, and only root may read it
	var numbers []int
	for _, entry := range slices.Concat(entries, spare) {
		if n, err := strconv.Atoi(entry.Name()); err == nil && n > 0 && strconv.Itoa(n) == entry.Name() {
			numbers = append(numbers, n)
		}
	}
	slices.SortFunc(numbers, func(a, b int) int { return b - a })
	return slices.Compact(numbers), nil
}

// reserve makes the next fix's directory in dir. The caller holds the lock.
func (e *Engine) reserve(dir string) (string, error) {
	numbers, err := e.numbers()
	if err != nil {
		return "", err
	}
	id := strconv.Itoa(slices.Max(append(numbers, 0)) + 1)
	if err := os.MkdirAll(filepath.Join(dir, id), 0o700); err != nil {
		return "", err
	}
	state := filepath.Dir(dir)
	return id, errors.Join(change.SyncDir(dir), change.SyncDir(state), change.SyncDir(filepath.Dir(state)))
}

func (e *Engine) save(record Record) error {
	return e.cannotJournal(writeJournal(e.pathOf(record.ID), record))
}

func writeJournal(dir string, record Record) error {
	encoded, err := json.MarshalIndent(record, "", " ")
	if err != nil {
		return err
	}
	return change.WriteAtomic(filepath.Join(dir, journalFile), encoded, 0o600)
}

// store saves a file beside the journal, and returns its handle.
func (r *run) store(name string, content []byte) (string, error) {
	handle := filepath.Join(r.record.ID, name)
	return handle, r.cannotJournal(change.WriteAtomic(r.pathOf(handle), content, 0o600))
}

func (e *Engine) cannotJournal(err error) error {
	if err == nil {
		return nil
	}
	return msg.Fail("refuse.cannot-journal", "path", e.StateDir).With(err.Error())
}

func (e *Engine) load(id string) (Record, error) {
	path := filepath.Join(e.pathOf(id), journalFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Record{}, err
	}
	var version struct{ Format int }
	if err == nil && json.Unmarshal(content, &version) == nil && version.Format > JournalFormat {
		return Record{}, msg.Fail("error.newer-format", "path", path)
	}
	var record Record
	if err == nil {
		err = json.Unmarshal(content, &record)
	}
	if err == nil {
		err = record.validate(id)
	}
	if err != nil {
		return Record{}, facts.CannotRead(path, err)
	}
	return record, nil
}

func (r Record) validate(id string) error {
	switch {
	case r.ID != id:
		return errors.New("it does not hold that fix")
	case !slices.Contains(States(), r.State):
		return errors.New("its state is unknown")
	case len(r.Steps) != len(r.Plan.Steps):
		return errors.New("its steps do not match its plan")
	}
	return nil
}

func (r *run) saveEvidence(i int, text []byte) error {
	handle, err := r.store("evidence-"+strconv.Itoa(i+1), []byte(redact.Secrets(string(text))))
	if err == nil {
		r.record.Steps[i].Evidence = r.pathOf(handle)
	}
	return err
}
