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
func (l *Look) readOptional(file string) ([]byte, error) {
	content, err := l.Host.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, facts.ProblemOf(file, err)
	}
	return content, nil
}

// listOptional lists a directory that a sound host may lack.
func (l *Look) listOptional(dir string) ([]fs.DirEntry, error) {
	entries, err := l.Host.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, facts.ProblemOf(dir, err)
	}
	return entries, nil
}

// isAbsent is false for a file that this user merely cannot see.
func (l *Look) isAbsent(file string) bool {
	_, err := l.Host.Stat(file)
	return errors.Is(err, fs.ErrNotExist)
}

func (l *Look) openSized(name string) (*os.File, int64, error) {
	file, err := l.Host.Open(name)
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
func (l *Look) tail(name string) ([]byte, error) {
	file, size, err := l.openSized(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, max(size-recentBytes, 0), recentBytes))
}

func (l *Look) globAll(patterns ...string) []string {
	var files []string
	for _, pattern := range patterns {
		files = append(files, l.Host.Glob(pattern)...)
	}
	return files
}

// newest is the file that was written last of those that match; empty if none does.
func (l *Look) newest(pattern string) (name string, written time.Time) {
	for _, file := range l.Host.Glob(pattern) {
		if info, err := l.Host.Stat(file); err == nil && info.ModTime().After(written) {
			name, written = file, info.ModTime()
		}
	}
	return name, written
}
