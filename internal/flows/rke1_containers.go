package flows

import (
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const kubeProxyName = "kube-proxy"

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

var kubeProxyCheck = &Check{ID: "kube-proxy-runs", run: checkKubeProxy}

const KubeProxyDown CauseID = "kube-proxy-down"

var kubeProxyDown = &Cause{
	ID: KubeProxyDown, Symptom: Kubelet, Check: kubeProxyCheck,
	Remedies: []Remedy{{ID: "start-kube-proxy", plan: startKubeProxy}},
	inspect:  []string{"docker", "logs", "--tail", "100", kubeProxyName},
}

func checkKubeProxy(env Env) (Result, error) {
	if !slices.Contains(env.Node.Layout.Components, kubeProxyName) || env.Node.HasCilium() {
		return notApplicable(), nil
	}
	docker, err := facts.DockerState.Ask(env, facts.None{})
	proxy, exists := docker.Containers.Named(kubeProxyName)
	evidence := containerEvidence(faultyContainers(env, kubeProxyName))
	switch {
	case err != nil || !exists:
		return notApplicable(), err
	case evidence != nil:
		return failed(evidence[0].Text, found(KubeProxyDown, env.unlessSettling(Confirmed), evidence...)), nil
	case !proxy.Process.Running:
		return awaitsAPI(proxy), nil
	}
	return passed(msg.New("detail.up-for", "for", span(proxy.Process.UpFor))), nil
}

func awaitsAPI(c facts.Container) Result {
	return Result{Status: CouldNotCheck, Advisory: true, Detail: msg.New("detail.awaits-api", "name", c.Name)}
}

func startKubeProxy(env Env, _ Finding) (plan.Plan, error) {
	if !slices.ContainsFunc(containersDown(env, kubeProxyName), wasStopped) {
		return plan.Plan{}, errDoesNotApply
	}
	return plan.Plan{
		Why: msg.New("why.start-containers", "names", kubeProxyName), Risk: plan.Disruptive, UndoRisk: plan.Disruptive,
		Steps:       []plan.Step{plan.Do(plan.Start, facts.Service{Container: kubeProxyName})},
		Effects:     []msg.Message{msg.New("effect.kube-proxy-starts")},
		UndoEffects: []msg.Message{msg.New("effect.containers-stop", "names", kubeProxyName)},
		Verify:      checkIDs(kubeProxyCheck),
	}, nil
}
