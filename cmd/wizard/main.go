// Command wizard finds out why a Kubernetes node is broken, and fixes it.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"k8s-wizard/internal/cli"
	"k8s-wizard/internal/earlyterm"
	"k8s-wizard/internal/node"
)

func main() {
	earlyterm.Restore()
	// The heap stays small, and at Go's default pace a sixth of a diagnosis goes to collecting it.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(40 << 20)
	os.Exit(run())
}

func run() int {
	// A dropped ssh connection ends the session the way Ctrl-C does: a fix under
	// way still runs its last step and is journalled.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// Nor may a write to the closed connection kill it. Unlike Ignore, this does not pass on to child processes.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return cli.Run(ctx, cli.World{
		Program: os.Args[0], Args: os.Args[1:], Getenv: os.Getenv, Host: node.Local(),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	})
}
