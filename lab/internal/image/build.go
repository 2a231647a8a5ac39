package image

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"k8s-wizard/lab/internal/host"
	"k8s-wizard/lab/internal/vm"
)

//go:embed guest
var guestFiles embed.FS

const setupTimeout = 30 * time.Minute

// Builder turns layers into snapshots, reusing those in its cache.
type Builder struct {
	Cache *host.Cache
	// Module is the lab's source directory, where the stand-in programs are.
	Module   string
	Progress io.Writer
	built    map[*Layer]vm.Snapshot
}

// Build returns the snapshot of a layer, building it and its ancestors if need be.
func (b *Builder) Build(ctx context.Context, layer *Layer) (vm.Snapshot, error) {
	if snapshot, ok := b.built[layer]; ok {
		return snapshot, nil
	}
	parent, err := b.buildParent(ctx, layer)
	if err != nil {
		return vm.Snapshot{}, err
	}
	files, err := b.archive(ctx, layer)
	if err != nil {
		return vm.Snapshot{}, err
	}
	emulator, err := host.Output(host.Command(ctx, "qemu-system-x86_64", "--version"))
	if err != nil {
		return vm.Snapshot{}, err
	}
	// A disk overlay fits only the very build it was made on, so equal inputs are not enough.
	ancestor, err := os.Stat(cmp.Or(parent.Saved, parent.System))
	if err != nil {
		return vm.Snapshot{}, err
	}
	inputs := []string{ancestor.Name(), ancestor.ModTime().UTC().String(), emulator, strings.Join(vm.Hardware, " "), string(files.Bytes())}
	if layer.options != (vm.Options{}) {
		parent.KernelArgs = strings.TrimSpace(parent.KernelArgs + " " + layer.options.KernelArgs)
		parent.LANHost = cmp.Or(layer.options.LANHost, parent.LANHost)
		inputs = append(inputs, fmt.Sprint(layer.options))
	}
	if layer.release+layer.etcd != "" {
		inputs = append(inputs, layer.release, layer.etcd)
	}
	saved, err := b.cached(layer.Name, digest(inputs...), func(dir string) error { return b.setUp(ctx, layer, parent, files, dir) })
	if err != nil {
		return vm.Snapshot{}, err
	}
	if b.built == nil {
		b.built = map[*Layer]vm.Snapshot{}
	}
	b.built[layer] = vm.Snapshot{System: parent.System, Saved: saved, Options: parent.Options}
	return b.built[layer], nil
}

func (b *Builder) buildParent(ctx context.Context, layer *Layer) (vm.Snapshot, error) {
	if layer.parent != nil {
		return b.Build(ctx, layer.parent)
	}
	system, err := b.system(ctx)
	return vm.Snapshot{System: system}, err
}

func (l *Layer) guestDir() string { return path.Join("/opt/lab", cmp.Or(l.like, l.Name)) }

func (b *Builder) archive(ctx context.Context, layer *Layer) (*vm.Archive, error) {
	files := &vm.Archive{}
	if err := files.AddTree(guestFiles, path.Join("guest", path.Base(layer.guestDir())), layer.guestDir()); err != nil {
		return nil, err
	}
	for _, program := range layer.standIns {
		name := program.name + "-" + program.arch
		out := filepath.Join(b.Cache.Scratch, name)
		if err := host.GoBuild(ctx, b.Module, "./standins/"+program.name, program.arch, out); err != nil {
			return nil, err
		}
		content, err := os.ReadFile(out)
		if err != nil {
			return nil, err
		}
		if err := files.Add(path.Join(layer.guestDir(), name), content); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (b *Builder) setUp(ctx context.Context, layer *Layer, parent vm.Snapshot, files *vm.Archive, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	machine, err := vm.Start(ctx, parent, dir)
	if err != nil {
		return err
	}
	defer machine.Stop()
	if layer.options.KernelArgs != "" {
		if err := machine.Reboot(ctx); err != nil {
			return err
		}
	}
	if err := errors.Join(b.installKubernetes(ctx, machine, layer.release), b.installEtcd(ctx, machine, layer.etcd)); err != nil {
		return err
	}
	if err := machine.Unpack(ctx, files); err != nil {
		return err
	}
	if _, err := machine.Output(ctx, "cd "+layer.guestDir()+" && ./setup"); err != nil {
		return err
	}
	return machine.Save()
}

// cached returns the cache directory for name and key, calling create to make it if it is missing.
// The directory gets its name only when complete, and then replaces its earlier versions.
func (b *Builder) cached(name, key string, create func(dir string) error) (string, error) {
	versions := filepath.Join(b.Cache.Dir, "images", name)
	dir := filepath.Join(versions, key)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	fmt.Fprintf(b.Progress, "build %s\n", name)
	start := time.Now()
	unfinished := filepath.Join(b.Cache.Scratch, "image-"+name)
	if err := create(unfinished); err != nil {
		return "", fmt.Errorf("build %s: %w", name, err)
	}
	if err := os.RemoveAll(versions); err != nil {
		return "", err
	}
	if err := os.MkdirAll(versions, 0o700); err != nil {
		return "", err
	}
	fmt.Fprintf(b.Progress, "built %s (%s)\n", name, time.Since(start).Round(time.Second))
	return dir, os.Rename(unfinished, dir)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}
