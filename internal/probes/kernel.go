package probes

import (
	"context"
	"path"
	"strings"

	"k8s-wizard/internal/facts"
)

func init() {
	register(facts.KernelModule, (*Look).kernelModule)
	register(facts.HasKmsg, (*Look).hasKmsg)
}

func (l *Look) kernelModule(_ context.Context, name string) (facts.Module, error) {
	dir := path.Join("/lib/modules", l.Host.Kernel)
	builtIn, _ := l.Host.ReadFile(dir + "/modules.builtin")
	if l.Host.Exists("/sys/module/"+name) || strings.Contains(string(builtIn), "/"+name+".ko") {
		return facts.Module{Loaded: true}, nil
	}
	loadable, err := l.readOptional(dir + "/modules.dep")
	return facts.Module{NotInstalled: len(loadable) > 0 && !strings.Contains(string(loadable), "/"+name+".ko")}, err
}

func (l *Look) hasKmsg(context.Context, facts.None) (bool, error) {
	return !l.isAbsent("/dev/kmsg"), nil
}
