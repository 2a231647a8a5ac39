package probes

import (
	"bufio"
	"bytes"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
)

func init() { register(facts.InotifyUse, (*Run).inotify) }

// The limits are per user, by effective ID, and the kubelet and its runtime are root's.
var runsAsRoot = regexp.MustCompile(`(?m)^Uid:\s+\d+\s+0\s`)

// inotify reads every descriptor of every process, so it is asked only when something fails.
func (run *Run) inotify(ctx context.Context, _ facts.None) (facts.Inotify, error) {
	if !run.Host.Privileged {
		return facts.Inotify{}, &facts.Problem{Reason: facts.Denied, Subject: "/proc"}
	}
	instances, watches := make(map[string]int), make(map[string]int)
	for _, process := range run.Host.Glob("/proc/[0-9]*") {
		// A process may end at any point of this, and then holds nothing.
		if status, _ := run.Host.ReadFile(process + "/status"); !runsAsRoot.Match(status) || ctx.Err() != nil {
			continue
		}
		name, _ := run.Host.ReadFile(process + "/comm")
		program := strings.TrimSpace(string(name))
		descriptors, _ := run.Host.ReadDir(process + "/fd")
		for _, descriptor := range descriptors {
			target, _ := run.Host.Readlink(path.Join(process, "fd", descriptor.Name()))
			if target == "anon_inode:inotify" {
				instances[program]++
				watches[program] += run.countWatches(path.Join(process, "fdinfo", descriptor.Name()))
			}
		}
	}
	return facts.Inotify{Instances: largestShare(instances), Watches: largestShare(watches)}, ctx.Err()
}

// countWatches streams, because half a million watches are fifty megabytes of text.
func (run *Run) countWatches(info string) (count int) {
	file, err := run.Host.Open(info)
	if err != nil {
		return 0
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if bytes.HasPrefix(lines.Bytes(), []byte("inotify ")) {
			count++
		}
	}
	return count
}

func largestShare(byProgram map[string]int) facts.InotifyCount {
	var count facts.InotifyCount
	for _, program := range slices.Sorted(maps.Keys(byProgram)) {
		if count.Total += byProgram[program]; byProgram[program] > count.Share {
			count.Program, count.Share = program, byProgram[program]
		}
	}
	return count
}
