package flows

import (
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const CgroupVersionUnsupported CauseID = "cgroup-version-unsupported"

var _ = hostSubject.AddCause(Cause{
	ID:         CgroupVersionUnsupported,
	Symptom:    Kubelet,
	Layer:      KernelLayer,
	Check:      kernelCheck,
	Traits:     []Trait{StopsKubelet},
	Explains:   []CauseID{CgroupControllerMissing, ControlPlaneDown, ServerUnreachable},
	Remedies:   []Remedy{{ID: "allow-cgroup-v1", Plan: allowCgroupV1}},
	Signatures: cgroupVersionUnsupportedLines,
	Inspect:    []string{"stat", "-fc", "%T", "/sys/fs/cgroup"},
	Guide: func(env Env, _ Finding) []Instruction {
		if env.Node.CgroupV2 {
			return bootWith(env, "systemd.unified_cgroup_hierarchy=0")
		}
		return bootWith(env, "systemd.unified_cgroup_hierarchy=1")
	},
})

var cgroupVersionUnsupportedLines = lines{
	proves("cgroup-v1-refused", "kubelet is configured to not run"),
	proves("cgroup-v1-preflight", "cgroups v1 support is deprecated").with("[ERROR"),
	hints("cgroup-v1-warned", "cgroups v1 support is deprecated").with("[WARNING").until(kubeletStarted),
	// A program that knows only v1 finds no controller mounted on a v2 host.
	suggests("cgroup-v1-mounts-absent", "mountpoint for cpu not found", "mountpoint for devices not found", "mountpoint for cgroup not found",
		"cgroup mountpoint does not exist", "cannot find cgroup mount destination", "Devices cgroup isn't mounted", "this version of runc doesn't work on cgroups v2").
		unless("level=warning"),
}.until(managersStarted, kubeadmDone)

const CgroupControllerMissing CauseID = "cgroup-controller-missing"

var _ = hostSubject.AddCause(Cause{
	ID:         CgroupControllerMissing,
	Symptom:    Kubelet,
	Layer:      KernelLayer,
	Check:      kernelCheck,
	Traits:     []Trait{StopsKubelet},
	Explains:   []CauseID{ControlPlaneDown, ServerUnreachable},
	Signatures: cgroupControllerMissingLines,
	Inspect:    []string{"cat", "/proc/cgroups", "/proc/cmdline"},
	Guide:      guideToControllers,
})

var cgroupControllerMissingLines = lines{
	proves("k3s-cgroup-absent", "failed to find memory cgroup", "failed to find cpuset cgroup", "failed to find cpu cgroup", "pids cgroup controller not found").
		unless("level=warning", "WARN["),
	proves("preflight-cgroup-absent", "missing required cgroups", "missing cgroups: ").unless("[WARNING"),
	proves("kubelet-cgroup-absent", "Following Cgroup subsystem not mounted", "failed to find subsystem mount for required subsystem"),
	suggests("cgroup-controller-off", "has some missing controllers", "has some missing paths", "mountpoint for memory not found", "mountpoint for pids not found",
		"memory cgroup not supported on this system").
		unless("The Cgroup ", "level=warning"),
	suggests("cgroup-file-absent", "cpu.weight: no such file", "cpu.max: no such file", "cpu.cfs_period_us: ", "cpu.cfs_quota_us: no such file").
		with("ContainerManager", "OCI runtime").with("no such file", "permission denied"),
}.until(managersStarted, kubeadmDone)

const CgroupKmemLeak CauseID = "cgroup-kmem-leak"

var _ = hostSubject.AddCause(Cause{
	ID:         CgroupKmemLeak,
	Symptom:    Kubelet,
	Layer:      HostLayer,
	Check:      kernelCheck,
	Explains:   []CauseID{CNINotReady},
	Signatures: cgroupKmemLeakLines,
	Inspect:    []string{"uname", "-r"},
	Guide:      guideToKmemLeak,
})

var cgroupKmemLeakLines = lines{
	suggests("memory-cgroup-not-made", "mkdir /sys/fs/cgroup/memory").with("cannot allocate memory", noSpace),
	hints("slub-allocation-failed", "SLUB: Unable to allocate memory on node"),
}

// bootWith gives this host's way to add kernel arguments.
func bootWith(env Env, args string) []Instruction {
	state, _ := facts.CgroupState.Ask(env, facts.None{})
	var add Instruction
	switch {
	case state.Grubby:
		add = advise(msg.New("guide.boot-grubby"), "grubby", "--update-kernel=ALL", "--args="+args)
	case strings.HasSuffix(state.BootFile, "grub"):
		add = advise(msg.New("guide.boot-grub", "args", args, "path", state.BootFile), "update-grub")
	case state.BootFile != "":
		add = advise(msg.New("guide.boot-cmdline", "args", args, "path", state.BootFile))
	default:
		add = advise(msg.New("guide.boot-unknown", "args", args))
	}
	return []Instruction{add, advise(msg.New("guide.drain-and-reboot"), "kubectl", "drain", env.Node.Kubelet.NodeName, "--ignore-daemonsets")}
}

func failCgroupV1(env Env) facts.KubeletOption {
	const onByDefault = 35
	option := facts.KubeletOption{Flag: "--fail-cgroupv1", Key: []string{"failCgroupV1"}, Default: "false"}
	if kubeletMinor(env) >= onByDefault {
		option.Default = "true"
	}
	return option
}

func checkCgroupVersion(env Env) (Result, error) {
	const knowsV2, canRefuseV1 = 19, 31
	minor, known := facts.Minor(env.Node.Version)
	host := func(version string) Evidence {
		return Evidence{Text: msg.New("evidence.cgroup-version", "version", version), Source: "stat -fc %T /sys/fs/cgroup"}
	}
	switch {
	case env.Node.CgroupV2 && known && minor < knowsV2:
		old := Evidence{Text: msg.New("evidence.kubelet-before-v2", "version", env.Node.Version)}
		return refusedAtStart(env, raw("cgroup v2"), CgroupVersionUnsupported, cgroupVersionUnsupportedLines, host("v2"), old), nil
	case env.Node.CgroupV2:
		// An old Docker or runc shows only by what it says.
		said := kubeletComplaint(env, cgroupVersionUnsupportedLines)
		if said == nil && env.Fails(runtimeCheck) {
			said = runtimeComplaint(env, cgroupVersionUnsupportedLines)
		}
		if said != nil {
			return failed(raw("cgroup v2"), found(CgroupVersionUnsupported, Likely, append([]Evidence{host("v2")}, said...)...)), nil
		}
	case minor >= canRefuseV1:
		refuses, err := kubeletOption(env, failCgroupV1(env))
		if err != nil || !isTrue(refuses) {
			return nothingWrong(err)
		}
		return refusedAtStart(env, raw("cgroup v1"), CgroupVersionUnsupported, cgroupVersionUnsupportedLines, host("v1"), optionEvidence(failCgroupV1(env), refuses)), nil
	}
	return nothingWrong(nil)
}

func allowCgroupV1(env Env, f Finding) (plan.Plan, error) {
	if env.Node.CgroupV2 {
		return plan.Plan{}, errDoesNotApply
	}
	return liftKubeletRefusal(env, f, failCgroupV1(env), plan.Plan{Why: msg.New("why.allow-cgroup-v1")})
}

func missingControllers(env Env, state facts.Cgroups) []string {
	const limitsPIDs = 20
	needed := []string{"cpu", "cpuset", "memory"}
	if kubeletMinor(env) >= limitsPIDs {
		needed = append(needed, "pids")
	}
	return slices.DeleteFunc(needed, func(name string) bool { return slices.Contains(state.Controllers, name) })
}

func checkCgroupControllers(env Env) (Result, error) {
	state, err := facts.CgroupState.Ask(env, facts.None{})
	missing := missingControllers(env, state)
	if err != nil || len(missing) == 0 {
		return nothingWrong(err)
	}
	names := strings.Join(missing, ", ")
	finding := found(CgroupControllerMissing, Possible, Evidence{Text: msg.New("evidence.controllers-off", "names", names), Source: state.Source})
	if len(state.KernelArgs) > 0 {
		finding.Evidence = append(finding.Evidence, Evidence{Text: msg.New("evidence.kernel-args"), Source: "/proc/cmdline", Quote: strings.Join(state.KernelArgs, " ")})
	}
	detail := msg.New("detail.controllers-off", "names", names)
	// Which of them a kubelet can do without varies by release, so it takes its word, or the lack of memory.
	switch said := kubeletComplaint(env, cgroupControllerMissingLines); {
	case said != nil:
		finding.Confidence, finding.Evidence = Confirmed, append(finding.Evidence, said...)
	case slices.Contains(missing, "memory") && kubeletFailing(env):
		finding.Confidence = Likely
	default:
		return warned(detail, finding), nil
	}
	return failed(detail, finding), nil
}

func guideToControllers(env Env, _ Finding) []Instruction {
	state, _ := facts.CgroupState.Ask(env, facts.None{})
	var args []string
	for _, name := range missingControllers(env, state) {
		if args = append(args, "cgroup_enable="+name); name == "memory" {
			args = append(args, "cgroup_memory=1")
		}
	}
	if args == nil {
		return nil
	}
	steps := bootWith(env, strings.Join(args, " "))
	// The Raspberry Pi's firmware adds its own, which only a later cgroup_enable overrides.
	if at := slices.IndexFunc(state.KernelArgs, func(arg string) bool { return strings.HasPrefix(arg, "cgroup_disable=") }); at >= 0 {
		steps = slices.Insert(steps, 0, advise(msg.New("guide.drop-kernel-arg", "arg", state.KernelArgs[at])))
	}
	return steps
}

func checkKmemLeak(env Env) (Result, error) {
	// The kernel has 65535 IDs for memory cgroups, and the leaked ones keep theirs.
	const nearlyAll = 60000
	if env.Node.CgroupV2 || !strings.HasPrefix(env.Node.Kernel, "3.") {
		return nothingWrong(nil)
	}
	state, err := facts.CgroupState.Ask(env, facts.None{})
	if err != nil {
		return Result{}, err
	}
	finding := found(CgroupKmemLeak, Likely, Evidence{Text: msg.New("evidence.memory-cgroups", "count", itoa(state.MemoryGroups)), Source: state.Source})
	if !kmemTurnedOff(state) {
		accounting := Evidence{Text: msg.New("evidence.kmem-accounting", "kernel", env.Node.Kernel), Source: "/proc/cmdline"}
		finding.Confidence, finding.Evidence = Confirmed, slices.Insert(finding.Evidence, 0, accounting)
	}
	if said := kubeletComplaint(env, cgroupKmemLeakLines); said != nil {
		finding.Evidence = append(finding.Evidence, said...)
		return failed(msg.New("detail.kmem-leak"), finding), nil
	}
	if state.MemoryGroups >= nearlyAll {
		return warned(msg.New("detail.kmem-leak"), finding), nil
	}
	return nothingWrong(nil)
}

func kmemTurnedOff(state facts.Cgroups) bool {
	return slices.ContainsFunc(state.KernelArgs, func(arg string) bool { return strings.Contains(arg, "nokmem") })
}

func guideToKmemLeak(env Env, _ Finding) []Instruction {
	upgrade := advise(msg.New("guide.newer-kernel", "kernel", env.Node.Kernel))
	if state, _ := facts.CgroupState.Ask(env, facts.None{}); kmemTurnedOff(state) {
		return []Instruction{upgrade}
	}
	return append(bootWith(env, "cgroup.memory=nokmem"), upgrade)
}
