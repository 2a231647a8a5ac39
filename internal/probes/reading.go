package probes

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"k8s-wizard/internal/facts"
)

// readOptional reads a file that a sound host may lack.
func (run *Run) readOptional(file string) ([]byte, error) {
	content, err := run.Host.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, facts.ProblemOf(file, err)
	}
	return content, nil
}

// listOptional lists a directory that a sound host may lack.
func (run *Run) listOptional(dir string) ([]fs.DirEntry, error) {
	entries, err := run.Host.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, facts.ProblemOf(dir, err)
	}
	return entries, nil
}

// isAbsent is false for a file that this user merely cannot see.
func (run *Run) isAbsent(file string) bool {
	_, err := run.Host.Stat(file)
	return errors.Is(err, fs.ErrNotExist)
}

func (run *Run) openSized(name string) (*os.File, int64, error) {
	file, err := run.Host.Open(name)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

// tail reads the last recentBytes of a file.
func (run *Run) tail(name string) ([]byte, error) {
	file, size, err := run.openSized(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, max(size-recentBytes, 0), recentBytes))
}

func (run *Run) globAll(patterns ...string) []string {
	var files []string
	for _, pattern := range patterns {
		files = append(files, run.Host.Glob(pattern)...)
	}
	return files
}

// newest is the file that was written last of those that match; empty if none does.
func (run *Run) newest(pattern string) (name string, written time.Time) {
	for _, file := range run.Host.Glob(pattern) {
		if info, err := run.Host.Stat(file); err == nil && info.ModTime().After(written) {
			name, written = file, info.ModTime()
		}
	}
	return name, written
}
