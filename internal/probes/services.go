package probes

import (
	"context"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

func init() {
	register(facts.ServiceState, (*Run).service)
	register(facts.ChildKubelet, (*Run).childKubelet)
}

func (run *Run) service(ctx context.Context, service facts.Service) (facts.Process, error) {
	if service.Container != "" {
		docker, err := facts.DockerState.Ask(run, facts.None{})
		container, _ := docker.Containers.Named(service.Container)
		return container.Process, err
	}
	unit, err := run.unit(ctx, service.Unit)
	if err != nil || !unit.Loaded {
		return facts.Process{}, err
	}
	process := facts.Process{
		Exists: true, Running: unit.PID > 0, State: unit.Active + " (" + unit.Sub + ")",
		Enabled: unit.Enabled, Restarts: unit.Restarts, Run: unit.SinceBoot.String(),
	}
	if process.Running {
		process.UpFor = run.age(unit.SinceBoot)
	}
	return process, nil
}

func (run *Run) childKubelet(ctx context.Context, supervisor facts.Service) (facts.Process, error) {
	unit, err := run.unit(ctx, supervisor.Unit)
	kubelet, alive := run.kubeletUnder(unit.PID)
	if !alive {
		return facts.Process{Exists: true, State: "dead"}, err
	}
	return facts.Process{
		Exists: true, Running: true, State: "running",
		UpFor: run.age(kubelet.SinceBoot), Run: kubelet.SinceBoot.String(),
	}, nil
}

// kubeletUnder finds the kubelet that is that process, its child or its grandchild; a kind
// cluster's is none of them. RKE2 puts a second process between when it logs to a file.
func (run *Run) kubeletUnder(pid int) (node.Process, bool) {
	for _, process := range run.Host.ProcessesNamed("kubelet") {
		if pid > 0 && (process.PID == pid || process.Parent == pid) {
			return process, true
		}
		if parent, _ := run.Host.Process(process.Parent); pid > 0 && parent.Parent == pid {
			return process, true
		}
	}
	return node.Process{}, false
}
