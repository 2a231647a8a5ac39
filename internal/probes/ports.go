package probes

import (
	"context"
	"path"
	"strings"

	"k8s-wizard/internal/facts"
)

func init() {
	register(facts.Listeners, (*Run).listeners)
	register(facts.PortHolders, (*Run).portHolders)
}

func (run *Run) listeners(context.Context, facts.None) ([]facts.Listener, error) {
	return run.Host.Listeners()
}

// mainPID is zero for a service that does not run.
func (run *Run) mainPID(ctx context.Context, service facts.Service) (int, error) {
	if service.Container != "" {
		docker, err := facts.DockerState.Ask(run, facts.None{})
		container, _ := docker.Containers.Named(service.Container)
		return container.PID, err
	}
	unit, err := run.unit(ctx, service.Unit)
	return unit.PID, err
}

// portHolders reads every process's descriptors, so it is asked only when something fails.
func (run *Run) portHolders(ctx context.Context, service facts.Service) ([]facts.PortHolder, error) {
	if !run.Host.Privileged {
		return nil, &facts.Problem{Reason: facts.Denied, Subject: "/proc/*/fd"}
	}
	listeners, err := facts.Listeners.Ask(run, facts.None{})
	if err != nil {
		return nil, err
	}
	main, err := run.mainPID(ctx, service)
	if err != nil && !facts.Is(err, facts.Down) {
		return nil, err
	}
	pids := run.Host.SocketHolders(listeners)
	var holders []facts.PortHolder
	for _, listener := range listeners {
		process, alive := run.Host.Process(pids[listener.Inode])
		if !alive {
			continue
		}
		group := run.Host.ControlGroup(process.PID)
		holder := facts.PortHolder{
			Listener: listener, PID: process.PID, Name: process.Name,
			InSession: strings.HasPrefix(group, "/user.slice/"),
		}
		if strings.HasSuffix(group, ".service") && !holder.InSession {
			holder.Unit = path.Base(group)
		}
		holder.Own = main > 0 && (process.PID == main || process.Parent == main) ||
			holder.Unit != "" && holder.Unit == service.Unit
		holders = append(holders, holder)
	}
	return holders, nil
}
