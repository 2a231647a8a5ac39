package native

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Ledger is the file that lists the lab's cgroups, from before they are made until they are gone.
// They are all that can outlast a lab that is killed.
type Ledger string

func (l Ledger) record(cgroups []string) error {
	return os.WriteFile(string(l), []byte(strings.Join(cgroups, "\n")), 0o600)
}

// Clean ends every process in the recorded cgroups, and removes them.
func (l Ledger) Clean() error {
	content, err := os.ReadFile(string(l))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	cgroups := strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
	for _, dir := range cgroups {
		if !strings.HasPrefix(filepath.Base(dir), cgroupPrefix) {
			return fmt.Errorf("%s lists %s, which is no cgroup of the lab's", l, dir)
		}
	}
	if err := removeCgroups(cgroups); err != nil {
		return err
	}
	return os.Remove(string(l))
}

// removeCgroups takes the hierarchies together, since a process that is frozen in one leaves none.
func removeCgroups(dirs []string) error {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		var err error
		for _, dir := range dirs {
			err = errors.Join(err, emptyAndRemove(dir))
		}
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func emptyAndRemove(top string) error {
	var dirs []string
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
			killMembers(path)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) && len(dirs) == 0 {
		return nil
	}
	for _, dir := range slices.Backward(dirs) {
		if err := os.Remove(dir); err != nil {
			return err
		}
	}
	return err
}

// killMembers reports nothing: a process that stays keeps its cgroup from being removed.
func killMembers(cgroup string) {
	members, _ := os.ReadFile(filepath.Join(cgroup, "cgroup.procs"))
	for member := range strings.FieldsSeq(string(members)) {
		if pid, _ := strconv.Atoi(member); pid > 1 {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
	if state, _ := os.ReadFile(filepath.Join(cgroup, "freezer.state")); strings.HasPrefix(string(state), "FR") {
		_ = os.WriteFile(filepath.Join(cgroup, "freezer.state"), []byte("THAWED"), 0)
	}
}
