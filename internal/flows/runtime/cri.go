package runtime

import (
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/flows/loglines"
	"k8s-wizard/internal/flows/repair"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

var _ = Subject.AddCause(diagnosis.Cause{
	ID:      ids.CRIUnavailable,
	Symptom: ids.Kubelet,
	Layer:   ids.RuntimeLayer,
	Check:   ids.RuntimeCheck,
	Traits:  []diagnosis.Trait{ids.StopsKubelet},
	Explains: []diagnosis.CauseID{
		ids.RuntimeDown, ids.KubeletConfigMissing, ids.ControlPlaneDown, ids.ServerUnreachable,
	},
	Remedies:   []diagnosis.Remedy{{ID: "enable-cri", Plan: enableCRI}},
	Signatures: criUnavailableLines,
	Inspect:    []string{"ctr", "plugins", "ls"},
	Guide:      guideToCRI,
})

var criUnavailableLines = diagnosis.Signatures{
	diagnosis.Proves("cri-service-unknown", "unknown service runtime.",
		"CRI v1 runtime API is not implemented", "CRI v1 image API is not implemented").
		Unless("Falling back"),
	diagnosis.Proves("cri-plugin-failed", "failed to load plugin").
		With("io.containerd.grpc.v1.cri", "io.containerd.cri.v1"),
}.Until(loglines.RuntimeAnswered, loglines.KubeadmDone)

// criSwitch has no path where the plugin is not disabled.
func criSwitch(env diagnosis.Env) (facts.Setting, error) {
	if env.Node.Layout.Runtime.Name != facts.Containerd {
		return facts.Setting{}, nil
	}
	return facts.CRISwitch.Ask(env, env.Node.Layout.Runtime)
}

// criNotServed is the result for a runtime whose socket answers, and knows no version of the CRI.
func criNotServed(env diagnosis.Env, problem *facts.Problem) diagnosis.Result {
	runtime := env.Node.Layout.Runtime
	evidence := []diagnosis.Evidence{
		{
			Text:   msg.New("evidence.cri-not-served", "name", problem.Subject),
			Source: runtime.Socket, Quote: problem.Detail,
		},
	}
	if off, _ := criSwitch(env); off.Path != "" {
		evidence = append(evidence, diagnosis.Evidence{
			Text: msg.New("evidence.cri-disabled", "name", off.Value), Source: off.Place(),
		})
	} else {
		evidence = append(evidence, inspect.RuntimeComplaint(env, criUnavailableLines)...)
	}
	return diagnosis.Fail(msg.New("detail.no-cri", "name", problem.Subject),
		diagnosis.NewFinding(ids.CRIUnavailable, diagnosis.Confirmed, evidence...))
}

// criVersionsDiffer compares the one version that each side may be limited to.
func criVersionsDiffer(env diagnosis.Env, info facts.RuntimeInfo) (diagnosis.Result, bool) {
	const learnsV1, dropsAlpha = 23, 26
	name := string(env.Node.Layout.Runtime.Name) + " " + info.Version
	minor, known := facts.Minor(env.Node.Version)
	served, spoken := "v1alpha2", "v1"
	if onlyV1 := strings.HasPrefix(name, "containerd 2."); onlyV1 && known && minor < learnsV1 {
		served, spoken = spoken, served
	} else if !info.OnlyAlpha || minor < dropsAlpha {
		return diagnosis.Result{}, false
	}
	text := msg.New("evidence.cri-versions", "name", name,
		"served", served, "version", env.Node.Version, "spoken", spoken)
	return inspect.RefusedAtStart(env, msg.Raw(name+", CRI "+served), ids.CRIUnavailable,
		criUnavailableLines, diagnosis.Evidence{Text: text, Source: env.Node.Layout.Runtime.Socket}), true
}

func enableCRI(env diagnosis.Env, f diagnosis.Finding) (plan.Plan, error) {
	runtime := env.Node.Layout.Runtime
	off, err := criSwitch(env)
	if err != nil {
		return plan.Plan{}, err
	}
	if _, answer := inspect.Runtime(env); off.Path == "" || runtime.Generated || answer == nil {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	edit, err := repair.ChangeFile(env, off.Path,
		conf.Change{Op: conf.Remove, Format: off.Format, Key: off.Key, Item: off.Item})
	if err != nil {
		return plan.Plan{}, err
	}
	return repair.ThenRestartKubelet(env, f, plan.Plan{
		Why: msg.New("why.enable-cri"), Risk: plan.Disruptive,
		Steps:   []plan.Step{edit, plan.Do(plan.Restart, runtime.Service)},
		Effects: []msg.Message{msg.New("effect.containerd-keeps-containers")},
		Verify:  diagnosis.VerifyBy(ids.RuntimeCheck),
	})
}

func guideToCRI(env diagnosis.Env, _ diagnosis.Finding) []diagnosis.Instruction {
	runtime := env.Node.Layout.Runtime
	off, _ := criSwitch(env)
	switch _, err := inspect.Runtime(env); {
	case err == nil:
		return []diagnosis.Instruction{diagnosis.Advise(msg.New("guide.match-cri-version"))}
	case runtime.Generated:
		return []diagnosis.Instruction{
			diagnosis.Advise(msg.New("guide.containerd-template", "path", runtime.Config),
				"systemctl", "restart", runtime.Service.Unit),
		}
	case off.Path != "":
		return []diagnosis.Instruction{
			diagnosis.Advise(msg.New("guide.enable-cri", "name", off.Value, "place", off.Place()),
				"systemctl", "restart", runtime.Service.Unit),
		}
	case runtime.Service.Unit == "":
		return []diagnosis.Instruction{diagnosis.Advise(msg.New("guide.check-endpoint", "socket", runtime.Socket))}
	}
	return []diagnosis.Instruction{
		diagnosis.Advise(msg.New("guide.cri-plugin-log"), diagnosis.LogCommand(inspect.RuntimeLog(env))...),
	}
}
