package change

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/plan"
)

// Held reports whether all of it is stopped already, so that going back need start nothing.
func (m Machine) Held(ctx context.Context, hold plan.Hold) (bool, error) {
	for _, service := range hold.Services {
		if idle, err := m.idle(ctx, service); !idle {
			return false, err
		}
	}
	return !slices.ContainsFunc(hold.Manifests, m.Exists), nil
}

func (m Machine) idle(ctx context.Context, service facts.Service) (bool, error) {
	if service.Container == "" {
		unit, err := m.Unit(ctx, service.Unit)
		return unit.Active == "inactive" || unit.Active == "failed", err
	}
	docker, err := node.DialDocker(ctx, m.Host)
	if err != nil {
		return false, err
	}
	defer docker.Close()
	details, err := docker.ContainerInspect(ctx, service.Container)
	return err == nil && (details.State.Status == "exited" || details.State.Status == "created"), err
}

// Hold returns once no process has etcd's files open.
func (m Machine) Hold(ctx context.Context, hold plan.Hold) error {
	for _, manifest := range hold.Manifests {
		if m.Exists(manifest) {
			if err := move(m.Path(manifest), m.Path(facts.Parked(manifest)), 0o755); err != nil {
				return err
			}
		}
	}
	for _, service := range hold.Services {
		if err := m.Control(ctx, plan.Control{Verb: plan.Stop, Service: service}); err != nil {
			return err
		}
	}
	m.endStrays(hold.Strays)
	for hold.DataDir != "" && m.Exists(path.Join(hold.DataDir, "member")) {
		_, err := m.closedFiles(path.Join(hold.DataDir, "member"))
		if err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(pollInterval)
	}
	return nil
}

// endStrays asks the control plane that works in dir to end.
func (m Machine) endStrays(dir string) {
	if dir == "" {
		return
	}
	for _, process := range slices.Concat(m.ProcessesNamed("kube-apiserver"), m.ProcessesNamed("etcd")) {
		if slices.ContainsFunc(process.Args, func(arg string) bool { return strings.Contains(arg, "="+dir+"/") }) {
			m.terminate(process.PID) // if it stays, the wait for its files says so
		}
	}
}

func (m Machine) terminate(pid int) {
	if m.Terminate != nil {
		m.Terminate(pid)
	} else if m.Root == "/" { // under another root, the number is no process of this machine
		_ = syscall.Kill(pid, syscall.SIGTERM)
	}
}

// Release starts no member on an empty directory, unless it is meant to join.
func (m Machine) Release(ctx context.Context, hold plan.Hold) error {
	if hold.DataDir != "" && !hold.Empty && len(m.Glob(path.Join(hold.DataDir, "member/wal/*.wal"))) == 0 {
		return msg.Fail("refuse.etcd-empty", "path", hold.DataDir)
	}
	for _, manifest := range hold.Manifests {
		if err := m.unpark(ctx, manifest, hold.Copy); err != nil {
			return err
		}
	}
	for _, service := range hold.Services {
		if service.Unit != "" {
			_ = m.Control(ctx, plan.Control{Verb: plan.ResetFailed, Service: service}) // only a start limit needs it
		}
		if err := m.Control(ctx, plan.Control{Verb: plan.Start, Service: service}); err != nil {
			return err
		}
	}
	return nil
}

func (m Machine) unpark(ctx context.Context, manifest, copy string) error {
	if m.Exists(manifest) {
		return nil
	}
	parked := m.Path(facts.Parked(manifest))
	if _, err := os.Lstat(parked); !errors.Is(err, fs.ErrNotExist) || copy == "" {
		return move(parked, m.Path(manifest), 0o755)
	}
	content, err := m.ReadFile(copy)
	if err != nil {
		return err
	}
	return m.Write(ctx, facts.Location{Path: manifest}, content, 0o600)
}
