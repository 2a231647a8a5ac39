package change

import (
	"io/fs"
	"slices"
	"strconv"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node"
)

// whileClosed fails if a member ran during the copy, however briefly, which would have made it inconsistent.
func (m Machine) whileClosed(dir string, copy func() error) error {
	before, err := m.closedFiles(dir)
	if err != nil {
		return err
	}
	if err := copy(); err != nil {
		return err
	}
	after, err := m.closedFiles(dir)
	if err == nil && !slices.EqualFunc(before, after, node.Untouched) {
		return changedWhileCopying(dir)
	}
	return err
}

// closedFiles lists a data directory's files, provided that no process has one open.
func (m Machine) closedFiles(dir string) ([]fs.FileInfo, error) {
	if dir == "" {
		return nil, nil
	}
	var files []fs.FileInfo
	err := m.walk(dir, func(_, _ string, info fs.FileInfo) {
		if info.Mode().IsRegular() {
			files = append(files, info)
		}
	})
	if err != nil {
		return nil, err
	}
	if holder, held := m.HolderOf(files); held {
		return nil, msg.Fail("refuse.held-open", "path", dir, "process", holder.Name, "pid", strconv.Itoa(holder.PID))
	}
	return files, nil
}

func changedWhileCopying(path string) error {
	return msg.Fail("refuse.changed-while-copying", "path", path)
}

// ClosedBeneath refuses a mount point under which a process holds a file.
func (m Machine) ClosedBeneath(point string) error {
	if !m.Exists(point) {
		return nil
	}
	_, err := m.closedFiles(point)
	return err
}
