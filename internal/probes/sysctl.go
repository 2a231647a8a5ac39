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

func init() { register(facts.Sysctl, (*Run).sysctl) }

const sysctlConf = "/etc/sysctl.conf"

func (run *Run) sysctl(_ context.Context, key string) (facts.KernelParameter, error) {
	value, err := run.readOptional(conf.SysctlPath(key))
	parameter := facts.KernelParameter{Value: strings.Join(strings.Fields(string(value)), " ")}
	for _, files := range [][]string{run.sysctlFiles(), {sysctlConf}} {
		for _, file := range slices.Backward(files) {
			content, _ := run.Host.ReadFile(file) // a link to /dev/null masks a file
			if set, found, _ := conf.Lookup(conf.Sysctl, content, key); found {
				parameter.OnlyInSysctlConf = file == sysctlConf && len(parameter.AtBoot) == 0
				if run.Host.SameFile(file, sysctlConf) {
					file = sysctlConf
				}
				if len(parameter.AtBoot) == 0 || parameter.AtBoot[0].Path != file {
					parameter.AtBoot = append(parameter.AtBoot,
						facts.Setting{Value: set.Text, Path: file, Line: set.Line})
				}
				break
			}
		}
	}
	return parameter, err
}

// sysctlFiles are in the order of their names; of two with one name, /etc's counts.
func (run *Run) sysctlFiles() []string {
	byName := make(map[string]string)
	for _, dir := range []string{"/lib", "/usr/lib", "/usr/local/lib", "/run", "/etc"} {
		for _, file := range run.Host.Glob(dir + "/sysctl.d/*.conf") {
			byName[path.Base(file)] = file
		}
	}
	var files []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		files = append(files, byName[name])
	}
	return files
}
