package change

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"k8s-wizard/internal/facts"
)

// job is a program that has started.
type job struct {
	output io.Reader
	stop   func()
	wait   func() error
}

// finish fails with the last lines unless the job prints one of those words, or with none succeeds.
// A server is stopped once it has.
func (j job) finish(server bool, words ...string) error {
	const kept = 8
	var last []string
	said := false
	lines := bufio.NewScanner(j.output)
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		last = append(last[max(len(last)-kept+1, 0):], lines.Text())
		if !said && slices.ContainsFunc(words, func(w string) bool { return strings.Contains(lines.Text(), w) }) {
			if said = true; server {
				j.stop()
			}
		}
	}
	_, _ = io.Copy(io.Discard, j.output) // past a line too long to scan
	err := j.wait()
	switch {
	case said || len(words) == 0 && err == nil:
		return nil
	case err == nil:
		err = fmt.Errorf("it ended without %q", words[0])
	}
	return fmt.Errorf("%w:\n%s", err, strings.Join(last, "\n"))
}

func (m Machine) start(ctx context.Context, args []string, dir string, environment []string) (job, error) {
	program, found := m.FindCommand(args[0])
	if !found {
		return job{}, &facts.Problem{Reason: facts.Missing, Subject: args[0]}
	}
	cmd := exec.CommandContext(ctx, m.Path(program), args[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = m.Path(dir), environment, endingWithParent()
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	output, input := io.Pipe()
	cmd.Stdout, cmd.Stderr = input, input
	if err := cmd.Start(); err != nil {
		return job{}, err
	}
	ended := make(chan error, 1)
	go func() {
		ended <- cmd.Wait()
		input.Close()
	}()
	return job{output: output, stop: func() { _ = cmd.Cancel() }, wait: func() error { return <-ended }}, nil
}
