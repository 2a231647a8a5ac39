package logfiles

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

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
	return &leftOut{
		nothing, msg.Fail("input.no-logs", "path", displayName(path), "binary", strconv.Itoa(v.Binary-skipped)),
	}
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
		return inaccessibleFile(displayName(path), err)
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

// entry follows links, of which /var/log/containers is made.
func (v *visit) entry(path string, entry fs.DirEntry) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return inaccessibleFile(displayName(path), err)
	case info.IsDir() && !entry.IsDir() && !v.seen[realPath(path)] && leadsAstray(path):
		return &leftOut{
			inaccessible, msg.Fail("input.link-not-followed",
				"path", displayName(path), "target", displayName(realPath(path))),
		}
	case info.IsDir() && v.isNew(path):
		return v.folder(path)
	// The files of /proc claim to be empty, and reading one may block or consume it.
	case info.Mode().IsRegular() && info.Size() > 0 && v.isNew(path):
		return v.file(path)
	}
	return nil
}

// leadsAstray reports a link to a folder above its own, or to the kernel's files.
func leadsAstray(link string) bool {
	withSlash := func(path string) string { return strings.TrimSuffix(realPath(path), "/") + "/" }
	target := withSlash(link)
	top, _, _ := strings.Cut(target[1:], "/")
	return strings.HasPrefix(withSlash(filepath.Dir(link)), target) ||
		top == "proc" || top == "sys" || target == "/dev/"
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
		return inaccessibleFile(displayName(path), err)
	}
	defer file.Close()
	return v.open(source{name: displayName(path), writer: writerOf(absolute(path))}, file)
}

func inaccessibleFile(name string, err error) error {
	if onPath, hasPath := errors.AsType[*fs.PathError](err); hasPath {
		err = onPath.Err
	}
	return &leftOut{inaccessible, facts.CannotRead(name, err)}
}
