package node

import (
	"archive/tar"
	"context"
	"io"
	"path"

	"k8s-wizard/internal/facts"
)

const maxSymlinks = 8

// ContainerFile is a file inside a container, with symlinks followed.
type ContainerFile struct {
	io.Reader
	io.Closer
	Path   string
	Header *tar.Header
}

// OpenInContainer reads through Docker's archive API, which runs nothing in the container.
func OpenInContainer(ctx context.Context, docker DockerReader, at facts.Location) (ContainerFile, error) {
	target := at.Path
	for range maxSymlinks {
		stream, _, err := docker.CopyFromContainer(ctx, at.Container, target)
		if err != nil {
			return ContainerFile{}, notExist(err)
		}
		archive := tar.NewReader(stream)
		header, err := archive.Next()
		if err == nil && header.Typeflag == tar.TypeReg {
			return ContainerFile{Reader: archive, Closer: stream, Path: target, Header: header}, nil
		}
		stream.Close()
		if err != nil {
			return ContainerFile{}, err
		}
		if header.Typeflag != tar.TypeSymlink {
			break
		}
		if path.IsAbs(header.Linkname) {
			target = header.Linkname
		} else {
			target = path.Join(path.Dir(target), header.Linkname)
		}
	}
	return ContainerFile{}, &facts.Problem{Reason: facts.Malformed, Subject: at.String(), Detail: "not a regular file"}
}

// ReadHead reads up to limit bytes of a file on the host or in a container.
func (h *Host) ReadHead(ctx context.Context, at facts.Location, limit int64) ([]byte, error) {
	return h.read(ctx, at, func(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, limit)) })
}

// ReadAt reads a small file on the host or in a container.
func (h *Host) ReadAt(ctx context.Context, at facts.Location) ([]byte, error) {
	return h.read(ctx, at, func(r io.Reader) ([]byte, error) { return readSmall(at.String(), r) })
}

func (h *Host) read(ctx context.Context, at facts.Location, consume func(io.Reader) ([]byte, error)) ([]byte, error) {
	if at.Container == "" {
		file, err := h.Open(at.Path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return consume(file)
	}
	docker, err := h.Docker(ctx)
	if err != nil {
		return nil, err
	}
	defer docker.Close()
	file, err := OpenInContainer(ctx, docker, at)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return consume(file)
}
