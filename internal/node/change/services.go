package change

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"k8s-wizard/internal/node"
	"k8s-wizard/internal/plan"
)

const (
	pollInterval = 250 * time.Millisecond
	// jobPatience bounds the wait for a unit that never reports ready.
	jobPatience = 90 * time.Second
)

// Control acts on a unit or a container.
func (m Machine) Control(ctx context.Context, control plan.Control) error {
	if control.Service.Container == "" {
		command := control.Command()
		if _, err := m.Run(ctx, command[0], command[1:]...); err != nil {
			return err
		}
		if control.Verb != plan.Start && control.Verb != plan.Restart {
			return nil
		}
		if err := m.awaitJob(ctx, control.Service.Unit); err != nil || !control.Mounts() {
			return err
		}
		// The next step would write on the bare mount point.
		unit, err := m.Unit(ctx, control.Service.Unit)
		if err == nil && unit.Active != "active" {
			err = fmt.Errorf("%s is %s", control.Service.Unit, unit.Active)
		}
		return err
	}
	docker, err := node.DialDocker(ctx, m.Host)
	if err != nil {
		return err
	}
	defer docker.Close()
	switch name := control.Service.Container; control.Verb {
	case plan.Start:
		return docker.ContainerStart(ctx, name, container.StartOptions{})
	case plan.Stop:
		return docker.ContainerStop(ctx, name, container.StopOptions{})
	case plan.Restart:
		return docker.ContainerRestart(ctx, name, container.StopOptions{})
	default:
		return fmt.Errorf("a container cannot be told to %s", control.Verb)
	}
}

// awaitJob waits for a queued start, so that the next step meets the new process.
// Whether the unit then stays up is for verification to say.
func (m Machine) awaitJob(ctx context.Context, unit string) error {
	for deadline := time.Now().Add(jobPatience); time.Now().Before(deadline); {
		output, err := m.Run(ctx, "systemctl", "show", "--property=Job", "--", unit)
		if err != nil {
			return err
		}
		if job := strings.TrimPrefix(strings.TrimSpace(string(output)), "Job="); job == "" || job == "0" {
			return nil
		}
		time.Sleep(pollInterval)
	}
	return nil
}

// Test runs a command in a container and fails, with its output, unless it succeeds.
func (m Machine) Test(ctx context.Context, test plan.Test) error {
	docker, err := node.DialDocker(ctx, m.Host)
	if err != nil {
		return err
	}
	defer docker.Close()
	created, err := docker.ContainerExecCreate(ctx, test.Container,
		container.ExecOptions{Cmd: test.Args, AttachStdout: true, AttachStderr: true})
	if err != nil {
		return err
	}
	attached, err := docker.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
	if err != nil {
		return err
	}
	defer attached.Close()
	defer context.AfterFunc(ctx, attached.Close)()
	var output bytes.Buffer
	if _, err := stdcopy.StdCopy(&output, &output, io.LimitReader(attached.Reader, 64<<10)); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, attached.Reader) // a command with more to say would block until it is read
	for {
		state, err := docker.ContainerExecInspect(ctx, created.ID)
		switch {
		case err != nil:
			return err
		case state.Running:
			time.Sleep(pollInterval)
		case state.ExitCode != 0:
			return fmt.Errorf("exit status %d: %s", state.ExitCode, bytes.TrimSpace(output.Bytes()))
		default:
			return nil
		}
	}
}
