package logfiles

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// path reads what the operator named, which may also be a pipe or a device.
func (v *visit) path(path string) error {
	read, skipped, unread := len(v.Results), v.Binary, len(v.Unread)
	if path != Stdin && !v.isNew(path) {
		return nil
	}
	err := v.named(path)
	switch {
	case err != nil || len(v.Results) > read:
		return err
	case len(v.Unread) > unread:
		reason := v.Unread[unread]
		v.Unread = slices.Delete(v.Unread, unread, unread+1)
		return &leftOut{nothing, reason}
	}
	return &leftOut{nothing, msg.Fail("input.no-logs", "path", displayName(path), "binary", strconv.Itoa(v.Binary-skipped))}
}

func (v *visit) named(path string) error {
	if path == Stdin {
		return v.open(source{name: displayName(path)}, v.Stdin)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return v.folder(path)
	}
	return v.file(path)
}

func (v *visit) folder(path string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return &leftOut{inaccessible, unreadable(displayName(path), err)}
	}
	if err := errors.Join(v.ctx.Err(), v.budget.enter(len(entries), displayName(path))); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := v.member(v.entry(filepath.Join(path, entry.Name()), entry)); err != nil {
			return err
		}
	}
	return nil
}

// entry follows links to files, of which /var/log/containers is made, and never those to folders.
func (v *visit) entry(path string, entry fs.DirEntry) error {
	if entry.IsDir() {
		return v.folder(path)
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return &leftOut{inaccessible, unreadable(displayName(path), err)}
	// The files of /proc claim to be empty, and reading one may block or consume it.
	case err == nil && info.Mode().IsRegular() && info.Size() > 0 && v.isNew(path):
		return v.file(path)
	}
	return nil
}

func (v *visit) isNew(path string) bool {
	path = realPath(path)
	known := v.seen[path]
	v.seen[path] = true
	return !known
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return absolute(path)
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

func (v *visit) file(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return &leftOut{inaccessible, unreadable(displayName(path), err)}
	}
	defer file.Close()
	return v.open(source{name: displayName(path), writer: writerOf(absolute(path))}, file)
}

func unreadable(name string, err error) *msg.Error {
	if onPath, hasPath := errors.AsType[*fs.PathError](err); hasPath {
		err = onPath.Err
	}
	return facts.CannotRead(name, err)
}
