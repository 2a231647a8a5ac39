package flows

import (
	"cmp"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

var runtimeCheck = &Check{ID: "runtime-answers", run: checkRuntime}

var runtimeDown = &Cause{
	ID: RuntimeDown, Symptom: Kubelet, Check: runtimeCheck,
	Explains:   []CauseID{EtcdStopped, ServerUnreachable},
	Remedies:   []Remedy{{ID: "start-runtime", plan: startRuntime}},
	signatures: runtimeDownLines,
	inspect:    []string{"journalctl", "-e", "-u", "containerd", "-u", "docker", "-u", "crio"},
	guide: func(env Env, _ Finding) []Instruction {
		service := env.Node.Layout.Runtime.Service
		if service.Unit == "" {
			return []Instruction{advise(msg.New("guide.runtime-install"))}
		}
		return []Instruction{advise(msg.New("guide.runtime-log"), logCommand(facts.LogSource{Service: service})...)}
	},
}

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
	if err != nil || service.Running {
		// It is still starting, or the kubelet looks for it in the wrong place.
		return failedWithoutCause(detail, silence), nil
	}
	if service.Exists {
		finding.Evidence = append(finding.Evidence, Evidence{Text: msg.New("evidence.service-state", "name", runtime.Service.Unit, "state", service.State)})
	}
	if complaint := runtimeConfigError(env); complaint != "" {
		finding.Evidence = append(finding.Evidence, Evidence{Text: msg.New("evidence.config-broken"), Source: runtime.Config, Quote: complaint})
	}
	return failed(detail, finding), nil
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
	runtime := env.Node.Layout.Runtime
	if runtime.Service.Unit == "" {
		return plan.Plan{}, errDoesNotApply
	}
	service, err := facts.ServiceState.Ask(env, runtime.Service)
	if err != nil {
		return plan.Plan{}, err
	}
	if !service.Exists {
		return plan.Plan{}, errDoesNotApply
	}
	if complaint := runtimeConfigError(env); complaint != "" {
		return plan.Plan{}, msg.Fail("refuse.config-broken", "path", runtime.Config).With(complaint)
	}
	if err := dockerDiskMounted(env); err != nil {
		return plan.Plan{}, err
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
