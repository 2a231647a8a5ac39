package inspect

import (
	"slices"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/msg"
)

// ControllerNames are the containers of the control plane that need its API server.
var ControllerNames = []string{"kube-controller-manager", "kube-scheduler"}

// ContainersDown lists those of RKE1's containers that exist and do not run. A missing one has a check of its own.
func ContainersDown(env diagnosis.Env, names ...string) (down facts.Containers) {
	if !distro.Of(env.Node).RunsInContainers() {
		return nil
	}
	docker := diagnosis.Need(env, facts.DockerState, facts.None{})
	for _, name := range names {
		if c, exists := docker.Containers.Named(name); exists && !c.Process.Running {
			down = append(down, c)
		}
	}
	return down
}

// WasStopped is false of a container that crashes, which Docker is already restarting.
func WasStopped(c facts.Container) bool {
	return c.Process.State == "exited" || c.Process.State == "created"
}

// FaultyContainers leaves out one that crashes while it has no API to talk to, or has not had one for long.
func FaultyContainers(env diagnosis.Env, names ...string) facts.Containers {
	down := ContainersDown(env, names...)
	if len(down) == 0 {
		return nil
	}
	server, _ := APIServer(env, "")
	docker := diagnosis.Need(env, facts.DockerState, facts.None{})
	api, _ := docker.Containers.Named(APIServerName)
	waits := env.JustBooted() || server.FailedAt != "" || api.Process.Running && api.Process.UpFor < RetryHorizon
	return slices.DeleteFunc(down, func(c facts.Container) bool { return waits && c.Process.State == "restarting" })
}

// ContainerEvidence gives the state of each.
func ContainerEvidence(containers facts.Containers) (evidence []diagnosis.Evidence) {
	for _, c := range containers {
		text := msg.New("evidence.container-down", "name", c.Name,
			"state", c.Process.State, "count", human.Int(c.Process.Restarts))
		evidence = append(evidence, diagnosis.Evidence{Text: text, Source: "docker ps -a"})
	}
	return evidence
}

// ReadContainerLogs gives a step to read the log of each.
func ReadContainerLogs(containers facts.Containers) (steps []diagnosis.Instruction) {
	for _, c := range containers {
		log := facts.LogSource{Service: facts.Service{Container: c.Name}}
		steps = append(steps,
			diagnosis.Advise(msg.New("guide.container-log", "name", c.Name), diagnosis.LogCommand(log)...))
	}
	return steps
}

// AwaitsAPI is the result for a container that cannot be judged until the API server answers.
func AwaitsAPI(c facts.Container) diagnosis.Result {
	return diagnosis.Result{
		Status: diagnosis.CouldNotCheck, Advisory: true, Detail: msg.New("detail.awaits-api", "name", c.Name),
	}
}
