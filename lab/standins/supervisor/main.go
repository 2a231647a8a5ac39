// Command supervisor stands in for an RKE2 or k3s server. It keeps the real components
// running as its children, and does nothing else that those do.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// settingsFile is written by the layer that installs this program.
const settingsFile = "/opt/lab/supervised/supervisor.json"

type settings struct {
	// Version is the first line of --version.
	Version  string
	Children []child
}

type child struct {
	Name string
	// Log is empty for a component that logs with its supervisor.
	Log     string
	Command []string
}

func main() {
	var s settings
	content, err := os.ReadFile(settingsFile)
	if err == nil {
		err = json.Unmarshal(content, &s)
	}
	switch {
	case err != nil:
		log.Fatal(err)
	case len(os.Args) == 2 && (os.Args[1] == "--version" || os.Args[1] == "-v"):
		fmt.Printf("%s (stand-in)\ngo version %s\n", s.Version, runtime.Version())
	case len(os.Args) == 2 && os.Args[1] == "server":
		serve(s.Children)
	default:
		log.Fatalf("usage: %s server | --version", os.Args[0])
	}
}

func serve(children []child) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	var running sync.WaitGroup
	for _, c := range children {
		running.Go(func() { c.supervise(ctx) })
		// Each needs the one before it to be listening.
		time.Sleep(500 * time.Millisecond)
	}
	running.Wait()
}

// supervise restarts a child five seconds after each exit, as RKE2 does its kubelet.
func (c child) supervise(ctx context.Context) {
	output := os.Stderr
	if c.Log != "" {
		var err error
		if output, err = os.OpenFile(c.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			log.Fatal(err)
		}
		defer output.Close()
	}
	for {
		cmd := exec.CommandContext(ctx, c.Command[0], c.Command[1:]...)
		cmd.Stdout, cmd.Stderr = output, output
		log.Printf("%s exited: %v", c.Name, cmd.Run())
		select {
		case <-ctx.Done():
			return
		case <-time.After(5 * time.Second):
		}
	}
}
