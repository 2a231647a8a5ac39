package flows

import (
	"maps"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const kernelCheck CheckID = "kernel-settings"

var _ = hostSubject.AddCheck(Check{
	ID:         kernelCheck,
	Run:        checkKernel,
	Reads:      []CheckID{kubeletRunningCheck, podsCheck, runtimeCheck},
	Grouped:    true,
	NeedsAgent: true,
})

func checkKernel(env Env) (Result, error) {
	return allOf(env, raw(env.Node.Kernel),
		checkCgroupVersion, checkCgroupControllers, checkSwap, checkKernelDefaults, checkKmsg, checkInotify, checkKmemLeak, checkKernelNetwork), nil
}

// liftKubeletRefusal completes a plan that turns off an option by which the kubelet refuses this kernel.
func liftKubeletRefusal(env Env, f Finding, option facts.KubeletOption, p plan.Plan) (plan.Plan, error) {
	setting, err := kubeletOption(env, option)
	if err != nil {
		return plan.Plan{}, err
	}
	if p.Steps, err = setKubeletOption(env, setting, "false"); err != nil {
		return plan.Plan{}, err
	}
	p.Lasting, p.Verify = overwrittenBy(env, p.Steps), checkIDs(kernelCheck)
	return thenRestartKubelet(env, f, p)
}

const KernelDefaultsProtected CauseID = "kernel-defaults-protected"

var _ = hostSubject.AddCause(Cause{
	ID:         KernelDefaultsProtected,
	Symptom:    Kubelet,
	Layer:      KernelLayer,
	Check:      kernelCheck,
	Traits:     []Trait{StopsKubelet},
	Explains:   []CauseID{ControlPlaneDown, ServerUnreachable},
	Remedies:   []Remedy{{ID: "set-kernel-defaults", Plan: setKernelDefaults}},
	Signatures: kernelDefaultsProtectedLines,
	Guide:      func(Env, Finding) []Instruction { return []Instruction{sysctlGuide(kubeletSysctls)} },
})

var kernelDefaultsProtectedLines = lines{
	proves("kernel-flag-differs", "invalid kernel flag: ", "ContainerManager [Inval"),
	proves("cis-sysctl-differs", "invalid kernel parameter value"),
}.until(managersStarted)

var protectKernelDefaults = facts.KubeletOption{Flag: "--protect-kernel-defaults", Key: []string{"protectKernelDefaults"}, Default: "false"}

// kubeletSysctls are those that the kubelet sets, or with protect-kernel-defaults demands.
var kubeletSysctls = map[string]string{
	"vm.overcommit_memory": "1", "vm.panic_on_oom": "0", "kernel.panic": "10", "kernel.panic_on_oops": "1",
	"kernel.keys.root_maxkeys": "1000000", "kernel.keys.root_maxbytes": "25000000",
}

func checkKernelDefaults(env Env) (Result, error) {
	protected, err := kubeletOption(env, protectKernelDefaults)
	if err != nil || !isTrue(protected) {
		return nothingWrong(err)
	}
	var evidence []Evidence
	var detail msg.Message
	for _, key := range slices.Sorted(maps.Keys(kubeletSysctls)) {
		now, err := facts.Sysctl.Ask(env, key)
		if err != nil {
			return Result{}, err
		}
		if now.Value != "" && now.Value != kubeletSysctls[key] {
			detail, evidence = raw(key+"="+now.Value), append(evidence, sysctlEvidence(key, now, kubeletSysctls[key]))
		}
	}
	if evidence == nil {
		return nothingWrong(nil)
	}
	evidence = append(evidence, optionEvidence(protectKernelDefaults, protected))
	return refusedAtStart(env, detail, KernelDefaultsProtected, kernelDefaultsProtectedLines, evidence...), nil
}

// setKernelDefaults also writes down the values that are right now: an earlier kubelet may have set them, until the next boot.
func setKernelDefaults(env Env, f Finding) (plan.Plan, error) {
	wanted := maps.Clone(kubeletSysctls)
	maps.DeleteFunc(wanted, func(key, _ string) bool {
		now, err := facts.Sysctl.Ask(env, key)
		return err == nil && now.Value == ""
	})
	steps, err := lastingSysctls(env, wanted)
	if err != nil {
		return plan.Plan{}, err
	}
	return thenRestartKubelet(env, f, plan.Plan{
		Why: msg.New("why.set-kernel-defaults"), Steps: steps, Effects: []msg.Message{msg.New("effect.panic-reboots")}, Verify: checkIDs(kernelCheck),
	})
}

const KmsgUnavailable CauseID = "kmsg-unavailable"

var _ = hostSubject.AddCause(Cause{
	ID:         KmsgUnavailable,
	Symptom:    Kubelet,
	Layer:      KernelLayer,
	Check:      kernelCheck,
	Traits:     []Trait{StopsKubelet},
	Explains:   []CauseID{ControlPlaneDown, ServerUnreachable},
	Signatures: kmsgUnavailableLines,
	Inspect:    []string{"ls", "-l", "/dev/kmsg"},
	Guide: func(Env, Finding) []Instruction {
		return []Instruction{
			advise(msg.New("guide.pass-kmsg")),
			advise(msg.New("guide.link-kmsg"), "ln", "-s", "/dev/console", "/dev/kmsg"),
			advise(msg.New("guide.kmsg-user-namespace")),
		}
	},
})

var kmsgUnavailableLines = lines{
	// cAdvisor reports the same error, and goes on without OOM events.
	proves("kmsg-unopened", "open /dev/kmsg").by(byKubelet...).unless("disabling OOM events", "ignoring", "Could not configure a source for OOM"),
}.until(kubeletStarted)

func checkKmsg(env Env) (Result, error) {
	exists, err := facts.HasKmsg.Ask(env, facts.None{})
	if err != nil {
		return Result{}, err
	}
	if exists {
		// A container may have the device and no right to read it, which only the kubelet finds out.
		if said := kubeletComplaint(env, kmsgUnavailableLines); said != nil && kubeletFailing(env) {
			return failed(raw("/dev/kmsg"), found(KmsgUnavailable, Likely, said...)), nil
		}
		return nothingWrong(nil)
	}
	start, err := kubeletInputs(env)
	if err != nil || slices.ContainsFunc(start.Gates, func(g facts.NamedSetting) bool { return g.Name == "KubeletInUserNamespace" && isTrue(g.Setting) }) {
		return nothingWrong(err)
	}
	absent := Evidence{Text: msg.New("evidence.kubelet-file-absent", "path", "/dev/kmsg")}
	return refusedAtStart(env, msg.New("detail.missing", "names", "/dev/kmsg"), KmsgUnavailable, kmsgUnavailableLines, absent), nil
}
