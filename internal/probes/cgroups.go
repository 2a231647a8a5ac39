package probes

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"k8s-wizard/internal/facts"
)

func init() { register(facts.CgroupState, (*Run).cgroups) }

func (run *Run) cgroups(context.Context, facts.None) (facts.Cgroups, error) {
	const unified, legacy = "/sys/fs/cgroup/cgroup.controllers", "/proc/cgroups"
	state := facts.Cgroups{Source: unified}
	if !run.Host.Exists(unified) {
		state.Source = legacy
	}
	content, err := run.Host.ReadFile(state.Source)
	if err != nil {
		return state, facts.ProblemOf(state.Source, err)
	}
	if state.Source == unified {
		state.Controllers = strings.Fields(string(content))
	} else {
		run.legacyControllers(string(content), &state)
	}
	commandLine, _ := run.Host.ReadFile("/proc/cmdline") // it only adds to the evidence
	state.KernelArgs = slices.DeleteFunc(strings.Fields(string(commandLine)), func(arg string) bool {
		return !strings.Contains(arg, "cgroup")
	})
	for _, file := range []string{"/etc/default/grub", "/boot/cmdline.txt", "/boot/firmware/cmdline.txt"} {
		if run.Host.Exists(file) {
			state.BootFile = file
		}
	}
	_, state.Grubby = run.Host.FindCommand("grubby")
	return state, nil
}

// legacyControllers counts one that is enabled and, where any is mounted, mounted too.
func (run *Run) legacyControllers(table string, state *facts.Cgroups) {
	var mounted []string
	mounts, _ := run.mounts()
	for _, mount := range mounts {
		if mount.Type == "cgroup" {
			mounted = append(mounted, mount.Options...)
		}
	}
	const name, groups, enabled = 0, 2, 3
	for line := range strings.Lines(table) {
		row := strings.Fields(line)
		if len(row) <= enabled || row[enabled] != "1" || mounted != nil && !slices.Contains(mounted, row[name]) {
			continue
		}
		if state.Controllers = append(state.Controllers, row[name]); row[name] == "memory" {
			state.MemoryGroups, _ = strconv.Atoi(row[groups])
		}
	}
}
