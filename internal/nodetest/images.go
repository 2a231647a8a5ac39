package nodetest

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/docker/docker/api/types/image"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// imageList names the runtimes' images, one a line. It is a file so that a stand-in command can add to it.
const imageList = standInDir + "/images"

// AddImage gives the node's runtime an image.
func (n *Node) AddImage(name string) { n.Append(imageList, name) }

// PullsOnce has the runtime fetch those images as soon as it can.
func (n *Node) PullsOnce(can func() bool, names ...string) {
	n.pull = func() []string {
		if can() {
			return names
		}
		return nil
	}
}

func (n *Node) images() []string {
	names := strings.Fields(n.Read(imageList))
	if n.pull != nil {
		return append(names, n.pull()...)
	}
	return names
}

// Importer installs a command that takes in the images of the archive that it is given last.
func (n *Node) Importer(name string) {
	n.Command(
		name, `for last; do :; done; tar -xOf "$root$last" manifest.json | cut -d '"' -f 4 >>"$root`+imageList+`"`)
}

// ImageArchive is what saving an image gives, without any layer.
func ImageArchive(name string) string {
	var file strings.Builder
	manifest := fmt.Sprintf(`[{"RepoTags":[%q]}]`+"\n", name)
	archive := tar.NewWriter(&file)
	// Writing to memory does not fail.
	_ = archive.WriteHeader(&tar.Header{Name: "manifest.json", Mode: 0o644, Size: int64(len(manifest))})
	_, _ = io.WriteString(archive, manifest)
	_ = archive.Close()
	return file.String()
}

type imageService struct {
	cri.UnimplementedImageServiceServer
	n *Node
}

func (s imageService) ListImages(context.Context, *cri.ListImagesRequest) (*cri.ListImagesResponse, error) {
	return &cri.ListImagesResponse{Images: []*cri.Image{{RepoTags: s.n.images()}}}, nil
}

func (d *Docker) serveImages(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, []image.Summary{{RepoTags: d.n.images()}})
}
