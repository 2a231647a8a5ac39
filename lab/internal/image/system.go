package image

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"

	"k8s-wizard/lab/internal/host"
)

var (
	//go:embed rootfs.sh
	rootfsScript string
	//go:embed disk.sh
	diskScript string
	//go:embed native.sh
	nativeScript string
)

// vmSystem builds the Debian disk, kernel and ssh keys that every virtual machine shares.
func (b *Builder) vmSystem(ctx context.Context) (string, error) {
	return b.cached("vm-system", digest(rootfsScript, diskScript, OldKubernetes), func(dir string) error {
		files, err := b.programFiles(ctx, kubernetes(OldKubernetes))
		if err != nil {
			return err
		}
		if err := b.debian(ctx, dir, "linux-image-cloud-amd64", "initramfs-tools", "udev"); err != nil {
			return err
		}
		return b.runScript(ctx, diskScript, append([]string{dir, fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())}, files...)...)
	})
}

// nativeSystem does the same for native nodes, whose root stays a directory.
func (b *Builder) nativeSystem(ctx context.Context) (string, error) {
	packages := []string{"keepalived", "haproxy", "python3"}
	return b.cached("system", digest(append(packages, rootfsScript, nativeScript)...), func(dir string) error {
		if err := b.debian(ctx, dir, packages...); err != nil {
			return err
		}
		return b.runScript(ctx, nativeScript, dir)
	})
}

// debian makes dir, with the ssh keys and a root file system that has those packages too.
func (b *Builder) debian(ctx context.Context, dir string, packages ...string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for _, key := range []string{"client", "server"} {
		if err := host.Run(ctx, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", filepath.Join(dir, key)); err != nil {
			return err
		}
	}
	return b.runScript(ctx, rootfsScript, append([]string{dir}, packages...)...)
}

func (b *Builder) runScript(ctx context.Context, script string, args ...string) error {
	file := filepath.Join(b.Cache.Scratch, "script.sh")
	if err := os.WriteFile(file, []byte(script), 0o600); err != nil {
		return err
	}
	return host.RunAsRoot(ctx, append([]string{"bash", file}, args...)...)
}
