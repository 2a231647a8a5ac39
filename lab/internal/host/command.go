// Package host does the little that the lab does outside its nodes:
// installing its tools, compiling Go programs and keeping its cache.
package host

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// Command prepares a program that is asked to stop, and so can clean up, when ctx ends.
func Command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// Output runs cmd and returns what it printed, which a failure's error also carries.
func Output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, out)
	}
	return string(out), nil
}

// Run runs a program whose output matters only if it fails.
func Run(ctx context.Context, argv ...string) error {
	_, err := Output(Command(ctx, argv...))
	return err
}

// RunAsRoot is Run, through sudo when needed.
func RunAsRoot(ctx context.Context, argv ...string) error {
	if os.Geteuid() != 0 {
		argv = append([]string{"sudo"}, argv...)
	}
	return Run(ctx, argv...)
}

// GoBuild compiles pkg, relative to dir, into a Linux program, which is static unless env turns cgo on.
// The result depends on the source alone, so its hash can key a cache.
func GoBuild(ctx context.Context, dir, pkg, out string, env ...string) error {
	cmd := Command(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", out, pkg)
	cmd.Dir = dir
	cmd.Env = slices.Concat(os.Environ(), []string{"CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64"}, env)
	_, err := Output(cmd)
	return err
}
