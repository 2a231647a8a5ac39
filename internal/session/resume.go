package session

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"k8s-wizard/internal/fixes"
)

const (
	// openSuffix marks a session that has not ended in order. Its wizard locks the mark while it lives.
	openSuffix = ".open"
	// sameIncident is how long after its last event a session is still worth going on with.
	sameIncident = 24 * time.Hour
)

func (s *Store) mark(id string) *flock.Flock {
	return flock.New(filepath.Join(s.dir(), id+openSuffix))
}

// cutOff is the latest session whose wizard has gone without closing it.
func (s *Store) cutOff() (latest Log, found bool) {
	entries, _ := os.ReadDir(s.dir()) // there may be no session yet
	for _, entry := range entries {
		id, open := strings.CutSuffix(entry.Name(), openSuffix)
		if !open {
			continue
		}
		mark := s.mark(id)
		if free, _ := mark.TryRLock(); !free {
			continue
		}
		_ = mark.Unlock() // the kernel would, at the latest
		if log, err := s.Load(id); err == nil && log.Recent() && log.lastActive().After(latest.lastActive()) {
			latest, found = log, true
		}
	}
	return latest, found
}

// Recent reports whether the session is likely to be about today's incident.
func (l Log) Recent() bool { return time.Since(l.lastActive()) < sameIncident }

// WithFixes adds those of the session's fixes that only the journal knows, because its wizard died during them.
func (l Log) WithFixes(newestFirst []fixes.Record) Log {
	for _, record := range slices.Backward(newestFirst) {
		told := slices.ContainsFunc(l.Events, func(e Event) bool {
			return e.Repair != nil && e.Repair.Record.ID == record.ID
		})
		if record.Session == l.ID && !told {
			l.Events = append(slices.Clip(l.Events), Event{At: record.Started, Repair: &Repair{Record: record}})
		}
	}
	return l
}

// Resume carries on a stored session, so that what follows joins its story.
func (s *Session) Resume(log Log) {
	records, _ := s.History() // the history says what cannot be read
	s.mu.Lock()
	defer s.mu.Unlock()
	log.OperatorInput = log.OperatorInput.With(s.log.OperatorInput)
	s.log = log.WithFixes(records)
}

// CutOff is a recent session that ended without its operator's word, and the fixes that it began, newest first.
func (s *Session) CutOff() (log Log, begun []fixes.Record, found bool) {
	if s.config.Store == nil {
		return Log{}, nil, false
	}
	if log, found = s.config.Store.cutOff(); found {
		begun, _ = s.History() // the history says what cannot be read
	}
	return log, slices.DeleteFunc(begun, func(r fixes.Record) bool { return r.Session != log.ID }), found
}

// MarkInteractive says that an operator is present, so that the session counts as cut off unless Close is called.
func (s *Session) MarkInteractive() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interactive = true
	s.save()
}

// markOpen may fail, and then only the offer to resume is lost.
func (s *Session) markOpen() {
	if s.interactive && s.mark == nil {
		s.mark = s.config.Store.mark(s.log.ID)
		_, _ = s.mark.TryLock()
	}
}

// Close lets go of an interactive session. If the operator saw it end, the next start does not resume it.
func (s *Session) Close(seen bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.mark != nil {
		if seen {
			_ = os.Remove(s.mark.Path()) // at worst it is resumed
		}
		_ = s.mark.Unlock()
	}
	s.interactive, s.mark = false, nil
}
