package probes

import (
	"context"
	"path"
	"strings"

	"k8s-wizard/internal/facts"
)

func init() {
	register(facts.Listeners, (*Look).listeners)
	register(facts.PortHolders, (*Look).portHolders)
}

func (l *Look) listeners(context.Context, facts.None) ([]facts.Listener, error) {
	return l.Host.Listeners()
}

// mainPID is zero for a service that does not run.
func (l *Look) mainPID(ctx context.Context, service facts.Service) (int, error) {
	if service.Container != "" {
		docker, err := facts.DockerState.Ask(l, facts.None{})
		container, _ := docker.Containers.Named(service.Container)
		return container.PID, err
	}
	unit, err := l.unit(ctx, service.Unit)
	return unit.PID, err
}

// portHolders reads every process's descriptors, so it is asked only when something fails.
func (l *Look) portHolders(ctx context.Context, service facts.Service) ([]facts.PortHolder, error) {
	if !l.Host.Privileged {
		return nil, &facts.Problem{Reason: facts.Denied, Subject: "/proc/*/fd"}
	}
	listeners, err := facts.Listeners.Ask(l, facts.None{})
	if err != nil {
		return nil, err
	}
	main, err := l.mainPID(ctx, service)
	if err != nil && !facts.Is(err, facts.Down) {
		return nil, err
	}
	pids := l.Host.SocketHolders(listeners)
	var holders []facts.PortHolder
	for _, listener := range listeners {
		process, alive := l.Host.Process(pids[listener.Inode])
		if !alive {
			continue
		}
		group := l.Host.ControlGroup(process.PID)
		holder := facts.PortHolder{Listener: listener, PID: process.PID, Name: process.Name, InSession: strings.HasPrefix(group, "/user.slice/")}
		if strings.HasSuffix(group, ".service") && !holder.InSession {
			holder.Unit = path.Base(group)
		}
		holder.Own = main > 0 && (process.PID == main || process.Parent == main) || holder.Unit != "" && holder.Unit == service.Unit
		holders = append(holders, holder)
	}
	return holders, nil
}
