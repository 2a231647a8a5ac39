package probes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/docker/docker/api/types/container"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

func init() { register(facts.DockerOnDisk, (*Run).dockerOnDisk) }

const defaultDockerRoot = "/var/lib/docker"

func (run *Run) dockerOnDisk(ctx context.Context, _ facts.None) (facts.DockerDisk, error) {
	unit, err := run.unit(ctx, node.DockerUnit)
	if err != nil {
		return facts.DockerDisk{}, err
	}
	disk := facts.DockerDisk{DataRoot: run.dataRoot(run.unitCommand(unit))}
	configured := cmp.Or(disk.DataRoot.Value, defaultDockerRoot)
	if disk.Unmounted, _, err = run.unmountedAbove(configured); err != nil {
		return disk, err
	}
	live, err := facts.DockerState.Ask(run, facts.None{})
	if err != nil && !facts.Is(err, facts.Down) && unit.Active == "active" {
		live.Root = configured // a Docker that does not answer still uses its root
	}
	for _, dir := range run.dockerRootCandidates(configured) {
		if slices.ContainsFunc(disk.Roots,
			func(seen facts.DockerRoot) bool { return run.Host.SameFile(seen.Path, dir) }) {
			continue
		}
		containers, lastUsed, err := run.storedContainers(dir)
		if err != nil {
			return disk, facts.ProblemOf(dir, err)
		}
		if len(containers) > 0 {
			inUse := live.Root != "" && run.Host.SameFile(dir, live.Root)
			disk.Roots = append(disk.Roots,
				facts.DockerRoot{Path: dir, InUse: inUse, LastUsed: lastUsed, Containers: containers})
		}
	}
	slices.SortStableFunc(disk.Roots, func(a, b facts.DockerRoot) int { return b.LastUsed.Compare(a.LastUsed) })
	return disk, nil
}

func (run *Run) dataRoot(dockerd command) facts.Setting {
	file := cmp.Or(dockerd.flag("--config-file"), daemonJSON)
	setting := run.setting(dockerd, option{
		flags: []string{"--data-root", "--graph", "-g"}, fallback: defaultDockerRoot,
		format: conf.JSON, keys: [][]string{{"data-root"}, {"graph"}},
		files: func([]string) []string { return run.Host.Glob(file) },
	})
	if setting.Problem == nil && setting.Format == conf.JSON {
		setting.Path = file // also when it does not exist yet
	}
	return setting
}

// dockerRootCandidates lists where a data root may lie, without searching whole disks.
func (run *Run) dockerRootCandidates(configured string) []string {
	dirs := []string{configured, defaultDockerRoot, "/var/snap/docker/common/var-lib-docker"}
	// RKE links each container's log, which lies inside the root it ran from.
	for _, link := range run.Host.Glob("/var/lib/rancher/rke/log/*") {
		target, _ := run.Host.Readlink(link)
		if root, _, found := strings.Cut(target, "/containers/"); found {
			dirs = append(dirs, root)
		}
	}
	for _, copied := range run.Host.Glob(daemonJSON + "?*") {
		content, _ := run.Host.ReadFile(copied)
		if value, found, _ := conf.Lookup(conf.JSON, content, "data-root"); found {
			dirs = append(dirs, value.Text)
		}
	}
	for _, dir := range append(run.localDirs(), "/var/lib") {
		dirs = append(dirs, dir)
		for _, pattern := range []string{"*docker*", "docker/*"} {
			dirs = append(dirs, run.search(path.Join(dir, pattern))...)
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool {
		containers := path.Join(dir, "containers")
		if dir == configured || dir == defaultDockerRoot { // if one of these is closed, that must not pass for empty
			return run.wouldAutomount(dir) || run.isAbsent(containers)
		}
		return run.wouldAutomount(dir) || !run.Host.Exists(containers)
	})
}

// storedContainers reads the node's containers from a data root's own records.
func (run *Run) storedContainers(root string) (containers facts.Containers, lastUsed time.Time, err error) {
	entries, err := run.Host.ReadDir(path.Join(root, "containers"))
	if err != nil && !errors.Is(err, syscall.ENOTDIR) {
		return nil, lastUsed, err
	}
	for _, entry := range entries {
		var record struct {
			Name, Driver string
			Config       *container.Config
			MountPoints  map[string]struct{ Source string }
		}
		content, _ := run.Host.ReadFile(path.Join(root, "containers", entry.Name(), "config.v2.json"))
		// Docker also skips a record it cannot read.
		if json.Unmarshal(content, &record) != nil || record.Config == nil ||
			!isNodeContainer(record.Config.Image, record.Config.Labels) {
			continue
		}
		c := describe(record.Name, record.Config)
		c.StorageDriver = record.Driver
		for point, mount := range record.MountPoints {
			c.Mounts[point] = mount.Source
		}
		containers = append(containers, c)
		files, _ := run.Host.ReadDir(path.Join(root, "containers", entry.Name()))
		for _, file := range files {
			if info, err := file.Info(); err == nil && info.ModTime().After(lastUsed) {
				lastUsed = info.ModTime().UTC()
			}
		}
	}
	slices.SortFunc(containers, func(a, b facts.Container) int { return cmp.Compare(a.Name, b.Name) })
	return containers, lastUsed, nil
}
