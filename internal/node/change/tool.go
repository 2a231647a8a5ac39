package change

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/distribution/reference"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/plan"
)

const (
	// toolName is its container's, so that one left by a killed wizard is found again.
	toolName = "node-wizard-etcd"
	// toolDir is where its container sees the workspace.
	toolDir = "/wizard"
	toolAPI = "ETCDCTL_API=3"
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

// ToolProgram is the host's program that runs the tool; none for Docker, whose API does.
func ToolProgram(tool plan.Tool) string {
	switch {
	case tool.Image == "":
		return tool.Args[0]
	case tool.Runtime.Name == facts.Docker:
		return ""
	case tool.Runtime.Name == facts.Containerd:
		return "ctr"
	}
	return "podman"
}

// RunTool runs one of etcd's programs in a workspace.
func (m Machine) RunTool(ctx context.Context, tool plan.Tool, workspace string) error {
	var j job
	var err error
	if ToolProgram(tool) == "" {
		j, err = m.startInDocker(ctx, tool, workspace)
	} else {
		// None of the operator's ETCD_ variables may reach it.
		j, err = m.start(ctx, m.toolCommand(ctx, tool, workspace), workspace, []string{toolAPI, "PATH=" + os.Getenv("PATH")})
	}
	switch {
	case err != nil:
		return err
	case tool.Until == "":
		return j.finish(false)
	}
	return j.finish(true, tool.Until)
}

func (m Machine) toolCommand(ctx context.Context, tool plan.Tool, workspace string) []string {
	switch ToolProgram(tool) {
	case "ctr":
		image := tool.Image
		if full, err := reference.ParseDockerRef(image); err == nil {
			image = full.String()
		}
		ctr := []string{"--address", tool.Runtime.Socket, "--namespace", "k8s.io"}
		// There seldom is one.
		_, _ = m.Run(ctx, "ctr", append(ctr, "tasks", "delete", "--force", toolName)...)
		_, _ = m.Run(ctx, "ctr", append(ctr, "containers", "delete", toolName)...)
		mount := "type=bind,options=rbind:rw,dst=" + toolDir + ",src=" + workspace
		return slices.Concat([]string{"ctr"}, ctr, []string{"run", "--rm", "--env", toolAPI, "--cwd", toolDir, "--mount", mount, image, toolName}, tool.Args)
	case "podman":
		return slices.Concat([]string{
			"podman", "run", "--rm", "--replace", "--name", toolName, "--pull=never", "--network=none", "--user=0", "--security-opt=label=disable",
			"--env", toolAPI, "--workdir", toolDir, "--volume", workspace + ":" + toolDir, "--entrypoint", tool.Args[0], tool.Image,
		}, tool.Args[1:])
	}
	return tool.Args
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

// Reset reads the unit only now, because its arguments and environment may hold the token.
func (m Machine) Reset(ctx context.Context, reset plan.Reset) error {
	unit, err := m.Unit(ctx, reset.Unit)
	if err != nil {
		return err
	}
	var files []conf.File
	for _, path := range unit.Files {
		content, readErr := m.ReadFile(path)
		files, err = append(files, conf.File{Path: path, Content: content}), errors.Join(err, readErr)
	}
	words, commandErr := conf.ServiceCommand(files, m.ReadFile)
	variables, variablesErr := conf.ServiceEnvironment(files, m.ReadFile)
	if err := errors.Join(err, commandErr, variablesErr); err != nil {
		return err
	}
	var args []string
	for i := 0; i < len(words); i++ {
		// A reset is refused while a server is set, and its flag may not be given under both its names.
		if name, _, joined := strings.Cut(words[i].Text, "="); name != "--server" && name != "-s" {
			args = append(args, words[i].Text)
		} else if !joined {
			i++
		}
	}
	environment := []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root"}
	for name, value := range variables {
		environment = append(environment, name+"="+value)
	}
	j, err := m.start(ctx, append(args, reset.Args...), "/", environment)
	if err != nil {
		return err
	}
	return j.finish(false, "cluster membership has been reset", "cluster-reset was successfully performed")
}
