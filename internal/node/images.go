package node

import (
	"context"

	"github.com/docker/docker/api/types/image"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"k8s-wizard/internal/facts"
)

// ImageNames lists the tags and digests of a runtime's images.
func (h *Host) ImageNames(ctx context.Context, runtime facts.Runtime) (names []string, err error) {
	if runtime.Name == facts.Docker {
		docker, err := DialDocker(ctx, h)
		if err != nil {
			return nil, err
		}
		defer docker.Close()
		images, err := docker.ImageList(ctx, image.ListOptions{})
		for _, image := range images {
			names = append(append(names, image.RepoTags...), image.RepoDigests...)
		}
		return names, err
	}
	conn, err := h.dialCRI(ctx, string(runtime.Name), runtime.Socket)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	list, err := cri.NewImageServiceClient(conn).ListImages(ctx, &cri.ListImagesRequest{})
	for _, image := range list.GetImages() {
		names = append(append(names, image.GetRepoTags()...), image.GetRepoDigests()...)
	}
	return names, err
}
