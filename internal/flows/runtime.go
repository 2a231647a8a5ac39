package flows

import (
	"cmp"
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const runtimeCheck CheckID = "runtime-answers"

var _ = runtimeSubject.AddCheck(Check{
	ID:         runtimeCheck,
	Run:        checkRuntime,
	DependsOn:  []CheckID{supervisorCheck, kernelCheck, diskCheck, memoryCheck, selinuxCheck},
	Reads:      []CheckID{kubeletRunningCheck},
	Annotate:   noteRuntimeVersion,
	NeedsAgent: true,
})

const RuntimeDown CauseID = "runtime-down"

var _ = runtimeSubject.AddCause(Cause{
	ID:         RuntimeDown,
	Symptom:    Kubelet,
	Layer:      RuntimeLayer,
	Check:      runtimeCheck,
	Traits:     []Trait{StopsRuntime},
	Expected:   runtimeAwaitsJoin,
	Explains:   []CauseID{EtcdStopped, ServerUnreachable},
	Remedies:   []Remedy{{ID: "mount-and-start-runtime", Plan: mountThenStartRuntime}, {ID: "start-runtime", Plan: startRuntime}},
	Signatures: runtimeDownLines,
	Inspect:    []string{"journalctl", "-e", "-u", "containerd", "-u", "docker", "-u", "crio"},
	Guide: func(env Env, _ Finding) []Instruction {
		service := env.Node.Layout.Runtime.Service
		if service.Unit == "" {
			return []Instruction{advise(msg.New("guide.runtime-install"))}
		}
		if embeddedRuntimeExit(env) != nil {
			template := msg.New("guide.containerd-template", "path", env.Node.Layout.Runtime.Config)
			return []Instruction{advise(msg.New("guide.runtime-log"), logCommand(runtimeLog(env))...), advise(template, "systemctl", "restart", "--no-block", service.Unit)}
		}
		return []Instruction{advise(msg.New("guide.runtime-log"), logCommand(serviceLog(env, service))...)}
	},
})

// cAdvisor tries every runtime's socket as the kubelet starts, and reports those that are not there.
var cadvisorProbes = []string{
	"container factory", "api service", "Unable to connect to Docker:", "Docker not connected", "CRI-O not connected",
	"crio.sock/info", "failed to validate Docker info", "unable to create containerd client",
}

var runtimeDownLines = slices.Concat(dockerDownLines, anyRuntimeDownLines)

var dockerDownLines = lines{
	suggests("docker-no-daemon", "Cannot connect to the Docker daemon", "failed to connect to the docker API at", "cannot connect to Docker endpoint").unless(cadvisorProbes...).capturing(rkeHost).until(rkeDone),
	suggests("kubelet-no-docker", "failed to get docker version").unless("API version", "permission denied"),
	proves("docker-config-unparsed", "unable to configure the Docker daemon with file"),
	suggests("docker-not-started", "Failed to start Docker Application Container Engine", "Failed to start docker.service"),
	// What keeps Docker's network from starting is a cause of its own.
	suggests("dockerd-gave-up", "failed to start daemon", "Error starting daemon").by("docker").
		unless("iptables", "overlapping", "list bridge addresses failed", "ensure docker is not running"),
}.until(dockerStarted, runtimeAnswered)

var anyRuntimeDownLines = lines{
	// crictl and kubeadm try every socket they know, so a missing dockershim.sock proves nothing.
	suggests("cri-no-socket", "containerd.sock", "crio.sock", "cri-dockerd.sock", "docker.sock").
		with("connect: no such file", "connect: connection refused").unless(cadvisorProbes...).alsoAtStart(),
	suggests("preflight-runtime", "[ERROR CRI]", "[ERROR Service-Docker]", "[ERROR IsDockerSystemdCheck]").until(kubeadmDone),
	suggests("kubelet-runtime-down", "container runtime is down").unless("PLEG is not healthy: pleg has yet").repeated(3).alsoAtStart().until(nodeReady),
	hints("kubelet-runtime-lost", "Container runtime sanity check failed").alsoAtStart().until(nodeReady),
	proves("runtime-config-unparsed", "containerd: failed to load TOML", "containerd: failed to unmarshal TOML", "containerd: invalid disabled plugin URI"),
	suggests("runtime-not-started", "Failed to start containerd container runtime", "Failed to start containerd.service",
		"Failed to start Container Runtime Interface for OCI", "Failed to start crio.service"),
	suggests("containerd-cri-died", "Failed to run CRI service"),
	// A pager cuts the reason off, which may also be a disabled CRI plugin.
	hints("kubelet-cri-unanswered", "validate service connection", "validate CRI v1 runtime API").with("failed to run Kubelet").unless("Unimplemented", "not implemented"),
	suggests("containerd-exited", "containerd exited").unless("signal: terminated", "signal: killed", "context canceled").by("k3s", "rke2"),
}.until(runtimeStarted, runtimeAnswered)

// runtimeOf asks the runtime that the kubelet really uses.
func runtimeOf(env Env) (facts.RuntimeInfo, error) {
	if env.Node.Layout.Runtime.Name == "" {
		return facts.RuntimeInfo{}, unknownKubelet(env)
	}
	return facts.RuntimeState.Ask(env, env.Node.Layout.Runtime)
}

func unknownKubelet(env Env) error {
	if problem := env.Node.Kubelet.Problem; problem != nil {
		return problem
	}
	return &facts.Problem{Reason: facts.Missing, Subject: "--container-runtime-endpoint"}
}

func checkRuntime(env Env) (Result, error) {
	runtime := env.Node.Layout.Runtime
	info, err := runtimeOf(env)
	if facts.Is(err, facts.Unsupported) {
		return criNotServed(env, facts.ProblemOf("", err)), nil
	}
	if result, differ := criVersionsDiffer(env, info); differ {
		return result, nil
	}
	if !facts.Is(err, facts.Down) {
		return passed(raw(string(runtime.Name) + " " + info.Version)), err
	}
	problem := facts.ProblemOf("", err)
	detail := msg.New("detail.no-answer", "name", problem.Subject)
	silence := Evidence{Text: msg.New("evidence.runtime-silent", "name", problem.Subject), Source: cmp.Or(runtime.Shim, runtime.Socket), Quote: problem.Detail}
	finding := found(RuntimeDown, env.unlessSettling(Confirmed), silence)
	if runtime.Service.Unit == "" {
		return failed(detail, finding), nil
	}
	service, err := facts.ServiceState.Ask(env, runtime.Service)
	exit := embeddedRuntimeExit(env)
	if err != nil || service.Running && exit == nil {
		// It is still starting, or the kubelet looks for it in the wrong place.
		return failedWithoutCause(detail, silence), nil
	}
	if service.Exists {
		finding.Evidence = append(finding.Evidence, Evidence{Text: msg.New("evidence.service-state", "name", runtime.Service.Unit, "state", service.State)})
	}
	finding.Evidence = append(finding.Evidence, exit...)
	if complaint := runtimeConfigError(env); complaint != "" {
		finding.Evidence = append(finding.Evidence, Evidence{Text: msg.New("evidence.config-broken"), Source: runtime.Config, Quote: complaint})
	}
	return failed(detail, finding), nil
}

// embeddedRuntimeExit quotes the error with which the containerd inside RKE2 or k3s last ended,
// while that keeps their service restarting. Their own log has only its exit status.
func embeddedRuntimeExit(env Env) []Evidence {
	source := env.Node.Layout.RuntimeLog
	if source.Path == "" || !supervisorRestarts(env) {
		return nil
	}
	return Quote(env, containerdExitLines, AnyTime, source)
}

func runtimeConfigError(env Env) string {
	runtime := env.Node.Layout.Runtime
	if runtime.Generated {
		return ""
	}
	file := facts.ConfigFile{Path: runtime.Config, Format: conf.TOML}
	if runtime.Name == facts.Docker {
		file.Format = conf.JSON
	}
	report, _ := facts.ConfigSyntax.Ask(env, file) // the daemon will say so itself if it cannot read it
	return report.Error
}

func startRuntime(env Env, _ Finding) (plan.Plan, error) {
	p, err := runtimeStart(env)
	return p, cmp.Or(err, dockerDiskMounted(env))
}

// mountThenStartRuntime applies where the disks that the node needs are attached and would hide nothing.
func mountThenStartRuntime(env Env, _ Finding) (plan.Plan, error) {
	disks, _ := facts.UnmountedDisks.Ask(env, facts.None{}) // start-runtime's guard reports a failure
	var mounts []plan.Step
	var points []string
	for _, disk := range disks {
		if disk.ForNode || disk.ForVolumes {
			if disk.Missing || !disk.Empty {
				return plan.Plan{}, errDoesNotApply
			}
			mounts, points = append(mounts, mountStep(disk)), append(points, disk.Point)
		}
	}
	if mounts == nil {
		return plan.Plan{}, errDoesNotApply
	}
	p, err := runtimeStart(env)
	p.Why = msg.New("why.mount-and-start", "mounts", strings.Join(points, ", "), "name", env.Node.Layout.Runtime.Service.Unit)
	p.Steps, p.Risk = append(mounts, p.Steps...), p.Risk.AtLeast(plan.Disruptive)
	return p, err
}

func runtimeStart(env Env) (plan.Plan, error) {
	runtime := env.Node.Layout.Runtime
	if runtime.Service.Unit == "" {
		return plan.Plan{}, errDoesNotApply
	}
	service, err := facts.ServiceState.Ask(env, runtime.Service)
	if err != nil {
		return plan.Plan{}, err
	}
	// One that systemd is already restarting needs its reason removed instead.
	if !service.Exists || embeddedRuntimeExit(env) != nil || env.Fails(supervisorCheck) {
		return plan.Plan{}, errDoesNotApply
	}
	if complaint := runtimeConfigError(env); complaint != "" {
		return plan.Plan{}, msg.Fail("refuse.config-broken", "path", runtime.Config).With(complaint)
	}
	var steps []plan.Step
	if !service.Enabled {
		steps = append(steps, plan.Do(plan.Enable, runtime.Service))
	}
	return plan.Plan{
		Why: msg.New("why.start-runtime", "name", runtime.Service.Unit), Risk: plan.Safe, UndoRisk: plan.Disruptive,
		Steps:       append(steps, plan.Do(plan.Start, runtime.Service)),
		Effects:     []msg.Message{msg.New("effect.containers-start")},
		UndoEffects: []msg.Message{msg.New("effect.runtime-stops")},
		Verify:      checkIDs(runtimeCheck),
	}, nil
}

// dockerDiskMounted guards a start of the runtime: without its disk, Docker would begin an empty data root on the mount point.
func dockerDiskMounted(env Env) error {
	if env.Node.Layout.Runtime.Name != facts.Docker {
		return nil
	}
	disk, err := facts.DockerOnDisk.Ask(env, facts.None{})
	if err == nil && disk.Unmounted != "" {
		return msg.Fail("refuse.unmounted", "mount", disk.Unmounted)
	}
	return err
}

// runtimeAwaitsJoin knows that an agent starts its containerd only once a server has sent its configuration.
func runtimeAwaitsJoin(env Env, findings []Finding) bool {
	if !env.Node.Layout.Runtime.Generated {
		return false
	}
	a, joining, _ := configuredApproach(env) // the server's check reports a failure
	agent := Optional(env, facts.ServiceState, env.Node.Layout.Kubelet)
	return joining && (joinIsBlocked(env, findings) || a.first && agent.Running)
}

func noteRuntimeVersion(env Env, report *Report) {
	report.RuntimeVersion = Optional(env, facts.RuntimeState, env.Node.Layout.Runtime).Version
}
