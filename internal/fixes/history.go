package fixes

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"

	"k8s-wizard/internal/facts"
)

// journal is a fix's record, or why it cannot be read.
type journal struct {
	id     string
	record Record
	err    error
}

// History lists the fixes, newest first. Journals that cannot be read are
// reported in the error, beside those that can.
func (e *Engine) History() ([]Record, error) { return readable(e.currentJournals()) }

// readable parts the records from the reasons why the other journals have none.
func readable(journals []journal) (records []Record, err error) {
	for _, j := range journals {
		if j.err == nil {
			records = append(records, j.record)
		}
		err = errors.Join(err, j.err)
	}
	return records, err
}

// currentJournals asks the lock whether a fix left Applying is still running.
func (e *Engine) currentJournals() []journal {
	journals := e.journals()
	if len(journals) == 0 {
		return nil
	}
	if journals[0].record.State == Applying {
		if unlock, err := e.lock(); err == nil {
			defer unlock()
			return e.settledJournals()
		}
	}
	settle(journals[1:]) // only the newest can be running
	return journals
}

// settledJournals is for a caller that holds the lock, so that no other fix can be running.
func (e *Engine) settledJournals() []journal {
	journals := e.journals()
	settle(journals)
	return journals
}

func settle(journals []journal) {
	for i := range journals {
		if record := &journals[i].record; record.State == Applying {
			record.State = Interrupted
		}
	}
}

func (e *Engine) journals() []journal {
	numbers, err := e.numbers()
	if err != nil {
		return []journal{{err: facts.CannotRead(e.fixesDir(), err)}}
	}
	journals := make([]journal, len(numbers))
	for i, n := range numbers {
		journals[i].id = strconv.Itoa(n)
		journals[i].record, journals[i].err = e.load(journals[i].id)
	}
	// Without a journal, that fix never began.
	return slices.DeleteFunc(journals, func(j journal) bool { return errors.Is(j.err, fs.ErrNotExist) })
}
