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

// InstallTools installs whichever of those Debian packages are missing.
func InstallTools(ctx context.Context, progress io.Writer, packages ...string) error {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return errors.New("the lab needs a Debian host: apt-get is not on PATH")
	}
	var missing []string
	for _, name := range packages {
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

// FetchConda unpacks packages of conda-forge below prefix and returns the directory of their programs.
func FetchConda(ctx context.Context, prefix string, packages ...string) (string, error) {
	if _, err := exec.LookPath("micromamba"); err != nil {
		return "", errors.New("micromamba is not on PATH: install it and run again; the lab takes Kubernetes from conda-forge with it")
	}
	create := []string{
		"micromamba", "create", "--yes", "--quiet", "--no-deps", "--prefix", prefix,
		"--root-prefix", filepath.Join(filepath.Dir(prefix), "micromamba"), "--override-channels", "--channel", "conda-forge",
	}
	return filepath.Join(prefix, "bin"), Run(ctx, append(create, packages...)...)
}
