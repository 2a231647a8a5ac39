package probes

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

// supervisorBinary also knows the names under which k3s is released.
var supervisorBinary = regexp.MustCompile(`^(k3s|rke2)(?:-arm64|-armhf)?$`)

// supervisors lists the units that may run RKE2 or k3s: first those that are written
// on this host, under any name, and then the ones that the installers would write.
func (run *Run) supervisors() []supervisor {
	usual := []supervisor{
		{facts.RKE2, "rke2-server.service", true},
		{facts.RKE2, "rke2-agent.service", false},
		{facts.K3s, "k3s.service", true},
		{facts.K3s, "k3s-agent.service", false},
	}
	if !slices.ContainsFunc(usual, run.hasTraceOf) {
		return usual // which spares every other node the reading of its units
	}
	var found []supervisor
	add := func(s supervisor) {
		if !slices.ContainsFunc(found, func(other supervisor) bool { return other.unit == s.unit }) {
			found = append(found, s)
		}
	}
	for _, dir := range []string{
		"/etc/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system",
	} {
		for _, file := range run.Host.Glob(dir + "/*.service") {
			if s, runs := run.supervisorIn(file); runs {
				add(s)
			}
		}
	}
	// Between two that show as strongly, the first is taken.
	place := func(s supervisor) int {
		if i := slices.IndexFunc(usual, func(other supervisor) bool { return other.unit == s.unit }); i >= 0 {
			return i
		}
		return len(usual)
	}
	slices.SortStableFunc(found, func(a, b supervisor) int { return place(a) - place(b) })
	for _, s := range usual {
		add(s)
	}
	return found
}

func (run *Run) hasTraceOf(s supervisor) bool {
	_, installed := run.Host.FindCommand(s.name())
	return installed || run.Host.Exists(s.defaultDataDir()) || run.Host.Exists(path.Join("/etc/rancher", s.name()))
}

// supervisorIn reports whether a unit file starts a server or an agent, and not some other subcommand.
func (run *Run) supervisorIn(file string) (supervisor, bool) {
	content, _ := run.Host.ReadFile(file) // a masked unit has none
	if strings.HasSuffix(file, "@.service") ||
		!bytes.Contains(content, []byte("k3s")) && !bytes.Contains(content, []byte("rke2")) {
		return supervisor{}, false
	}
	command, err := conf.ServiceCommand([]conf.File{{Path: file, Content: content}}, run.Host.ReadFile)
	if err != nil || len(command) == 0 {
		return supervisor{}, false
	}
	program, role := supervisorBinary.FindStringSubmatch(path.Base(command[0].Text)), subcommand(texts(command))
	if program == nil || role != "server" && role != "agent" {
		return supervisor{}, false
	}
	return supervisor{facts.Distribution(program[1]), path.Base(file), role == "server"}, true
}

// subcommand is the first argument after the global flags, of which only the data directory takes a value.
func subcommand(args []string) string {
	for i := 1; i < len(args); i++ {
		if args[i] == "-d" || args[i] == "--data-dir" {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			return args[i]
		}
	}
	return ""
}
