// Command runc comes before the real one on a native node's PATH. It takes out of a container's
// specification what such a node cannot give, so that the runtimes keep their usual settings.
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const realRunc = "/usr/sbin/runc"

var droppedCapabilities = []string{"CAP_SYS_TIME", "CAP_SYS_MODULE", "CAP_SYS_BOOT", "CAP_SYS_RAWIO", "CAP_SYS_RESOURCE"}

func main() {
	for i, argument := range os.Args[:len(os.Args)-1] {
		switch argument {
		case "--bundle":
			rewrite(filepath.Join(os.Args[i+1], "config.json"), fitContainer)
		case "--process":
			rewrite(os.Args[i+1], fitProcess)
		}
	}
	log.Fatal(syscall.Exec(realRunc, append([]string{"runc"}, os.Args[1:]...), os.Environ()))
}

func rewrite[T specs.Spec | specs.Process](file string, change func(*T)) {
	var document T
	content, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(content, &document)
	}
	if err == nil {
		change(&document)
		content, err = json.Marshal(document)
	}
	if err == nil {
		err = os.WriteFile(file, content, 0)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func fitContainer(spec *specs.Spec) {
	fitProcess(spec.Process)
	spec.Linux.MaskedPaths = append(spec.Linux.MaskedPaths, "/proc/sysrq-trigger")
	sharesProcesses := !slices.ContainsFunc(spec.Linux.Namespaces, func(n specs.LinuxNamespace) bool { return n.Type == specs.PIDNamespace })
	for i, m := range spec.Mounts {
		switch {
		case m.Type == "sysfs":
			spec.Mounts[i].Options = append(spec.Mounts[i].Options, "ro")
		case m.Type == "proc" && sharesProcesses:
			// A kubelet in a container must see the node's own sysctls, or it would try to set the host's.
			spec.Mounts[i] = specs.Mount{Destination: m.Destination, Type: "bind", Source: "/proc", Options: []string{"rbind"}}
		}
	}
}

func fitProcess(process *specs.Process) {
	own, _ := os.ReadFile("/proc/self/oom_score_adj") // unreadable counts as 0
	if least, _ := strconv.Atoi(strings.TrimSpace(string(own))); process.OOMScoreAdj != nil && *process.OOMScoreAdj < least {
		process.OOMScoreAdj = &least
	}
	if c := process.Capabilities; c != nil {
		for _, set := range []*[]string{&c.Bounding, &c.Effective, &c.Inheritable, &c.Permitted, &c.Ambient} {
			*set = slices.DeleteFunc(*set, func(name string) bool { return slices.Contains(droppedCapabilities, name) })
		}
	}
}
