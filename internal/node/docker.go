package node

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"strconv"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"
	"github.com/docker/docker/pkg/stdcopy"

	"k8s-wizard/internal/facts"
)

// Where Docker is found.
const (
	DockerSocket = "/var/run/docker.sock"
	DockerUnit   = "docker.service"
)

const maxLogBytes = 16 << 20

// DockerReader is the part of Docker's API that changes nothing.
type DockerReader interface {
	Info(ctx context.Context) (system.Info, error)
	ContainerList(ctx context.Context, options container.ListOptions) ([]container.Summary, error)
	ContainerInspect(ctx context.Context, name string) (container.InspectResponse, error)
	ContainerLogs(ctx context.Context, name string, options container.LogsOptions) (io.ReadCloser, error)
	CopyFromContainer(ctx context.Context, name, path string) (io.ReadCloser, container.PathStat, error)
	Close() error
}

// DockerOf connects for reading, given the state that Docker's unit was just seen in.
func (h *Host) DockerOf(ctx context.Context, unit Unit) (DockerReader, error) {
	return h.dialDocker(ctx, unit)
}

// Docker connects for reading.
func (h *Host) Docker(ctx context.Context) (DockerReader, error) { return DialDocker(ctx, h) }

// DialDocker connects to this host's Docker, whatever DOCKER_HOST says. It does
// not touch the socket of an inactive unit, because systemd would start Docker.
func DialDocker(ctx context.Context, h *Host) (*client.Client, error) {
	unit, err := h.Unit(ctx, DockerUnit)
	if err != nil {
		return nil, err
	}
	return h.dialDocker(ctx, unit)
}

func (h *Host) dialDocker(ctx context.Context, unit Unit) (*client.Client, error) {
	if unit.Loaded && unit.Active != "active" && unit.Active != "reloading" {
		return nil, &facts.Problem{Reason: facts.Down, Subject: "Docker", Detail: DockerUnit + ": " + unit.Active}
	}
	if err := h.knock(ctx, "Docker", DockerSocket); err != nil {
		return nil, err
	}
	return client.NewClientWithOpts(client.WithHost("unix://"+h.Path(DockerSocket)), client.WithAPIVersionNegotiation())
}

// ContainerLog returns the last lines of both of a container's streams, with timestamps.
func (h *Host) ContainerLog(ctx context.Context, name string, lines int) ([]byte, error) {
	docker, err := h.Docker(ctx)
	if err != nil {
		return nil, err
	}
	defer docker.Close()
	info, err := docker.ContainerInspect(ctx, name)
	if err != nil {
		return nil, notExist(err)
	}
	options := container.LogsOptions{ShowStdout: true, ShowStderr: true, Timestamps: true, Tail: strconv.Itoa(lines)}
	stream, err := docker.ContainerLogs(ctx, name, options)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	bounded := io.LimitReader(stream, maxLogBytes)
	if info.Config != nil && info.Config.Tty {
		return io.ReadAll(bounded)
	}
	var text bytes.Buffer
	_, err = stdcopy.StdCopy(&text, &text, bounded)
	return text.Bytes(), err
}

func notExist(err error) error {
	if cerrdefs.IsNotFound(err) {
		return errors.Join(fs.ErrNotExist, err)
	}
	return err
}
