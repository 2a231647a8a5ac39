package probes

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

func init() { register(facts.Sysctl, (*Look).sysctl) }

const sysctlConf = "/etc/sysctl.conf"

func (l *Look) sysctl(_ context.Context, key string) (facts.KernelParameter, error) {
	value, err := l.readOptional(conf.SysctlPath(key))
	parameter := facts.KernelParameter{Value: strings.Join(strings.Fields(string(value)), " ")}
	for _, files := range [][]string{l.sysctlFiles(), {sysctlConf}} {
		for _, file := range slices.Backward(files) {
			content, _ := l.Host.ReadFile(file) // a link to /dev/null masks a file
			if set, found, _ := conf.Lookup(conf.Sysctl, content, key); found {
				parameter.OnlyInSysctlConf = file == sysctlConf && len(parameter.AtBoot) == 0
				if l.Host.SameFile(file, sysctlConf) {
					file = sysctlConf
				}
				if len(parameter.AtBoot) == 0 || parameter.AtBoot[0].Path != file {
					parameter.AtBoot = append(parameter.AtBoot, facts.Setting{Value: set.Text, Path: file, Line: set.Line})
				}
				break
			}
		}
	}
	return parameter, err
}

// sysctlFiles are in the order of their names; of two with one name, /etc's counts.
func (l *Look) sysctlFiles() []string {
	byName := make(map[string]string)
	for _, dir := range []string{"/lib", "/usr/lib", "/usr/local/lib", "/run", "/etc"} {
		for _, file := range l.Host.Glob(dir + "/sysctl.d/*.conf") {
			byName[path.Base(file)] = file
		}
	}
	var files []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		files = append(files, byName[name])
	}
	return files
}
