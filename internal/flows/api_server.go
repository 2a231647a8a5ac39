package flows

import (
	"net"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const apiServerName = "kube-apiserver"

const apiServerCheck CheckID = "api-server-runs"

var _ = controlplaneSubject.AddCheck(Check{
	ID:        apiServerCheck,
	Run:       checkAPIServerRuns,
	DependsOn: []CheckID{etcdServingCheck, podsCheck, componentsCheck, certificatesCheck, portsCheck},
	Reads:     []CheckID{kubeletRunningCheck},
})

const ControlPlaneDown CauseID = "control-plane-down"

var _ = controlplaneSubject.AddCause(Cause{
	ID:       ControlPlaneDown,
	Symptom:  Join,
	Layer:    ControlPlaneLayer,
	Check:    apiServerCheck,
	Explains: []CauseID{ServerUnreachable},
	Remedies: []Remedy{
		{ID: "restore-api-manifest", Plan: restoreAPIManifest}, {ID: "start-api-server", Plan: startAPIServer},
		{ID: "restore-old-api-manifest", Plan: restoreOldAPIManifest, LastResort: true},
	},
	Signatures: controlPlaneDownLines,
	Inspect:    []string{"crictl", "ps", "-a"},
	Guide:      guideToAPIServer,
})

var controlPlaneDownLines = lines{
	suggests("apiserver-crash-loop", "failed container=kube-apiserver", "failed container kube-apiserver", `for "kube-apiserver" with CrashLoopBackOff`).alsoAtStart(),
	suggests("apiserver-exited", "apiserver exited").unless("context canceled").by("k3s", "rke2"),
	suggests("rke-apiserver-unhealthy", "Service [kube-apiserver] is not healthy on host", "for service [kube-apiserver] on host").with("Failed", "not healthy").capturing(rkeHost).until(rkeDone),
	hints("kubeadm-control-plane-wait", "couldn't initialize a Kubernetes cluster", "could not initialize a Kubernetes cluster",
		"The API server is not healthy after", "kube-apiserver is not healthy after", "failed while waiting for the control plane to start"),
}.until(nodeRegistered, kubeadmDone, apiServing)

var apiServerExitLines = controlPlaneDownLines.Only("apiserver-crash-loop", "apiserver-exited")

func apiServerManifest(env Env) (facts.APIServerManifest, error) {
	if env.Node.Kubelet.StaticPodDir == "" {
		return facts.APIServerManifest{}, nil
	}
	return facts.APIServerFiles.Ask(env, env.Node.Kubelet.StaticPodDir)
}

func staticPodLog(env Env, name string) facts.PodLog {
	log, _ := facts.PodLogs.Ask(env, facts.PodLogQuery{Namespace: "kube-system", Pod: name + "-", Container: name}) // it only adds evidence
	return log
}

// componentLogs are the logs in which a control-plane component may say why it ended, its own first.
func componentLogs(env Env, name string, service facts.Service) []facts.LogSource {
	if service.Container != "" {
		return []facts.LogSource{{Service: service}}
	}
	if log := staticPodLog(env, name); log.Path != "" {
		return append([]facts.LogSource{{Path: log.Path, Component: name}}, nodeLogs(env)...)
	}
	return nodeLogs(env)
}

func apiServerService(env Env) facts.Service {
	if env.Node.Distribution == facts.RKE1 {
		return facts.Service{Container: apiServerName}
	}
	return env.Node.Layout.Kubelet
}

// manifestGone is for kubeadm alone: RKE2 writes its manifests at each start, and another installer may use a unit.
func manifestGone(env Env, manifest facts.APIServerManifest) bool {
	return manifest.Path == "" && manifest.Sibling != "" && env.Node.Distribution == facts.Kubeadm
}

func checkAPIServerRuns(env Env) (Result, error) {
	manifest, err := apiServerManifest(env)
	if !env.Node.Has(facts.ControlPlaneRole) && !manifestGone(env, manifest) {
		return notApplicable(), nil
	} else if err != nil {
		return Result{}, err
	}
	down, err := whyAPIServerIsDown(env, manifest)
	if err != nil {
		return Result{}, err
	}
	if down = append(down, containerEvidence(faultyContainers(env, controllerNames...))...); down == nil {
		if waiting := containersDown(env, controllerNames...); waiting != nil {
			return awaitsAPI(waiting[0]), nil
		}
		// With no pod or container to show for it, only an answer proves that it runs.
		if server, err := apiServer(env, ""); manifest.Path == "" && (err != nil || server.FailedAt != "") && !apiContainerRuns(env) {
			return notApplicable(), nil
		}
		return checkVirtualAddress(env, manifest), nil
	}
	// Without etcd or a kubelet, the API server is only their symptom.
	if etcd := env.Node.Layout.Etcd; etcd != nil && env.Node.Distribution != facts.K3s {
		if !etcdIsWell(env, etcd) {
			return failedWithoutCause(down[0].Text, down...), nil
		}
	}
	confidence := Confirmed
	switch {
	case manifestGone(env, manifest):
	case manifest.Path != "" && env.Fails(kubeletRunningCheck):
		return failedWithoutCause(down[0].Text, down...), nil
	case env.settling(), manifest.Path != "" && kubeletJustStarted(env):
		confidence = Possible
	}
	return failed(down[0].Text, found(ControlPlaneDown, confidence, down...)), nil
}

func apiContainerRuns(env Env) bool {
	if env.Node.Distribution != facts.RKE1 {
		return false
	}
	process, _ := facts.ServiceState.Ask(env, apiServerService(env))
	return process.Running
}

func etcdIsWell(env Env, etcd *facts.Etcd) bool {
	if etcd.Problem != nil {
		return false // its address would be a guess
	}
	health, err := facts.EtcdHealth.Ask(env, etcd.Health)
	return err == nil && health.Healthy
}

// whyAPIServerIsDown is nil while it runs.
func whyAPIServerIsDown(env Env, manifest facts.APIServerManifest) ([]Evidence, error) {
	server, _ := apiServer(env, "")
	switch {
	case manifestGone(env, manifest):
		evidence := []Evidence{{Text: msg.New("evidence.api-manifest-gone"), Source: env.Node.Kubelet.StaticPodDir}}
		for _, other := range manifest.Copies {
			evidence = append(evidence, Evidence{Text: msg.New("evidence.api-manifest-copy"), Source: other.Path})
		}
		return evidence, nil
	case env.Node.Distribution == facts.RKE1:
		process, err := facts.ServiceState.Ask(env, apiServerService(env))
		looping := server.FailedAt != "" && process.Restarts > 1 && process.UpFor < retryHorizon
		if err != nil || !process.Exists || process.Running && !looping { // a missing container has a check of its own
			return nil, err
		}
		text := msg.New("evidence.api-container", "state", process.State, "count", itoa(process.Restarts))
		return []Evidence{{Text: text, Source: "docker ps -a"}}, nil
	case env.Node.Layout.Agentless:
		// On any other k3s node, a stopped service shows as its runtime being down.
		if process, err := facts.ServiceState.Ask(env, apiServerService(env)); err == nil && process.Exists && !process.Running {
			return []Evidence{{Text: msg.New("evidence.service-state", "name", env.Node.Layout.Kubelet.Unit, "state", process.State)}}, nil
		}
	case manifest.Path != "":
		running, err := facts.RunningPods.Ask(env, env.Node.Layout.Runtime)
		if err != nil {
			return nil, err
		}
		if !hasPod(running, "kube-system", apiServerName+"-") {
			return append([]Evidence{{Text: msg.New("evidence.api-pod-down"), Source: manifest.Path}}, apiServerLastWords(env)...), nil
		}
	}
	// Between two crashes it does run, and k3s has it in its own process.
	if server.FailedAt == "" {
		return nil, nil
	}
	said := Quote(env, apiServerExitLines, Within(retryHorizon), nodeLogs(env)...)
	if said == nil {
		return nil, nil
	}
	return slices.Concat([]Evidence{{Text: msg.New("evidence.api-exits")}}, said, apiServerLastWords(env)), nil
}

func apiServerLastWords(env Env) []Evidence {
	log := staticPodLog(env, apiServerName)
	if log.LastLine == "" {
		return nil
	}
	return []Evidence{{Text: msg.New("evidence.api-last-line", "count", itoa(log.Restarts), "ago", span(log.Age)), Source: log.Path, Quote: log.LastLine}}
}

// ownerlessAddress is the cluster's virtual address, if this node could hold it and nothing answers for it.
func ownerlessAddress(env Env, manifest facts.APIServerManifest) (facts.Setting, bool) {
	if len(manifest.Virtual) == 0 {
		return facts.Setting{}, false
	}
	server, _ := apiServer(env, "")
	host, _, _ := net.SplitHostPort(server.Address)
	i := slices.IndexFunc(manifest.Virtual, func(s facts.Setting) bool { return s.Value == host })
	held := slices.ContainsFunc(env.Node.Addresses, func(a facts.Address) bool { return a.IP == host })
	// Only a host that has the address refuses a connection to it.
	if i < 0 || held || server.FailedAt != facts.HopTCP || strings.Contains(server.Error, "refused") {
		return facts.Setting{}, false
	}
	return manifest.Virtual[i], true
}

func checkVirtualAddress(env Env, manifest facts.APIServerManifest) Result {
	address, ownerless := ownerlessAddress(env, manifest)
	if !ownerless {
		return passed(msg.Message{})
	}
	server, _ := apiServer(env, "")
	text := msg.New("evidence.vip-ownerless", "address", address.Value)
	return failed(text, found(ControlPlaneDown, env.unlessSettling(Likely), Evidence{Text: text, Source: address.Place()}, hopEvidence(server)))
}

func guideToAPIServer(env Env, f Finding) []Instruction {
	manifest, _ := apiServerManifest(env)
	address, ownerless := ownerlessAddress(env, manifest)
	switch {
	case f.Elsewhere:
		return nil
	case manifestGone(env, manifest):
		return []Instruction{advise(msg.New("guide.api-manifest", "dir", env.Node.Kubelet.StaticPodDir))}
	case ownerless:
		return []Instruction{advise(msg.New("guide.vip", "address", address.Value, "path", address.Path), "ip", "-brief", "address")}
	}
	controllers := readContainerLogs(faultyContainers(env, controllerNames...))
	if down, _ := whyAPIServerIsDown(env, manifest); down == nil && controllers != nil {
		return controllers
	}
	log := componentLogs(env, apiServerName, apiServerService(env))[0]
	steps := []Instruction{advise(msg.New("guide.api-log"), logCommand(log)...)}
	if log.Path != "" {
		steps = append(steps, advise(msg.New("guide.api-explain"), "wizard", "explain", log.Path))
	}
	return append(steps, controllers...)
}
