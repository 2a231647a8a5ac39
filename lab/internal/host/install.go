package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
)

var debianPackages = []string{"qemu-system-x86", "qemu-utils", "mmdebstrap", "e2fsprogs", "openssh-client", "tmux", "ansible-core"}

// InstallTools installs whichever of the lab's Debian packages are missing.
func InstallTools(ctx context.Context, progress io.Writer) error {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return errors.New("the lab needs a Debian host: apt-get is not on PATH")
	}
	var missing []string
	for _, name := range debianPackages {
		status, err := Output(Command(ctx, "dpkg-query", "--show", "--showformat=${db:Status-Status}", name))
		if err != nil || status != "installed" {
			missing = append(missing, name)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	fmt.Fprintln(progress, "install", strings.Join(missing, " "))
	if err := RunAsRoot(ctx, "apt-get", "update"); err != nil {
		return err
	}
	install := []string{"env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "--yes", "--no-install-recommends"}
	return RunAsRoot(ctx, append(install, missing...)...)
}

// FetchKubernetes unpacks a Kubernetes release below prefix and returns the directory of its programs.
func FetchKubernetes(ctx context.Context, version, prefix string) (string, error) {
	if _, err := exec.LookPath("micromamba"); err != nil {
		return "", errors.New("micromamba is not on PATH: install it and run again; the lab takes Kubernetes from conda-forge with it")
	}
	err := Run(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge",
		"kubernetes-node="+version, "kubernetes-server="+version, "kubernetes-client="+version)
	return filepath.Join(prefix, "bin"), err
}
