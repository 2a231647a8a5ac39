package flows

import (
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const fstabFile = "/etc/fstab"

var failSwapOn = facts.KubeletOption{Flag: "--fail-swap-on", Key: []string{"failSwapOn"}, Default: "true"}

const SwapEnabled CauseID = "swap-enabled"

var _ = hostSubject.AddCause(Cause{
	ID:      SwapEnabled,
	Symptom: Kubelet,
	Layer:   KernelLayer,
	Check:   kernelCheck,
	Traits:  []Trait{StopsKubelet},
	// The kubelet meets swap first.
	RanksBefore: []CauseID{KernelDefaultsProtected, KmsgUnavailable},
	Explains:    []CauseID{ControlPlaneDown, ServerUnreachable},
	Remedies:    []Remedy{{ID: "turn-swap-off", Plan: turnSwapOff}, {ID: "tolerate-swap", Plan: tolerateSwap}},
	Signatures:  swapEnabledLines,
	Inspect:     []string{"swapon", "--show"},
})

var swapEnabledLines = lines{
	proves("swap-refused", "running with swap on is not", "Kubelet: running with swap", "[ERROR Swap]").unless("[WARNING", "WARNING: ", "will be a fatal error"),
	hints("swap-preflight", "[WARNING Swap]"),
}.until(kubeletStarted, kubeadmDone)

func checkSwap(env Env) (Result, error) {
	swap, err := facts.SwapState.Ask(env, facts.None{})
	returning := slices.DeleteFunc(slices.Clone(swap.Declared), func(e facts.SwapEntry) bool { return !e.Exists || swap.OffAtBoot })
	if err != nil || len(swap.Active)+len(returning) == 0 {
		return nothingWrong(err)
	}
	if swap.OffAtStart && kubeletComplaint(env, swapEnabledLines) == nil {
		return nothingWrong(nil)
	}
	refuses, err := kubeletOption(env, failSwapOn)
	if err != nil || !isTrue(refuses) {
		return nothingWrong(err)
	}
	var evidence []Evidence
	for _, area := range swap.Active {
		evidence = append(evidence, Evidence{Text: msg.New("evidence.swap-active", "path", area.Path, "size", size(area.Size), "used", size(area.Used)), Source: "/proc/swaps"})
	}
	for _, entry := range returning {
		evidence = append(evidence, Evidence{Text: msg.New("evidence.swap-declared", "device", entry.Device), Source: fstabFile + ":" + itoa(entry.Line)})
	}
	evidence = append(evidence, optionEvidence(failSwapOn, refuses))
	if len(swap.Active) == 0 {
		return warned(msg.New("detail.swap-returns"), found(SwapEnabled, Possible, evidence...)), nil
	}
	return refusedAtStart(env, msg.New("detail.swap-on"), SwapEnabled, swapEnabledLines, evidence...), nil
}

func turnSwapOff(env Env, f Finding) (plan.Plan, error) {
	// Below this, the kubelet would start only to evict pods.
	const spare = 256 << 20
	swap, err := facts.SwapState.Ask(env, facts.None{})
	if err != nil {
		return plan.Plan{}, err
	}
	p := plan.Plan{Why: msg.New("why.turn-swap-off"), Verify: checkIDs(kernelCheck)}
	var used int64
	for _, area := range swap.Active {
		if !path.IsAbs(area.Path) {
			return p, errDoesNotApply // LXC shows its host's swap as "none"
		}
		used += area.Used
		undo := []string{"swapon", area.Path}
		if area.Priority >= 0 {
			undo = []string{"swapon", "--priority", itoa(area.Priority), area.Path}
		}
		gone := &plan.Sign{File: "/proc/swaps", Words: area.Listed, Not: true}
		p.Steps = append(p.Steps, plan.Step{Action: &plan.Run{Args: []string{"swapoff", area.Path}, Undo: undo, Done: gone}})
	}
	if used > 0 && used+spare > swap.Available {
		return p, msg.Fail("refuse.swap-needed", "used", size(used), "available", size(swap.Available))
	}
	if len(swap.Active) > 0 {
		p.Risk = plan.Disruptive
	}
	if used > 0 {
		p.Effects = []msg.Message{msg.New("effect.swap-returns-to-memory", "used", size(used))}
	}
	lasting, err := keepSwapOff(env, swap)
	if err != nil {
		return p, err
	}
	p.Steps = append(p.Steps, lasting...)
	return thenRestartKubelet(env, f, p)
}

func keepSwapOff(env Env, swap facts.Swap) ([]plan.Step, error) {
	changes := make(map[string][]conf.Change)
	for _, entry := range swap.Declared {
		changes[fstabFile] = append(changes[fstabFile], conf.Change{Op: conf.CommentOut, Line: entry.Line})
	}
	steps, err := changeFiles(env, changes)
	// A swap file that fstab names has no other way back. systemd finds a partition by itself.
	if err != nil || !slices.ContainsFunc(swap.Active, func(area facts.SwapArea) bool {
		return !area.IsFile || !slices.ContainsFunc(swap.Declared, func(e facts.SwapEntry) bool { return e.Device == area.Path })
	}) {
		return steps, err
	}
	units, err := facts.SwapUnits.Ask(env, facts.None{})
	for _, unit := range units {
		verb := plan.Disable
		if strings.HasSuffix(unit, ".target") {
			verb = plan.Mask
		}
		steps = append(steps, plan.Do(verb, facts.Service{Unit: unit}))
	}
	return steps, err
}

func tolerateSwap(env Env, f Finding) (plan.Plan, error) {
	return liftKubeletRefusal(env, f, failSwapOn, plan.Plan{Why: msg.New("why.tolerate-swap"), Risk: plan.Disruptive})
}
