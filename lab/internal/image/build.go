package image

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"k8s-wizard/lab/internal/guest"
	"k8s-wizard/lab/internal/host"
	"k8s-wizard/lab/internal/native"
	"k8s-wizard/lab/internal/vm"
)

//go:embed guest
var guestFiles embed.FS

const setupTimeout = 30 * time.Minute

// Builder turns layers into snapshots, reusing those in its cache.
type Builder struct {
	Cache  *host.Cache
	Ledger native.Ledger
	// Module is the lab's source directory, where the stand-in programs are.
	Module   string
	Progress io.Writer

	machines map[*Layer]vm.Snapshot
	nodes    map[*Layer][]native.Snapshot
}

// Build makes sure of a layer and its ancestors.
func (b *Builder) Build(ctx context.Context, layer *Layer) (err error) {
	if layer.Emulated() {
		_, err = b.Machine(ctx, layer)
	} else {
		_, err = b.Nodes(ctx, layer)
	}
	return err
}

func (b *Builder) archive(ctx context.Context, layer *Layer) (*guest.Archive, error) {
	files := &guest.Archive{}
	if err := files.AddTree(guestFiles, path.Join("guest", path.Base(layer.guestDir())), layer.guestDir()); err != nil {
		return nil, err
	}
	for _, program := range layer.standIns {
		name := program.name + "-" + program.arch
		out := filepath.Join(b.Cache.Scratch, name)
		if err := host.GoBuild(ctx, b.Module, "./standins/"+program.name, out, "GOARCH="+program.arch); err != nil {
			return nil, err
		}
		if err := files.AddFile(path.Join(layer.guestDir(), name), out); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// buildOf names one build of a cached directory. A layer fits only the very build that it was made on.
func buildOf(dir string) (name, built string, err error) {
	info, err := os.Stat(dir)
	if err != nil {
		return "", "", err
	}
	return info.Name(), info.ModTime().UTC().String(), nil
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
