package probes

import (
	"context"
	"path"
	"strings"

	"k8s-wizard/internal/facts"
)

func init() {
	register(facts.KernelModule, (*Run).kernelModule)
	register(facts.HasKmsg, (*Run).hasKmsg)
}

func (run *Run) kernelModule(_ context.Context, name string) (facts.Module, error) {
	dir := path.Join("/lib/modules", run.Host.Kernel)
	builtIn, _ := run.Host.ReadFile(dir + "/modules.builtin")
	if run.Host.Exists("/sys/module/"+name) || strings.Contains(string(builtIn), "/"+name+".ko") {
		return facts.Module{Loaded: true}, nil
	}
	loadable, err := run.readOptional(dir + "/modules.dep")
	return facts.Module{NotInstalled: len(loadable) > 0 && !strings.Contains(string(loadable), "/"+name+".ko")}, err
}

func (run *Run) hasKmsg(context.Context, facts.None) (bool, error) {
	return !run.isAbsent("/dev/kmsg"), nil
}
