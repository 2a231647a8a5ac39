package flows

import (
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const plegCheck CheckID = "runtime-keeps-up"

var _ = runtimeSubject.AddCheck(Check{
	ID:         plegCheck,
	Run:        checkPLEG,
	DependsOn:  []CheckID{memoryCheck},
	Reads:      []CheckID{kubeletRunningCheck, runtimeCheck},
	Schedule:   OnFailure,
	NeedsAgent: true,
})

const PLEGUnhealthy CauseID = "pleg-unhealthy"

var _ = runtimeSubject.AddCause(Cause{
	ID:         PLEGUnhealthy,
	Symptom:    Kubelet,
	Layer:      ControlPlaneLayer,
	Check:      plegCheck,
	Remedies:   []Remedy{{ID: "restart-runtime", Plan: restartRuntime}},
	Signatures: plegUnhealthyLines,
	Inspect:    []string{"crictl", "ps", "-a"},
	Guide: func(env Env, _ Finding) []Instruction {
		return []Instruction{
			advise(msg.New("guide.pleg-load"), "ps", "-eo", "pid,stat,wchan:24,comm", "--sort=stat"),
			advise(msg.New("guide.pleg-log"), logCommand(runtimeLog(env))...),
		}
	},
})

var plegUnhealthyLines = lines{
	// "pleg has yet to be successful" is what every kubelet says as it starts.
	proves("pleg-stale", "pleg was last seen active").unless("2562047h"),
	// Older kubelets give an endless age instead, once or twice.
	suggests("pleg-never-ran", "pleg was last seen active 2562047h").repeated(3).alsoAtStart(),
	hints("pleg-cannot-list", "GenericPLEG: Unable to retrieve pods").with("DeadlineExceeded", "operation timeout", "larger than max").by(byKubelet...),
}.until(nodeReady)

func checkPLEG(env Env) (Result, error) {
	node, err := registration(env)
	// The largest duration there is stands for "never", in a kubelet that has just started.
	if err != nil || !strings.Contains(node.NotReady, "pleg was last seen active") || strings.Contains(node.NotReady, "2562047h") {
		return notApplicable(), err
	}
	if env.Fails(runtimeCheck) || kubeletFailing(env) {
		return notApplicable(), nil // the condition is only their last word
	}
	runtime := env.Node.Layout.Runtime
	name := string(runtime.Name)
	finding := found(PLEGUnhealthy, Confirmed, notReadyEvidence(env, node))
	relist, err := facts.RuntimeLatency.Ask(env, runtime)
	seen := Evidence{Source: runtime.Socket}
	switch {
	case err != nil:
		return Result{}, err
	case !relist.Listed:
		seen.Text = msg.New("evidence.relist-hangs", "name", name, "for", span(relist.Took))
	case len(relist.Stuck) > 0:
		seen.Text = msg.New("evidence.relist-stuck", "name", name, "containers", strings.Join(atMost(5, relist.Stuck), ", "))
	default:
		finding.Confidence = Likely
		seen.Text = msg.New("evidence.relist-answers", "name", name, "count", itoa(relist.Containers), "for", relist.Took.String())
	}
	finding.Evidence = slices.Insert(finding.Evidence, 0, seen)
	return failed(raw("PLEG"), finding), nil
}

func restartRuntime(env Env, _ Finding) (plan.Plan, error) {
	runtime := env.Node.Layout.Runtime
	if runtime.Service.Unit == "" {
		return plan.Plan{}, errDoesNotApply
	}
	if complaint := runtimeConfigError(env); complaint != "" {
		return plan.Plan{}, msg.Fail("refuse.config-broken", "path", runtime.Config).With(complaint)
	}
	// Where the kubelet goes down with the runtime, it has to come up again.
	if other, blocked := otherObstacle(env, PLEGUnhealthy); blocked {
		return plan.Plan{}, msg.Fail("refuse.would-not-start", "cause", string(other))
	}
	effect := msg.New("effect.runtime-restarts", "name", runtime.Service.Unit)
	if runtime.Name == facts.Docker {
		// Docker would come back on whichever data root its files and mounts now give it.
		disk, err := facts.DockerOnDisk.Ask(env, facts.None{})
		if err != nil {
			return plan.Plan{}, err
		}
		if disk.Unmounted != "" {
			return plan.Plan{}, msg.Fail("refuse.unmounted", "mount", disk.Unmounted)
		}
		if disk.DataRoot.Written != "" || disk.DataRoot.EditedSinceStart {
			return plan.Plan{}, msg.Fail("refuse.docker-edited", "path", disk.DataRoot.Path)
		}
		effect = msg.New("effect.docker-stops-containers")
	}
	return plan.Plan{
		Why: msg.New("why.restart-runtime", "name", runtime.Service.Unit), Risk: plan.Disruptive, RestartsPods: runtime.Name == facts.Docker,
		Steps: []plan.Step{plan.Do(plan.Restart, runtime.Service)}, Effects: []msg.Message{effect},
		Verify: checkIDs(runtimeCheck, plegCheck, readyCheck),
	}, nil
}
