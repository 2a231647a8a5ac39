package runtime

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/repair"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const hostsTOML, defaultHostDir = "hosts.toml", "_default"

// addToHostsFile keeps what containerd uses for the registry now, which a new file or directory would hide.
func addToHostsFile(env diagnosis.Env, place facts.Mirrors, registry, mirror string) (plan.Step, error) {
	now := hostDirOf(place, registry)
	file, hasHosts := path.Join(now.Path, hostsTOML), slices.Contains(now.Files, path.Join(now.Path, hostsTOML))
	if now.Path == "" || path.Base(now.Path) == defaultHostDir {
		if hasHosts {
			return plan.Step{}, msg.Fail("refuse.default-hosts", "path", file, "registry", registry)
		}
		file = path.Join(cmp.Or(place.Dir, facts.UsualHostDirs), registry, hostsTOML)
	}
	var lines []string
	if !hasHosts {
		lines = certificateSettings(now.Files)
	}
	var changes []conf.Change
	for _, line := range append(lines, `[host."`+mirror+`"]`, `  capabilities = ["pull", "resolve"]`) {
		changes = append(changes, conf.Change{Op: conf.Append, Value: line})
	}
	return repair.ChangeFile(env, file, changes...)
}

// hostDirOf searches as containerd does, and is zero if there is none.
func hostDirOf(place facts.Mirrors, registry string) facts.HostDir {
	names := []string{registry, defaultHostDir}
	if colon := strings.LastIndex(registry, ":"); colon > 0 {
		names = slices.Insert(names, 0, registry[:colon]+"_"+registry[colon+1:]+"_")
	}
	for _, inRoot := range place.HostDirs {
		for _, name := range names {
			wanted := path.Join(path.Dir(inRoot.Path), name)
			if i := slices.IndexFunc(place.HostDirs, func(d facts.HostDir) bool { return d.Path == wanted }); i >= 0 {
				return place.HostDirs[i]
			}
		}
	}
	return facts.HostDir{}
}

// certificateSettings names the files that containerd loads by itself only where there is no hosts.toml.
func certificateSettings(files []string) (lines []string) {
	var authorities, clients []string
	for _, file := range files {
		switch path.Ext(file) {
		case ".crt":
			authorities = append(authorities, strconv.Quote(file))
		case ".cert":
			key := strings.TrimSuffix(file, ".cert") + ".key"
			if !slices.Contains(files, key) {
				key = file
			}
			clients = append(clients, "["+strconv.Quote(file)+", "+strconv.Quote(key)+"]")
		}
	}
	if authorities != nil {
		lines = append(lines, "ca = ["+strings.Join(authorities, ", ")+"]")
	}
	if clients != nil {
		lines = append(lines, "client = ["+strings.Join(clients, ", ")+"]")
	}
	return lines
}
