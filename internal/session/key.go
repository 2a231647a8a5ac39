package session

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/redact"
)

// PseudonymKey is this machine's key, made on first use, so that a post and a log that is sent
// a day later agree. Where it cannot be kept, the pseudonyms hold for this run alone.
func (s *Store) PseudonymKey() (key redact.Key) {
	path := filepath.Join(s.StateDir, "stand-ins.key")
	if stored, err := os.ReadFile(path); err == nil && len(stored) == len(key) {
		return redact.Key(stored)
	}
	rand.Read(key[:])
	if os.MkdirAll(s.StateDir, 0o700) == nil {
		_ = change.WriteAtomic(path, key[:], 0o600)
	}
	return key
}

// PseudonymKey is the store's, or for a session that is not kept, one of its own.
func (s *Session) PseudonymKey() redact.Key {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.key == (redact.Key{}) {
		if rand.Read(s.key[:]); s.config.Store != nil {
			s.key = s.config.Store.PseudonymKey()
		}
	}
	return s.key
}
