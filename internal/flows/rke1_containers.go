package flows

import (
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// controllerNames are the containers of the control plane that need its API server.
var controllerNames = []string{"kube-controller-manager", "kube-scheduler"}

// containersDown lists those of RKE1's containers that exist and do not run. A missing one has a check of its own.
func containersDown(env Env, names ...string) (down facts.Containers) {
	if env.Node.Distribution != facts.RKE1 {
		return nil
	}
	docker, _ := facts.DockerState.Ask(env, facts.None{}) // the runtime's check reports a failure
	for _, name := range names {
		if c, exists := docker.Containers.Named(name); exists && !c.Process.Running {
			down = append(down, c)
		}
	}
	return down
}

// wasStopped is false of a container that crashes, which Docker is already restarting.
func wasStopped(c facts.Container) bool {
	return c.Process.State == "exited" || c.Process.State == "created"
}

// faultyContainers leaves out one that crashes while it has no API to talk to, or has not had one for long.
func faultyContainers(env Env, names ...string) facts.Containers {
	down := containersDown(env, names...)
	if len(down) == 0 {
		return nil
	}
	server, _ := apiServer(env, "")
	docker, _ := facts.DockerState.Ask(env, facts.None{})
	api, _ := docker.Containers.Named(apiServerName)
	waits := env.settling() || server.FailedAt != "" || api.Process.Running && api.Process.UpFor < retryHorizon
	return slices.DeleteFunc(down, func(c facts.Container) bool { return waits && c.Process.State == "restarting" })
}

func containerEvidence(containers facts.Containers) (evidence []Evidence) {
	for _, c := range containers {
		text := msg.New("evidence.container-down", "name", c.Name, "state", c.Process.State, "count", itoa(c.Process.Restarts))
		evidence = append(evidence, Evidence{Text: text, Source: "docker ps -a"})
	}
	return evidence
}

func readContainerLogs(containers facts.Containers) (steps []Instruction) {
	for _, c := range containers {
		log := facts.LogSource{Service: facts.Service{Container: c.Name}}
		steps = append(steps, advise(msg.New("guide.container-log", "name", c.Name), logCommand(log)...))
	}
	return steps
}

func awaitsAPI(c facts.Container) Result {
	return Result{Status: CouldNotCheck, Advisory: true, Detail: msg.New("detail.awaits-api", "name", c.Name)}
}
