package probes

import (
	"maps"
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

// supervisedLaunch reads the sources from which RKE2 or k3s writes the kubelet's
// arguments and defaults anew at each start.
func (run *Run) supervisedLaunch(s supervisor, config *supervisorConfig, dataDir string) kubeletLaunch {
	k := kubeletLaunch{
		supervised: true, problem: config.problem,
		newFlag: facts.Setting{Path: config.main, Format: conf.YAML, Key: []string{kubeletArg}},
		implied: map[string]facts.Setting{"--fail-swap-on": {Value: "false"}, "--resolv-conf": {}},
	}
	for _, entry := range config.placed(kubeletArg) {
		name, value, hasValue := strings.Cut(strings.TrimLeft(entry.Value, "-"), "=")
		if entry.Item, entry.Value = name, value; !hasValue {
			entry.Value = "true"
		}
		k.flags = append(k.flags, facts.NamedSetting{Name: "--" + name, Setting: entry})
		k.newFlag = facts.Setting{Path: entry.Path, Format: entry.Format, Key: entry.Key}
		if entry.Format == conf.Flags {
			k.newFlag.Beside = entry.Line
		}
	}
	profile := config.placed("profile")
	if s.distribution == facts.RKE2 && strings.HasPrefix(config.value("profile"), "cis") {
		protected := facts.Setting{Value: "true"}
		if len(profile) > 0 {
			protected.Path, protected.Line = profile[len(profile)-1].Path, profile[len(profile)-1].Line
		}
		k.implied["--protect-kernel-defaults"] = protected
	}
	for _, option := range []string{"protect-kernel-defaults", "resolv-conf"} {
		if places := config.placed(option); len(places) > 0 {
			k.implied["--"+option] = places[len(places)-1]
		} else if value := config.variable(option); value != "" {
			k.implied["--"+option] = facts.Setting{Value: value}
		}
	}
	k.files = run.supervisedFiles(s, k, path.Join(dataDir, "agent/etc/kubelet.conf.d"))
	return k
}

// supervisedFiles puts the operator's own files where the supervisor sorts its copies of them.
func (run *Run) supervisedFiles(s supervisor, k kubeletLaunch, dir string) []string {
	sources := make(map[string][]string)
	entries, _ := run.Host.ReadDir(dir) // there is none before 1.32
	for _, entry := range entries {
		if file := path.Join(dir, entry.Name()); entry.IsDir() {
			sources[entry.Name()] = run.kubeletDropIns(file)
		} else if path.Ext(file) == ".conf" && entry.Name() != "00-"+s.name()+"-defaults.conf" {
			sources[entry.Name()] = []string{file}
		}
	}
	if file := k.value("--config"); file != "" && !strings.HasPrefix(file, dir) {
		sources["10-cli-config.conf"] = []string{file}
	}
	if own := k.value("--config-dir"); own != "" && !strings.HasPrefix(own, dir) {
		sources["20-cli-config-dir"] = run.kubeletDropIns(own)
	}
	var files []string
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		files = append(files, sources[name]...)
	}
	return files
}
