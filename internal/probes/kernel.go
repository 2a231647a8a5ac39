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

func (run *Run) moduleFile(name string) string {
	return path.Join("/lib/modules", run.Host.Kernel, name)
}

// inKernel also knows a module that is built in, which /sys/module lists only if it has parameters.
func (run *Run) inKernel(module string) bool {
	builtIn, _ := run.Host.ReadFile(run.moduleFile("modules.builtin"))
	return run.Host.Exists("/sys/module/"+module) || strings.Contains(string(builtIn), "/"+module+".ko")
}

// takesModules is false for a kernel that has everything built in, where no question can load one.
func (run *Run) takesModules() bool { return !run.isAbsent("/proc/modules") }

func (run *Run) kernelModule(_ context.Context, name string) (facts.Module, error) {
	if run.inKernel(name) {
		return facts.Module{Loaded: true}, nil
	}
	loadable, err := run.readOptional(run.moduleFile("modules.dep"))
	return facts.Module{NotInstalled: len(loadable) > 0 && !strings.Contains(string(loadable), "/"+name+".ko")}, err
}

func (run *Run) hasKmsg(context.Context, facts.None) (bool, error) {
	return !run.isAbsent("/dev/kmsg"), nil
}
