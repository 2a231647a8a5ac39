package flows

import (
	"net/netip"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const NodeIPWrong CauseID = "node-ip-wrong"

var _ = networkSubject.AddCause(Cause{
	ID:         NodeIPWrong,
	Symptom:    Join,
	Layer:      AccessLayer,
	Check:      hostNetworkCheck,
	Explains:   []CauseID{ServerUnreachable},
	Remedies:   []Remedy{{ID: "set-node-ip", Plan: setNodeIP}},
	Signatures: nodeIPWrongLines,
	Inspect:    []string{"ip", "-brief", "address"},
	Guide: func(env Env, f Finding) []Instruction {
		wrong := unfitNodeIPs(env)
		if wrong == nil || f.Elsewhere {
			return nil
		}
		steps := []Instruction{advise(msg.New("guide.node-ip-return", "address", wrong[0]), "ip", "-brief", "address")}
		switch {
		case env.Node.Distribution == facts.RKE1:
			return append(steps, advise(msg.New("guide.node-ip-rke1")))
		case holdsClusterState(env):
			return append(steps, advise(msg.New("guide.node-ip-server")))
		}
		return append(steps, advise(msg.New("guide.node-ip-set", "addresses", ownAddresses(env))))
	},
})

var nodeIPWrongLines = lines{
	proves("node-ip-not-local", "not found in the host's network interfaces", "failed to validate nodeIP", "failed to validate secondaryNodeIP").alsoAtStart(),
	suggests("node-ip-unknown", "can't get ip address of node", "failed to get node address from cloud provider that matches ip", "failed to find interface with specified node ip",
		"unable to find interface: ", "flannel exited: failed to find the interface", "Failed to find interface to use that matches").alsoAtStart(),
	proves("node-ip-unusable", "nodeIP can't be ", "bad --node-ip", "invalid node-ip"),
	suggests("api-address-not-local", "bind: cannot assign requested address").with(":6443", ":9345", ":10250"),
	suggests("calico-address-taken", "is already using the IPv4 address"),
}

func holdsClusterState(env Env) bool {
	return env.Node.Has(facts.ControlPlaneRole) || env.Node.Layout.Etcd != nil
}

// reachableAddresses leaves out the containers' bridges, which no peer can reach.
func reachableAddresses(env Env) []facts.Address {
	return slices.DeleteFunc(slices.Clone(env.Node.Addresses), func(a facts.Address) bool { return isContainerInterface(a.Interface) })
}

func ownAddresses(env Env) string {
	var list []string
	for _, a := range reachableAddresses(env) {
		list = append(list, a.IP+" ("+a.Interface+")")
	}
	return strings.Join(list, ", ")
}

// unfitNodeIPs are the configured addresses that this host lacks, or has only on Docker's bridge.
func unfitNodeIPs(env Env) (unfit []string) {
	for text := range strings.SplitSeq(env.Node.Kubelet.NodeIP, ",") {
		ip, _ := netip.ParseAddr(strings.TrimSpace(text))
		fits := func(a facts.Address) bool { return a.IP == ip.String() && a.Interface != "docker0" }
		if ip.IsGlobalUnicast() && len(env.Node.Addresses) > 0 && !slices.ContainsFunc(env.Node.Addresses, fits) {
			unfit = append(unfit, ip.String())
		}
	}
	return unfit
}

// nodeIPSetting has no place under RKE1, whose flags are the cluster's.
func nodeIPSetting(env Env) (facts.Setting, error) {
	switch env.Node.Distribution {
	case facts.RKE1:
		return facts.Setting{}, nil
	case facts.RKE2, facts.K3s:
		return facts.SupervisorKey.Ask(env, "node-ip")
	default:
		return facts.KubeletFlag.Ask(env, "--node-ip")
	}
}

func wrongNodeIP(env Env) []Finding {
	unfit := unfitNodeIPs(env)
	if unfit == nil {
		return nil
	}
	setting, _ := nodeIPSetting(env) // it only gives the place
	finding := found(NodeIPWrong, Confirmed,
		Evidence{Text: msg.New("evidence.node-ip-unfit", "address", strings.Join(unfit, ", ")), Source: setting.Place()},
		Evidence{Text: msg.New("evidence.own-addresses", "addresses", ownAddresses(env)), Source: "ip -brief address"})
	// The kubelet complains at each status update, every ten seconds.
	harm := Quote(env, nodeIPWrongLines, Within(retryHorizon), nodeLogs(env)...)
	if harm == nil && (env.Fails(kubeletRunningCheck) || env.Fails(registeredCheck)) {
		finding.Confidence = Likely
		return []Finding{finding}
	}
	return faultIf(finding, harm...)
}

func setNodeIP(env Env, _ Finding) (plan.Plan, error) {
	setting, err := nodeIPSetting(env)
	if err != nil {
		return plan.Plan{}, err
	}
	// A server's address is also in its certificates and in etcd's membership.
	if setting.Path == "" || holdsClusterState(env) || strings.Contains(env.Node.Kubelet.NodeIP+setting.Value, ",") {
		return plan.Plan{}, errDoesNotApply
	}
	env.Node.Addresses = reachableAddresses(env)
	// Even a lone address need not lead to the cluster: the interface that does may just be down.
	if env.Answers[AnswerAddress] == "" && len(env.Node.Addresses) > 0 {
		question := &Question{Key: AnswerAddress, Because: msg.New("because.node-ip-moves", "address", env.Node.Kubelet.NodeIP)}
		for _, a := range env.Node.Addresses {
			question.Choices = append(question.Choices, a.IP)
		}
		return plan.Plan{}, question
	}
	address, err := nodeAddress(env)
	if err != nil {
		return plan.Plan{}, err
	}
	edit, err := changeSetting(env, setting, address)
	effects := []msg.Message{msg.New("effect.service-restarts", "name", env.Node.Layout.Kubelet.Unit), msg.New("effect.node-ip-changes")}
	return plan.Plan{
		Why: msg.New("why.set-node-ip", "address", address), Risk: plan.Disruptive, UndoRisk: plan.Disruptive,
		Steps: slices.Concat(edit, restart(env.Node.Layout.Kubelet)), Effects: effects, UndoEffects: effects,
		Lasting: msg.New("lasting.node-ip"),
		Verify:  checkIDs(hostNetworkCheck, kubeletRunningCheck, registeredCheck),
	}, err
}

// nodeAddress is the default route's address, which the kubelet itself falls back on.
func nodeAddress(env Env) (string, error) {
	var all, routed []string
	for _, address := range env.Node.Addresses {
		all = append(all, address.IP)
		if ip, err := netip.ParseAddr(address.IP); err == nil && ip.Is4() && address.DefaultRoute {
			routed = append(routed, address.IP)
		}
	}
	switch answer := env.Answers[AnswerAddress]; {
	case slices.Contains(all, answer):
		return answer, nil
	case answer != "" || len(all) == 0:
		return "", msg.Fail("refuse.not-own-address", "address", answer, "addresses", strings.Join(all, ", "))
	case len(routed) == 1:
		return routed[0], nil
	}
	return "", &Question{Key: AnswerAddress, Choices: all}
}
