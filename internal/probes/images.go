package probes

import (
	"archive/tar"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

func init() {
	register(facts.ImageState, (*Run).imageState)
	register(facts.ImageArchives, (*Run).imageArchives)
	register(facts.AirGapArchives, (*Run).airGapArchives)
}

// sameImage sees through Docker Hub's short names and an implied tag.
func sameImage(a, b string) bool {
	first, err := reference.ParseDockerRef(a)
	second, otherErr := reference.ParseDockerRef(b)
	return err == nil && otherErr == nil && first.String() == second.String()
}

func (run *Run) imageState(ctx context.Context, query facts.ImageQuery) (facts.Images, error) {
	names, err := run.Host.ImageNames(ctx, query.Runtime)
	if err != nil {
		return facts.Images{}, criProblem(query.Runtime, err)
	}
	var images facts.Images
	if query.Sandbox && query.Runtime.Name == facts.Containerd {
		images.Wanted = run.containerdSandbox(ctx, query.Runtime)
	}
	images.Wanted.Value = cmp.Or(images.Wanted.Value, query.Image)
	for _, name := range names {
		images.Present = images.Present || sameImage(name, images.Wanted.Value)
		repository, _, _ := strings.Cut(path.Base(name), ":")
		if repository == "pause" || repository == "mirrored-pause" {
			images.Pauses = append(images.Pauses, name)
		}
	}
	slices.Sort(images.Pauses)
	return images, nil
}

// containerdSandbox prefers the daemon's word, which containerd 2 no longer gives.
func (run *Run) containerdSandbox(ctx context.Context, runtime facts.Runtime) facts.Setting {
	var setting facts.Setting
	if file, editable := run.editableContainerdFile(runtime); editable {
		setting = file.sandboxImage()
	}
	config, _ := run.runningContainerd(ctx, runtime) // then the file's word stands
	if config.SandboxImage != "" && config.SandboxImage != setting.Value {
		setting.Written, setting.Value = setting.Value, config.SandboxImage
	}
	return setting
}

// imageArchives finds uncompressed archives that hold an image, where installers and operators
// leave them. One that another user could have planted is left out: its image would run as root.
func (run *Run) imageArchives(ctx context.Context, image string) ([]string, error) {
	var found []string
	dirs, err := run.archiveDirs()
	if err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		for _, file := range run.search(dir + "/*.tar") {
			if run.Host.OnlyRootWrites(file) && slices.ContainsFunc(run.archivedTags(ctx, file),
				func(tag string) bool { return sameImage(tag, image) }) {
				found = append(found, file)
			}
		}
	}
	return found, nil
}

func (run *Run) archiveDirs() ([]string, error) {
	dirs := []string{"/var/lib/rancher/*/agent/images", "/root", "/root/*", "/opt", "/opt/*", "/etc/kubeasz/down"}
	n, err := facts.ThisNode.Ask(run, facts.None{})
	if err != nil {
		return nil, err
	}
	if s, supervised := supervisorOf(n); supervised && supervisorDataDir(n) != s.defaultDataDir() {
		dirs = slices.Insert(dirs, 0, path.Join(supervisorDataDir(n), "agent/images"))
	}
	return dirs, nil
}

// airGapArchives opens none: a compressed one shows what it holds only after gigabytes are unpacked.
func (run *Run) airGapArchives(_ context.Context, distribution facts.Distribution) (found []string, _ error) {
	formats := []string{".tar", ".tar.zst", ".tzst", ".tar.gz", ".tgz", ".tar.bz2", ".tbz", ".tar.lz4"}
	dirs, err := run.archiveDirs()
	if err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		for _, file := range run.search(dir + "/" + string(distribution) + "-*images*") {
			if run.Host.OnlyRootWrites(file) &&
				slices.ContainsFunc(formats, func(ending string) bool { return strings.HasSuffix(file, ending) }) {
				found = append(found, file)
			}
		}
	}
	return found, nil
}

// archivedTags seeks past the layers, so a large archive costs little.
func (run *Run) archivedTags(ctx context.Context, name string) (tags []string) {
	const mostEntries = 20000 // beyond that, it is some other backup
	file, err := run.Host.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	archive := tar.NewReader(file)
	for range mostEntries {
		header, err := archive.Next()
		if err != nil || ctx.Err() != nil {
			return nil
		}
		var manifest []struct{ RepoTags []string }
		if path.Clean(header.Name) == "manifest.json" &&
			json.NewDecoder(io.LimitReader(archive, node.MaxFileSize)).Decode(&manifest) == nil {
			for _, image := range manifest {
				tags = append(tags, image.RepoTags...)
			}
			return tags
		}
	}
	return nil
}
