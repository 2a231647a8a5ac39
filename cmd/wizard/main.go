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
	boundMemory()
	os.Exit(run(cli.World{Host: node.Local()}))
}

// boundMemory collects seldom: the heap stays small, and at Go's default pace that is a sixth of a diagnosis.
func boundMemory() {
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(40 << 20)
}

// run gives world this process's arguments, streams and signals.
func run(world cli.World) int {
	// A dropped ssh connection ends the session the way Ctrl-C does: a fix under
	// way still runs to its end and is journalled.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// Nor may a write to the closed connection kill it. Unlike Ignore, this does not pass on to child processes.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	world.Program, world.Args, world.Getenv = os.Args[0], os.Args[1:], os.Getenv
	world.Stdin, world.Stdout, world.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cli.Run(ctx, world)
}
