package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// results is a directory with a file for each scenario that has passed. Each binary has its own,
// and another for each way of running it, since a pass says nothing of a recording that was not asked for.
type results string

func (l *lab) openResults() (results, error) {
	binary, err := os.ReadFile(l.wizard)
	if err != nil {
		return "", err
	}
	key := sha256.Sum256(fmt.Appendf(binary, "%q %q %t", l.record, l.logs, l.withoutFix))
	dir := filepath.Join(l.cache.Dir, "results", fmt.Sprintf("%x", key))
	return results(dir), os.MkdirAll(dir, 0o700)
}

func (r results) file(scenario string) string { return filepath.Join(string(r), scenario) }

func (r results) lookup(scenario string) (took time.Duration, passed bool) {
	content, _ := os.ReadFile(r.file(scenario)) // a missing file is no duration
	took, err := time.ParseDuration(string(content))
	return took, err == nil
}

func (r results) remember(scenario string, took time.Duration) error {
	return os.WriteFile(r.file(scenario), []byte(took.String()), 0o600)
}

func (r results) forget(scenario string) error { return os.RemoveAll(r.file(scenario)) }

func summary(passed []time.Duration, failed int) string {
	if len(passed) == 0 {
		return fmt.Sprintf("0 passed, %d failed", failed)
	}
	var total time.Duration
	for _, took := range passed {
		total += took
	}
	return fmt.Sprintf("%d passed in %s (median %s), %d failed", len(passed), total, slices.Sorted(slices.Values(passed))[len(passed)/2], failed)
}
