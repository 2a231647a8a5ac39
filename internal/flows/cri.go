package flows

import (
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const CRIUnavailable CauseID = "cri-unavailable"

var _ = runtimeSubject.AddCause(Cause{
	ID:         CRIUnavailable,
	Symptom:    Kubelet,
	Layer:      RuntimeLayer,
	Check:      runtimeCheck,
	Traits:     []Trait{StopsKubelet},
	Explains:   []CauseID{RuntimeDown, KubeletConfigMissing, ControlPlaneDown, ServerUnreachable},
	Remedies:   []Remedy{{ID: "enable-cri", Plan: enableCRI}},
	Signatures: criUnavailableLines,
	Inspect:    []string{"ctr", "plugins", "ls"},
	Guide:      guideToCRI,
})

var criUnavailableLines = lines{
	proves("cri-service-unknown", "unknown service runtime.", "CRI v1 runtime API is not implemented", "CRI v1 image API is not implemented").
		unless("Falling back"),
	proves("cri-plugin-failed", "failed to load plugin").with("io.containerd.grpc.v1.cri", "io.containerd.cri.v1"),
}.until(runtimeAnswered, kubeadmDone)

// criSwitch has no path where the plugin is not disabled.
func criSwitch(env Env) (facts.Setting, error) {
	if env.Node.Layout.Runtime.Name != facts.Containerd {
		return facts.Setting{}, nil
	}
	return facts.CRISwitch.Ask(env, env.Node.Layout.Runtime)
}

// criNotServed is the result for a runtime whose socket answers, and knows no version of the CRI.
func criNotServed(env Env, problem *facts.Problem) Result {
	runtime := env.Node.Layout.Runtime
	evidence := []Evidence{{Text: msg.New("evidence.cri-not-served", "name", problem.Subject), Source: runtime.Socket, Quote: problem.Detail}}
	if off, _ := criSwitch(env); off.Path != "" {
		evidence = append(evidence, Evidence{Text: msg.New("evidence.cri-disabled", "name", off.Value), Source: off.Place()})
	} else {
		evidence = append(evidence, runtimeComplaint(env, criUnavailableLines)...)
	}
	return failed(msg.New("detail.no-cri", "name", problem.Subject), found(CRIUnavailable, Confirmed, evidence...))
}

// criVersionsDiffer compares the one version that each side may be limited to.
func criVersionsDiffer(env Env, info facts.RuntimeInfo) (Result, bool) {
	const learnsV1, dropsAlpha = 23, 26
	name := string(env.Node.Layout.Runtime.Name) + " " + info.Version
	minor, known := facts.Minor(env.Node.Version)
	served, spoken := "v1alpha2", "v1"
	if onlyV1 := strings.HasPrefix(name, "containerd 2."); onlyV1 && known && minor < learnsV1 {
		served, spoken = spoken, served
	} else if !info.OnlyAlpha || minor < dropsAlpha {
		return Result{}, false
	}
	text := msg.New("evidence.cri-versions", "name", name, "served", served, "version", env.Node.Version, "spoken", spoken)
	return refusedAtStart(env, raw(name+", CRI "+served), CRIUnavailable, criUnavailableLines, Evidence{Text: text, Source: env.Node.Layout.Runtime.Socket}), true
}

func enableCRI(env Env, f Finding) (plan.Plan, error) {
	runtime := env.Node.Layout.Runtime
	off, err := criSwitch(env)
	if err != nil {
		return plan.Plan{}, err
	}
	if _, answer := runtimeOf(env); off.Path == "" || runtime.Generated || answer == nil {
		return plan.Plan{}, errDoesNotApply
	}
	edit, err := changeFile(env, off.Path, conf.Change{Op: conf.Remove, Format: off.Format, Key: off.Key, Item: off.Item})
	if err != nil {
		return plan.Plan{}, err
	}
	return thenRestartKubelet(env, f, plan.Plan{
		Why: msg.New("why.enable-cri"), Risk: plan.Disruptive, Steps: []plan.Step{edit, plan.Do(plan.Restart, runtime.Service)},
		Effects: []msg.Message{msg.New("effect.containerd-keeps-containers")}, Verify: checkIDs(runtimeCheck),
	})
}

func guideToCRI(env Env, _ Finding) []Instruction {
	runtime := env.Node.Layout.Runtime
	off, _ := criSwitch(env)
	switch _, err := runtimeOf(env); {
	case err == nil:
		return []Instruction{advise(msg.New("guide.match-cri-version"))}
	case runtime.Generated:
		return []Instruction{advise(msg.New("guide.containerd-template", "path", runtime.Config), "systemctl", "restart", runtime.Service.Unit)}
	case off.Path != "":
		return []Instruction{advise(msg.New("guide.enable-cri", "name", off.Value, "place", off.Place()), "systemctl", "restart", runtime.Service.Unit)}
	case runtime.Service.Unit == "":
		return []Instruction{advise(msg.New("guide.check-endpoint", "socket", runtime.Socket))}
	}
	return []Instruction{advise(msg.New("guide.cri-plugin-log"), logCommand(runtimeLog(env))...)}
}
