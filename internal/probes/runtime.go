package probes

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

func init() {
	register(facts.RuntimeState, (*Run).runtime)
	register(facts.RunningPods, (*Run).runningPods)
}

const (
	systemdDriver  = "systemd"
	cgroupfsDriver = "cgroupfs"
)

func criProblem(runtime facts.Runtime, err error) *facts.Problem {
	if status.Code(err) == codes.DeadlineExceeded {
		err = context.DeadlineExceeded
	}
	return facts.ProblemOf(string(runtime.Name), err)
}

func (run *Run) runtime(ctx context.Context, runtime facts.Runtime) (facts.RuntimeInfo, error) {
	if runtime.Name == facts.Docker {
		return run.dockerAsRuntime(ctx, runtime)
	}
	client, err := run.Host.CRI(ctx, string(runtime.Name), runtime.Socket)
	if err != nil {
		return facts.RuntimeInfo{}, err
	}
	version, err := client.Version(ctx, &cri.VersionRequest{})
	if status.Code(err) == codes.Unimplemented {
		return facts.RuntimeInfo{}, facts.Because(facts.Unsupported, string(runtime.Name), err)
	} else if err != nil {
		return facts.RuntimeInfo{}, criProblem(runtime, err)
	}
	info := facts.RuntimeInfo{
		Version:   strings.TrimPrefix(version.GetRuntimeVersion(), "v"),
		OnlyAlpha: version.GetRuntimeApiVersion() == node.OnlyAlpha,
	}
	if config, err := client.RuntimeConfig(ctx, &cri.RuntimeConfigRequest{}); err == nil && config.GetLinux() != nil {
		info.TellsDriver = true
		info.CgroupDriver.Value = strings.ToLower(config.GetLinux().GetCgroupDriver().String())
	}
	switch {
	case runtime.Name == facts.Containerd:
		info.CgroupDriver = run.containerdDriver(ctx, runtime)
	case runtime.Name == facts.CRIO && !info.TellsDriver:
		files := slices.Concat(run.Host.Glob(runtime.Config), run.Host.Glob(runtime.Config+".d/*"))
		info.CgroupDriver = run.fromFiles(files, option{
			format: conf.TOML, keys: [][]string{{"crio", "runtime", "cgroup_manager"}}, fallback: systemdDriver,
		})
	}
	return info, nil
}

func (run *Run) dockerAsRuntime(ctx context.Context, runtime facts.Runtime) (facts.RuntimeInfo, error) {
	const shim = "cri-dockerd"
	docker, err := facts.DockerState.Ask(run, facts.None{})
	info := facts.RuntimeInfo{Version: docker.Version, CgroupDriver: facts.Setting{Value: docker.CgroupDriver}}
	if err != nil || runtime.Shim == "" {
		return info, err
	}
	// Dialling an idle shim's socket would have systemd start it.
	if len(run.Host.ProcessesNamed(shim)) == 0 {
		return info, &facts.Problem{Reason: facts.Down, Subject: shim, Detail: shim + ": no process"}
	}
	client, err := run.Host.CRI(ctx, shim, runtime.Shim)
	if err != nil {
		return info, err
	}
	_, err = client.RuntimeConfig(ctx, &cri.RuntimeConfigRequest{})
	if info.TellsDriver = err == nil; status.Code(err) == codes.DeadlineExceeded {
		return info, facts.ProblemOf(shim, context.DeadlineExceeded)
	}
	return info, nil
}

// containerdDriver takes the value from the running daemon, and only its place from the file.
func (run *Run) containerdDriver(ctx context.Context, runtime facts.Runtime) facts.Setting {
	config, problem := run.runningContainerd(ctx, runtime)
	if problem != nil {
		return facts.Setting{Problem: problem}
	}
	handler := cmp.Or(config.Containerd.DefaultRuntimeName, "runc")
	var setting facts.Setting
	if file, editable := run.editableContainerdFile(runtime); editable {
		setting = file.cgroupDriver(handler)
	}
	live := driverName(config.Containerd.Runtimes[handler].Options.SystemdCgroup)
	if setting.Value != live {
		setting.Written, setting.Value = setting.Value, live
	}
	return setting
}

func driverName(systemd bool) string {
	if systemd {
		return systemdDriver
	}
	return cgroupfsDriver
}

// runningPods lists the pods that have a running container; a sandbox alone is not one.
func (run *Run) runningPods(ctx context.Context, runtime facts.Runtime) ([]facts.PodName, error) {
	labels, err := run.runningLabels(ctx, runtime)
	if err != nil {
		return nil, criProblem(runtime, err)
	}
	var pods []facts.PodName
	for _, set := range labels {
		pods = append(pods, facts.PodName{Namespace: set[podNSLabel], Name: set[podNameLabel]})
	}
	slices.SortFunc(pods, func(a, b facts.PodName) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(pods), nil
}

func (run *Run) runningLabels(ctx context.Context, runtime facts.Runtime) (labels []map[string]string, err error) {
	if runtime.Name == facts.Docker {
		docker, err := run.Host.Docker(ctx)
		if err != nil {
			return nil, err
		}
		defer docker.Close()
		notSandboxes := filters.NewArgs(filters.Arg("label", "io.kubernetes.docker.type=container"))
		list, err := docker.ContainerList(ctx, container.ListOptions{Filters: notSandboxes})
		for _, c := range list {
			labels = append(labels, c.Labels)
		}
		return labels, err
	}
	client, err := run.Host.CRI(ctx, string(runtime.Name), runtime.Socket)
	if err != nil {
		return nil, err
	}
	onlyRunning := &cri.ContainerFilter{State: &cri.ContainerStateValue{State: cri.ContainerState_CONTAINER_RUNNING}}
	list, err := client.ListContainers(ctx, &cri.ListContainersRequest{Filter: onlyRunning})
	for _, c := range list.GetContainers() {
		labels = append(labels, c.GetLabels())
	}
	return labels, err
}
