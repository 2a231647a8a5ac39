package probes

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
)

func init() { register(facts.OOMKills, (*Run).oomKills) }

// Old kernels say "Kill process", and then repeat it as "Killed process" without the reason.
var oomKill = regexp.MustCompile(
	`^(Memory cgroup out of memory|Out of memory)[^:]*: Kill(?:ed)? process \d+ \((.+?)\)(?: |$)`)

func (run *Run) oomKills(context.Context, facts.None) ([]facts.OOMKill, error) {
	const newest = 50
	if counters, _ := run.Host.ReadFile("/proc/vmstat"); strings.Contains("\n"+string(counters), "\noom_kill 0\n") {
		return nil, nil
	}
	lines, err := run.Host.KernelLog()
	if err != nil {
		return nil, facts.ProblemOf("/dev/kmsg", err)
	}
	var kills []facts.OOMKill
	inPod := false
	for _, line := range lines {
		if strings.Contains(line.Text, " invoked oom-killer") {
			inPod = false // old kernels name no cgroup when the whole node runs out
		} else if strings.HasPrefix(line.Text, "oom-kill:") || strings.HasPrefix(line.Text, "Task in /") {
			inPod = strings.Contains(line.Text[max(strings.Index(line.Text, "task_memcg="), 0):], "kubepods")
		} else if m := oomKill.FindStringSubmatch(line.Text); m != nil {
			kills = append(kills, facts.OOMKill{
				Program: m[2], Ago: run.age(line.SinceBoot),
				WholeNode: m[1] == "Out of memory", InPod: inPod, Line: line.Text,
			})
		}
	}
	// Pods at their own limits must not crowd out the kills that concern the node.
	excess := len(kills) - newest
	kills = slices.DeleteFunc(kills, func(k facts.OOMKill) bool {
		excess--
		return excess >= 0 && k.InPod && !k.WholeNode
	})
	return kills[max(len(kills)-2*newest, 0):], nil
}
