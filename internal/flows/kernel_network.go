package flows

import (
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const (
	forwardingKey = "net.ipv4.ip_forward"
	bridgeKey     = "net.bridge.bridge-nf-call-iptables"
	bridgeModule  = "br_netfilter"
	ownModules    = "/etc/modules-load.d/node-wizard.conf"
)

const KernelNetworkPrereq CauseID = "kernel-network-prereq"

var _ = hostSubject.AddCause(Cause{
	ID:         KernelNetworkPrereq,
	Symptom:    Join,
	Layer:      ConfigLayer,
	Check:      kernelCheck,
	Explains:   []CauseID{KubeletConfigMissing, CNINotReady},
	Remedies:   []Remedy{{ID: "prepare-kernel-network", Plan: prepareKernelNetwork}},
	Signatures: kernelNetworkPrereqLines,
	Inspect:    []string{"sysctl", forwardingKey, bridgeKey},
	Guide: func(env Env, _ Finding) []Instruction {
		lacks, _ := networkLacks(env)
		var steps []Instruction
		for _, l := range lacks {
			steps = append(steps, l.guide...)
		}
		return steps
	},
})

var kernelNetworkPrereqLines = lines{
	proves("preflight-sysctl", "[ERROR FileContent--proc-sys-net").until(kubeadmDone),
	proves("preflight-net-tool", "[ERROR FileExisting-conntrack]", "[ERROR FileExisting-iptables]").until(kubeadmDone),
	// At boot, sysctl.d may be read before the module is loaded.
	suggests("bridge-netfilter-absent", "bridge-nf-call-iptables", "bridge-nf-call-ip6tables", "br_netfilter").
		with("no such file or directory", "br_netfilter not found").unless("WARN", "deprecated", "ignoring").alsoAtStart(),
	hints("module-not-loaded", "Failed to load kernel module").with("br_netfilter", "overlay", "vxlan", "nf_conntrack ", "iptable_nat").alsoAtStart(),
	// A jump to a chain that is already gone fails in the same words, whenever a pod is torn down twice.
	suggests("iptables-extension-absent", "Couldn't find match", "Couldn't load match", "Couldn't load target", "Couldn't find target").
		with("conntrack", "comment", "multiport", "statistic", "addrtype", "MASQUERADE", "`mark'", "`MARK'", "DNAT", "REJECT", "physdev").
		unless("Warning:", "target `KUBE-", "target `CNI-", "target `DOCKER", "target `cali", "target `FLANNEL", "target `CILIUM"),
	// iptables-nft only warns of the extension, and then fails.
	suggests("nft-extension-absent", "not supported, missing kernel module?").with("exit status", "RULE_APPEND failed", "RULE_INSERT failed").unless("ip6tables"),
	suggests("iptables-table-absent", "can't initialize iptables table", "Failed to initialize nft: Protocol not supported", "iptables is not available on this host", "No iptables support for family").
		unless("Permission denied", "IPv6", "ip6tables"),
	suggests("iptables-not-installed", `"iptables": executable file not found`, "Iptables not found", "failed to find iptables"),
	suggests("vxlan-unsupported", "operation not supported").with("flannel exited", "vxlan", "registering network", "register flannel network"),
	suggests("overlay-unsupported", `"overlayfs" snapshotter cannot be enabled`, "'overlay' not found as a supported filesystem"),
	hints("forwarding-off", "IPv4 forwarding is disabled"),
}

// lack is one thing that pod networking needs and this host does not have.
type lack struct {
	name     string
	evidence []Evidence
	// hurts is set when something fails over it now.
	hurts bool
	// sysctl is the key that mends it, once module is loaded if that is set.
	sysctl, module string
	guide          []Instruction
}

func networkLacks(env Env) ([]lack, error) {
	routing, err := facts.Forwarding.Ask(env, facts.None{})
	if err != nil {
		return nil, err
	}
	var lacks []lack
	for _, look := range []func(Env, facts.PodRouting) ([]lack, error){lackOfForwarding, lackOfBridgeFilter, lackOfPackages} {
		found, err := look(env, routing)
		if err != nil {
			return nil, err
		}
		lacks = append(lacks, found...)
	}
	return lacks, nil
}

func lackOfForwarding(env Env, routing facts.PodRouting) ([]lack, error) {
	now, err := facts.Sysctl.Ask(env, forwardingKey)
	// RKE2, k3s, Docker and most CNI plugins turn it on themselves as they start.
	if err != nil || now.Value != "0" || routing.Attached == 0 && (env.settling() || !neverJoined(env) && kubeletFailing(env)) {
		return nil, err
	}
	if !slices.ContainsFunc(env.Node.Addresses, func(a facts.Address) bool { return strings.Contains(a.IP, ".") && a.Interface != "docker0" }) {
		return nil, nil // an IPv6-only node forwards no IPv4
	}
	l := lack{
		name: forwardingKey + "=0", sysctl: forwardingKey, hurts: routing.Attached > 0 || neverJoined(env),
		evidence: []Evidence{sysctlEvidence(forwardingKey, now, "1")}, guide: []Instruction{sysctlGuide(map[string]string{forwardingKey: "1"})},
	}
	if routing.Attached > 0 {
		l.evidence = append(l.evidence, Evidence{Text: msg.New("evidence.pods-cut-off", "count", itoa(routing.Attached)), Source: "ip link"})
	}
	return []lack{l}, nil
}

// lackOfBridgeFilter is no lack under Calico or Cilium, which route.
func lackOfBridgeFilter(env Env, routing facts.PodRouting) ([]lack, error) {
	const preflightDropsIt = 30
	now, err := facts.Sysctl.Ask(env, bridgeKey)
	if err != nil || now.Value == "1" {
		return nil, err
	}
	hurts := neverJoined(env) && kubeletMinor(env) < preflightDropsIt || cniFailingWith(env, "flannel")
	if !hurts && (routing.Bridge == "" || env.settling()) {
		return nil, nil
	}
	l := lack{name: bridgeKey + "=0", sysctl: bridgeKey, hurts: hurts, evidence: []Evidence{sysctlEvidence(bridgeKey, now, "1")}}
	if now.Value == "" {
		if absent, err := lackOfModule(env, bridgeModule, hurts); absent != nil || err != nil {
			return absent, err
		}
		l.name, l.module = bridgeModule, bridgeModule
		l.evidence = []Evidence{{Text: msg.New("evidence.module-not-loaded", "name", bridgeModule), Source: "lsmod"}}
		l.guide = []Instruction{advise(msg.New("guide.load-module"), "modprobe", bridgeModule)}
	}
	l.guide = append(l.guide, sysctlGuide(map[string]string{bridgeKey: "1"}))
	return []lack{l}, nil
}

// lackOfPackages covers what loads on demand, so that only its absence from the disk is a fault.
func lackOfPackages(env Env, routing facts.PodRouting) ([]lack, error) {
	overlay, err := lackOfModule(env, "overlay", true)
	if err != nil {
		return nil, err
	}
	if overlay != nil && !env.Fails(runtimeCheck) && kubeletComplaint(env, kernelNetworkPrereqLines) == nil {
		overlay = nil // another snapshotter serves
	}
	vxlan, err := lackOfModule(env, "vxlan", true)
	if vxlan != nil && !cniFailingWith(env, "flannel", "canal", "calico", "cilium") {
		vxlan = nil
	}
	lacks := slices.Concat(overlay, vxlan)
	if !routing.HasIptables && (neverJoined(env) || env.Node.Distribution != facts.RKE1 && kubeletComplaint(env, kernelNetworkPrereqLines) != nil) {
		lacks = append(lacks, lack{
			name: "iptables", hurts: neverJoined(env) || env.Fails(podsCheck),
			evidence: []Evidence{{Text: msg.New("evidence.no-iptables")}}, guide: []Instruction{advise(msg.New("guide.install-iptables"))},
		})
	}
	return lacks, err
}

func lackOfModule(env Env, name string, hurts bool) ([]lack, error) {
	if module, err := facts.KernelModule.Ask(env, name); !module.NotInstalled {
		return nil, err
	}
	kernel := env.Node.Kernel
	return []lack{{
		name: name, hurts: hurts,
		evidence: []Evidence{{Text: msg.New("evidence.module-not-installed", "name", name), Source: "/lib/modules/" + kernel + "/modules.dep"}},
		guide:    []Instruction{advise(msg.New("guide.install-modules", "name", name, "kernel", kernel), "modprobe", name)},
	}}, nil
}

func checkKernelNetwork(env Env) (Result, error) {
	lacks, err := networkLacks(env)
	if err != nil {
		return Result{}, err
	}
	finding := found(KernelNetworkPrereq, Likely)
	for _, l := range lacks {
		finding.Evidence = append(finding.Evidence, l.evidence...)
	}
	said := kubeletComplaint(env, kernelNetworkPrereqLines)
	finding.Evidence = append(finding.Evidence, said...)
	switch hurting := slices.IndexFunc(lacks, func(l lack) bool { return l.hurts }); {
	case hurting >= 0:
		return failed(raw(lacks[hurting].name), finding), nil
	case said != nil && env.Fails(podsCheck):
		// A netfilter match or table may be missing, which only a failed iptables call shows.
		return failed(raw("netfilter"), finding), nil
	case len(lacks) > 0:
		return warned(raw(lacks[0].name), finding), nil
	}
	return nothingWrong(nil)
}

func prepareKernelNetwork(env Env, _ Finding) (plan.Plan, error) {
	lacks, err := networkLacks(env)
	if err != nil {
		return plan.Plan{}, err
	}
	if len(lacks) == 0 || slices.ContainsFunc(lacks, func(l lack) bool { return l.sysctl == "" }) {
		return plan.Plan{}, errDoesNotApply
	}
	// Both change what the host's firewall sees, or lets through.
	p := plan.Plan{Why: msg.New("why.prepare-kernel-network"), Risk: plan.Disruptive, Verify: checkIDs(kernelCheck)}
	p.Effects, p.UndoEffects = []msg.Message{msg.New("effect.host-routes")}, []msg.Message{msg.New("effect.fault-returns")}
	wanted := make(map[string]string)
	for _, l := range lacks {
		if wanted[l.sysctl] = "1"; l.module != "" {
			if p.Steps, err = loadModule(env, l.module); err != nil {
				return p, err
			}
		}
	}
	sysctls, err := lastingSysctls(env, wanted)
	p.Steps = append(p.Steps, sysctls...)
	return p, err
}

func loadModule(env Env, name string) ([]plan.Step, error) {
	// modprobe -r would unload the bridge module too, and every bridge on the host goes with that.
	load := plan.Step{Action: &plan.Run{Args: []string{"modprobe", name}, Undo: []string{"rmmod", name}, Done: &plan.Sign{File: "/sys/module/" + name}}}
	listed, err := facts.FileAt.Ask(env, facts.Location{Path: ownModules})
	if err != nil || slices.Contains(strings.Split(listed.Text, "\n"), name) {
		return []plan.Step{load}, err
	}
	atBoot, err := changeFile(env, ownModules, conf.Change{Op: conf.Append, Value: name})
	return []plan.Step{load, atBoot}, err
}
