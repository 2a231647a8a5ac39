package probes

import (
	"context"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

func init() {
	register(facts.ServiceState, (*Look).service)
	register(facts.ChildKubelet, (*Look).childKubelet)
}

func (l *Look) service(ctx context.Context, service facts.Service) (facts.Process, error) {
	if service.Container != "" {
		docker, err := facts.DockerState.Ask(l, facts.None{})
		container, _ := docker.Containers.Named(service.Container)
		return container.Process, err
	}
	unit, err := l.unit(ctx, service.Unit)
	if err != nil || !unit.Loaded {
		return facts.Process{}, err
	}
	process := facts.Process{
		Exists: true, Running: unit.PID > 0, State: unit.Active + " (" + unit.Sub + ")",
		Enabled: unit.Enabled, Restarts: unit.Restarts, Run: unit.SinceBoot.String(),
	}
	if process.Running {
		process.UpFor = l.age(unit.SinceBoot)
	}
	return process, nil
}

func (l *Look) childKubelet(ctx context.Context, supervisor facts.Service) (facts.Process, error) {
	unit, err := l.unit(ctx, supervisor.Unit)
	kubelet, alive := l.kubeletUnder(unit.PID)
	if !alive {
		return facts.Process{Exists: true, State: "dead"}, err
	}
	return facts.Process{Exists: true, Running: true, State: "running", UpFor: l.age(kubelet.SinceBoot), Run: kubelet.SinceBoot.String()}, nil
}

// kubeletUnder finds the kubelet that is that process, its child or its grandchild; a kind
// cluster's is none of them. RKE2 puts a second process between when it logs to a file.
func (l *Look) kubeletUnder(pid int) (node.Process, bool) {
	for _, process := range l.Host.ProcessesNamed("kubelet") {
		if pid > 0 && (process.PID == pid || process.Parent == pid) {
			return process, true
		}
		if parent, _ := l.Host.Process(process.Parent); pid > 0 && parent.Parent == pid {
			return process, true
		}
	}
	return node.Process{}, false
}
