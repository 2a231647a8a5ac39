package change

import (
	"context"
	"os"
	"slices"

	"github.com/distribution/reference"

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
		j, err = m.start(ctx, m.toolCommand(ctx, tool, workspace),
			workspace, []string{toolAPI, "PATH=" + os.Getenv("PATH")})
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
		return slices.Concat([]string{"ctr"}, ctr,
			[]string{"run", "--rm", "--env", toolAPI, "--cwd", toolDir, "--mount", mount, image, toolName}, tool.Args)
	case "podman":
		return slices.Concat([]string{
			"podman", "run", "--rm", "--replace", "--name", toolName, "--pull=never",
			"--network=none", "--user=0", "--security-opt=label=disable",
			"--env", toolAPI, "--workdir", toolDir, "--volume",
			workspace + ":" + toolDir, "--entrypoint", tool.Args[0], tool.Image,
		}, tool.Args[1:])
	}
	return tool.Args
}
