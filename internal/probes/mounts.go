package probes

import (
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

func isUnder(file, dir string) bool {
	return file == dir || strings.HasPrefix(file, strings.TrimSuffix(dir, "/")+"/")
}

func (l *Look) mountTable(file string) ([]conf.Mount, error) {
	content, err := l.readOptional(file)
	return conf.Fstab(content), err
}

// mounts is what is mounted now.
func (l *Look) mounts() ([]conf.Mount, error) {
	return l.shared.mounts.get(facts.None{}, func() ([]conf.Mount, error) { return l.mountTable("/proc/self/mounts") })
}

// automounts are the automount points, and what is mounted on and beneath them.
func (l *Look) automounts() []conf.Mount {
	automounts, _ := l.shared.automounts.get(facts.None{}, func() (found []conf.Mount, _ error) {
		mounts, _ := l.mounts() // the probes that need the whole table report a failure
		for _, m := range mounts {
			if m.Type == "autofs" || nearestMount(found, m.Point).Point != "" {
				found = append(found, m)
			}
		}
		return found, nil
	})
	return automounts
}

// followLinks resolves a path's symlinks as far as it can: it need not exist, and no automount is entered.
func (l *Look) followLinks(file string) string {
	const longestChain = 40 // as in Linux
	resolved, rest := "/", strings.Split(file, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		if nearestMount(l.automounts(), next).Type == "autofs" {
			return path.Join(next, path.Join(rest...))
		}
		target, err := l.Host.Readlink(next)
		if err != nil || links == longestChain {
			resolved = next
			continue
		}
		if path.IsAbs(target) {
			resolved = "/"
		}
		links, rest = links+1, append(strings.Split(target, "/"), rest...)
	}
	return resolved
}

// localDirs lists the top-level directories and mount points that can be looked
// into without triggering an automount or waiting on a network file system.
func (l *Look) localDirs() []string {
	mounted, _ := l.mounts()
	types := make(map[string]string)
	for _, m := range mounted {
		types[m.Point] = m.Type
	}
	entries, _ := l.Host.ReadDir("/")
	for _, entry := range entries {
		if _, isMount := types["/"+entry.Name()]; entry.IsDir() && !isMount {
			types["/"+entry.Name()] = ""
		}
	}
	var dirs []string
	for dir, kind := range types {
		ofAPod := strings.Contains(dir, "/kubelet/") || strings.Contains(dir, "/containers/")
		if !ofAPod && slices.Contains([]string{"", "ext3", "ext4", "xfs", "btrfs", "zfs"}, kind) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return dirs
}

// wouldAutomount reports whether looking at a path would mount something.
func (l *Look) wouldAutomount(file string) bool {
	return nearestMount(l.automounts(), l.followLinks(file)).Type == "autofs"
}

// search is a glob that enters no automount, for places that may hold anything.
func (l *Look) search(pattern string) (matches []string) {
	if pattern = path.Join("/", pattern); pattern == "/" {
		return []string{pattern}
	}
	name := path.Base(pattern)
	for _, dir := range l.search(path.Dir(pattern)) {
		if !strings.ContainsAny(name, "*?[") {
			if file := path.Join(dir, name); !l.wouldAutomount(file) && l.Host.Exists(file) {
				matches = append(matches, file)
			}
			continue
		}
		entries, _ := l.Host.ReadDir(dir) // it may be a file
		for _, entry := range entries {
			file := path.Join(dir, entry.Name())
			if fits, _ := path.Match(name, entry.Name()); fits && !l.wouldAutomount(file) {
				matches = append(matches, file)
			}
		}
	}
	return matches
}

// hostPath follows the deepest mount that holds a container's path. It is empty if none does.
func hostPath(inside string, mounts map[string]string) (outside string) {
	inside = path.Clean(inside)
	deepest := 0
	for point, source := range mounts {
		if point = path.Clean(point); isUnder(inside, point) && len(point) > deepest {
			deepest, outside = len(point), path.Join(source, inside[len(point):])
		}
	}
	return outside
}

func nearestMount(mounts []conf.Mount, file string) (nearest conf.Mount) {
	for _, m := range mounts {
		if isUnder(file, m.Point) && len(m.Point) >= len(nearest.Point) {
			nearest = m
		}
	}
	return nearest
}
