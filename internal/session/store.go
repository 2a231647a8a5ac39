package session

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node/change"
)

// Store keeps sessions in the state directory, one file each.
type Store struct {
	StateDir string
}

func (s *Store) dir() string { return filepath.Join(s.StateDir, "sessions") }

func (s *Store) save(log Log) error {
	encoded, err := json.Marshal(log)
	if err == nil {
		err = os.MkdirAll(s.dir(), 0o700)
	}
	if err == nil {
		err = change.WriteAtomic(filepath.Join(s.dir(), log.ID+".json"), encoded, 0o600)
	}
	if err != nil {
		return msg.Fail("error.session-not-saved", "path", s.dir()).With(err.Error())
	}
	return nil
}

// Writable reports whether a session could be saved now.
func (s *Store) Writable() bool {
	trial := filepath.Join(s.dir(), ".trial")
	defer os.Remove(trial)
	return os.MkdirAll(s.dir(), 0o700) == nil && change.WriteAtomic(trial, make([]byte, 32<<10), 0o600) == nil
}

// Load reads one session.
func (s *Store) Load(id string) (Log, error) {
	path := filepath.Join(s.dir(), filepath.Base(id)+".json")
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Log{}, msg.Fail("error.no-such-session", "id", id)
	}
	var version struct{ Format int }
	if err == nil && json.Unmarshal(content, &version) == nil && version.Format > LogFormat {
		return Log{}, msg.Fail("error.newer-format", "path", path)
	}
	var log Log
	if err == nil {
		err = json.Unmarshal(content, &log)
	}
	if err == nil && log.ID != filepath.Base(id) {
		err = errors.New("it does not hold that session")
	}
	if err != nil {
		return Log{}, facts.CannotRead(path, err)
	}
	return log, nil
}

// List reads the sessions, the most recently active first. Files that cannot be
// read are reported in the error, beside those that can.
func (s *Store) List() ([]Log, error) {
	entries, err := os.ReadDir(s.dir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, facts.CannotRead(s.dir(), err)
	}
	var logs []Log
	var failures []error
	for _, entry := range entries {
		id, isSession := strings.CutSuffix(entry.Name(), ".json")
		if !isSession {
			continue
		}
		if log, err := s.Load(id); err == nil {
			logs = append(logs, log)
		} else {
			failures = append(failures, err)
		}
	}
	slices.SortFunc(logs, func(a, b Log) int { return b.lastActive().Compare(a.lastActive()) })
	return logs, errors.Join(failures...)
}
