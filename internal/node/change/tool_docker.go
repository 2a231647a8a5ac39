package change

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"k8s-wizard/internal/node"
	"k8s-wizard/internal/plan"
)

func (m Machine) startInDocker(ctx context.Context, tool plan.Tool, workspace string) (job, error) {
	docker, err := node.DialDocker(ctx, m.Host)
	if err != nil {
		return job{}, err
	}
	remove := func() error {
		return docker.ContainerRemove(context.WithoutCancel(ctx), toolName, container.RemoveOptions{Force: true})
	}
	_ = remove() // there seldom is one
	_, err = docker.ContainerCreate(ctx,
		&container.Config{
			Image: tool.Image, Entrypoint: tool.Args, Env: []string{toolAPI},
			WorkingDir: toolDir, User: "0", AttachStdout: true, AttachStderr: true,
		},
		&container.HostConfig{
			Binds: []string{workspace + ":" + toolDir}, NetworkMode: "none", SecurityOpt: []string{"label:disable"},
		}, nil, nil, toolName)
	if err != nil {
		return job{}, errors.Join(err, docker.Close())
	}
	attached, err := docker.ContainerAttach(ctx, toolName,
		container.AttachOptions{Stream: true, Stdout: true, Stderr: true})
	if err == nil {
		if err = docker.ContainerStart(ctx, toolName, container.StartOptions{}); err != nil {
			attached.Close()
		}
	}
	if err != nil {
		return job{}, errors.Join(err, remove(), docker.Close())
	}
	output, input := io.Pipe()
	go func() {
		defer context.AfterFunc(ctx, attached.Close)()
		_, err := stdcopy.StdCopy(input, input, attached.Reader)
		attached.Close()
		input.CloseWithError(err)
	}()
	wait := func() (err error) {
		ended, failed := docker.ContainerWait(ctx, toolName, container.WaitConditionNotRunning)
		select {
		case err = <-failed:
		case result := <-ended:
			if result.StatusCode != 0 {
				err = fmt.Errorf("exit status %d", result.StatusCode)
			}
		}
		return errors.Join(err, remove(), docker.Close())
	}
	stop := func() { _ = docker.ContainerKill(ctx, toolName, "TERM") } // if it goes on, the deadline ends it
	return job{output: output, stop: stop, wait: wait}, nil
}
