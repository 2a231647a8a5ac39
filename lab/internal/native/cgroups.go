package native

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// cgroupPrefix begins the name of every cgroup that the lab makes beneath its own.
	cgroupPrefix = "node-wizard-lab-"
)

// lanLimits keep a LAN from starving the host. Each hierarchy has some of these files.
var lanLimits = map[string]string{"memory.limit_in_bytes": "8G", "memory.max": "8G", "pids.max": "8192"}

// cgroupMount is one cgroup, and how its hierarchy is mounted.
type cgroupMount struct{ Dir, Point, Type, Controllers string }

// cgroups is a LAN's cgroup in each of the host's hierarchies. Its nodes' are one level down.
type cgroups struct {
	ledger Ledger
	mounts []cgroupMount
}

// ownCgroups lists the cgroups that this process is in.
func ownCgroups() ([]cgroupMount, error) {
	self, err := procfs.Self()
	if err != nil {
		return nil, err
	}
	memberships, err := self.Cgroups()
	if err != nil {
		return nil, err
	}
	mounts, err := self.MountInfo()
	if err != nil {
		return nil, err
	}
	return matchHierarchies(memberships, mounts), nil
}

func matchHierarchies(memberships []procfs.Cgroup, mounts []*procfs.MountInfo) (own []cgroupMount) {
	for _, member := range memberships {
		i := slices.IndexFunc(mounts, func(m *procfs.MountInfo) bool {
			if !strings.HasPrefix(m.MountPoint, cgroupRoot) || len(member.Controllers) == 0 {
				return strings.HasPrefix(m.MountPoint, cgroupRoot) && m.FSType == "cgroup2"
			}
			option, value, _ := strings.Cut(member.Controllers[0], "=")
			has, found := m.SuperOptions[option]
			return m.FSType == "cgroup" && found && has == value
		})
		if i >= 0 {
			m := mounts[i]
			dir := filepath.Join(m.MountPoint, strings.TrimPrefix(member.Path, m.Root))
			own = append(own, cgroupMount{dir, m.MountPoint, m.FSType, strings.Join(member.Controllers, ",")})
		}
	}
	return own
}

func newCgroups(ledger Ledger) (*cgroups, error) {
	mounts, err := ownCgroups()
	if err != nil {
		return nil, err
	}
	for i := range mounts {
		mounts[i].Dir = filepath.Join(strings.TrimSuffix(mounts[i].Dir, "/"+runnerCgroup), fmt.Sprint(cgroupPrefix, os.Getpid()))
	}
	c := &cgroups{ledger, mounts}
	if err := ledger.record(c.dirs("")); err != nil {
		return nil, err
	}
	for _, m := range mounts {
		if err := m.prepareForNodes(); err != nil {
			return nil, errors.Join(err, ledger.Clean())
		}
	}
	return c, nil
}

func (m cgroupMount) prepareForNodes() error {
	if err := m.make(); err != nil {
		return err
	}
	for file, limit := range lanLimits {
		if _, err := os.Stat(filepath.Join(m.Dir, file)); err == nil {
			if err := os.WriteFile(filepath.Join(m.Dir, file), []byte(limit), 0); err != nil {
				return err
			}
		}
	}
	if m.Type != "cgroup2" {
		return nil
	}
	return errors.Join(passControllersDown(m.Dir), attachGuards(m.Dir))
}

func passControllersDown(dir string) error {
	controllers, err := os.ReadFile(filepath.Join(dir, "cgroup.controllers"))
	for controller := range strings.FieldsSeq(string(controllers)) {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "cgroup.subtree_control"), []byte("+"+controller), 0))
	}
	return err
}

func (m cgroupMount) make() error {
	if err := os.Mkdir(m.Dir, 0o755); err != nil || !slices.Contains(strings.Split(m.Controllers, ","), "cpuset") {
		return err
	}
	// A new cpuset of v1 takes no process until it has processors and memory.
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		inherited, err := os.ReadFile(filepath.Join(filepath.Dir(m.Dir), file))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(m.Dir, file), inherited, 0); err != nil {
			return err
		}
	}
	return nil
}

func (c *cgroups) dirs(node string) (dirs []string) {
	for _, m := range c.mounts {
		dirs = append(dirs, filepath.Join(m.Dir, node))
	}
	return dirs
}

func (c *cgroups) create(node string) ([]cgroupMount, error) {
	mounts := slices.Clone(c.mounts)
	for i, dir := range c.dirs(node) {
		mounts[i].Dir = dir
		if err := mounts[i].make(); err != nil {
			return nil, err
		}
	}
	return mounts, nil
}
