package flows

import (
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const cniCheck CheckID = "pod-network"

var _ = networkSubject.AddCheck(Check{
	ID:         cniCheck,
	Run:        checkCNI,
	DependsOn:  []CheckID{kernelCheck, imagesCheck, kubeProxyCheck},
	Requires:   registeredCheck,
	Reads:      []CheckID{kubeletRunningCheck, podsCheck, runtimeCheck},
	NeedsAgent: true,
})

const CNINotReady CauseID = "cni-not-ready"

var _ = networkSubject.AddCause(Cause{
	ID:         CNINotReady,
	Symptom:    Kubelet,
	Layer:      NodeLayer,
	Check:      cniCheck,
	Signatures: cniNotReadyLines,
	Inspect:    []string{"ls", "-l", "/etc/cni/net.d", "/opt/cni/bin"},
	Guide:      guideToCNI,
})

var cniNotReadyLines = lines{
	suggests("cni-uninitialised", "cni plugin not initialized", "cni config uninitialized", "NetworkPluginNotReady", "No CNI configuration file in",
		"no network config found in").unless("failed to load cni during init").alsoAtStart().until(nodeReady),
	// dockershim looks once even where it uses no CNI, and every five seconds where it does.
	suggests("cni-config-absent", "Unable to update cni config").repeated(2).alsoAtStart().until(nodeReady),
	// containerd says so once at every start, even under a Docker that has no use for CNI.
	hints("cni-absent-at-start", "failed to load cni during init").alsoAtStart().until(nodeReady),
	suggests("cni-binary-absent", "failed to find plugin").with("in path").alsoAtStart().until(nodeReady),
	suggests("flannel-subnet-absent", "/run/flannel/subnet.env: no such file").alsoAtStart().until(flannelStarted),
	suggests("cni-agent-absent", "/var/lib/calico/nodename: no such file", "unable to connect to Cilium daemon", "unable to connect to Cilium agent").
		alsoAtStart().until(calicoStarted),
	suggests("cni-no-pod-range", "pod cidr not assigned", "specified in the flannel net config doesn't contain").alsoAtStart().until(flannelStarted),
}

// cniTrouble is the Node's condition or, on a Node that is Ready, a sandbox that has just failed over the CNI.
func cniTrouble(env Env) []Evidence {
	node, err := registration(env)
	condition := strings.ToLower(node.NotReady)
	switch {
	case err != nil || !node.Found || kubeletFailing(env):
		return nil
	case strings.Contains(condition, "networkready=false") || strings.Contains(condition, "cni "):
		return []Evidence{notReadyEvidence(env, node)}
	}
	if said := kubeletComplaint(env, cniNotReadyLines); said != nil && env.Fails(podsCheck) {
		return said
	}
	return nil
}

// cniMayBeStarting allows an add-on's pod the time to start after a boot or a join.
func cniMayBeStarting(env Env) bool {
	process, _ := kubeletProcess(env)
	return env.settling() || process.UpFor < 2*time.Minute
}

func networkPods(env Env) ([]facts.AddOn, error) {
	return facts.NetworkPods.Ask(env, env.Node.OwnObject())
}

// cniFailingWith reports whether the pod network is down, and the pod of one of those add-ons with it.
func cniFailingWith(env Env, addOns ...string) bool {
	if cniTrouble(env) == nil || cniMayBeStarting(env) {
		return false
	}
	pods, _ := networkPods(env)
	return slices.ContainsFunc(pods, func(pod facts.AddOn) bool {
		return !pod.Ready && slices.ContainsFunc(addOns, func(name string) bool { return strings.Contains(pod.Name, name) })
	})
}

func checkCNI(env Env) (Result, error) {
	if _, err := registration(env); err != nil {
		return Result{}, err
	}
	trouble := cniTrouble(env)
	switch {
	case kubeletFailing(env) || env.Fails(runtimeCheck):
		return notApplicable(), nil
	case trouble == nil:
		return passed(msg.Message{}), nil
	case cniMayBeStarting(env):
		return tooEarly(), nil
	}
	finding := found(CNINotReady, Likely)
	detail := msg.New("detail.cni-not-ready")
	if cni, err := facts.CNIFiles.Ask(env, env.Node.Layout.Runtime); err == nil {
		finding.Evidence = cniFileEvidence(cni)
	}
	if pods, err := networkPods(env); err == nil && len(pods) == 0 && env.Node.Distribution != facts.K3s {
		finding.Evidence = append(finding.Evidence, Evidence{Text: msg.New("evidence.no-add-on"), Source: "kubectl get pods -A -o wide"})
	} else {
		for _, pod := range slices.DeleteFunc(pods, func(pod facts.AddOn) bool { return pod.Ready }) {
			text := msg.New("evidence.add-on-down", "name", pod.Namespace+"/"+pod.Name, "state", pod.State, "count", itoa(pod.Restarts))
			finding.Evidence = append(finding.Evidence, Evidence{Text: text, Quote: pod.Message})
		}
	}
	if len(finding.Evidence) > 0 {
		finding.Confidence = Confirmed
	}
	finding.Evidence = append(finding.Evidence, trouble...)
	return failed(detail, finding), nil
}

func cniFileEvidence(cni facts.CNI) []Evidence {
	switch {
	case cni.Config == "":
		return []Evidence{{Text: msg.New("evidence.no-cni-config"), Source: cni.ConfDir}}
	case cni.Error != "":
		return []Evidence{{Text: msg.New("evidence.cni-config-broken"), Source: cni.Config, Quote: cni.Error}}
	case len(cni.Absent) > 0:
		return []Evidence{{Text: msg.New("evidence.no-cni-plugin", "names", strings.Join(cni.Absent, ", "), "dirs", strings.Join(cni.BinDirs, ", ")), Source: cni.Config}}
	}
	return nil
}

func guideToCNI(env Env, _ Finding) []Instruction {
	var steps []Instruction
	pods, _ := networkPods(env)
	for _, pod := range pods {
		if !pod.Ready {
			steps = append(steps, advise(msg.New("guide.add-on-log"), "kubectl", "-n", pod.Namespace, "logs", pod.Name, "--all-containers"))
		}
	}
	switch cni, _ := facts.CNIFiles.Ask(env, env.Node.Layout.Runtime); {
	case cni.Error != "":
		steps = append(steps, advise(msg.New("guide.correct-cni-config", "path", cni.Config)))
	case len(cni.Absent) > 0:
		steps = append(steps, advise(msg.New("guide.install-cni-plugins", "names", strings.Join(cni.Absent, ", "), "dir", cni.BinDirs[0], "path", cni.Config)))
	case len(pods) == 0 && env.Node.Distribution == facts.K3s:
		steps = append(steps, advise(msg.New("guide.k3s-flannel"), logCommand(env.Node.Layout.KubeletLog)...))
	case len(pods) == 0:
		steps = append(steps, advise(msg.New("guide.install-add-on"), "kubectl", "get", "daemonsets", "-A"))
	case steps == nil:
		steps = append(steps, advise(msg.New("guide.recreate-add-on"), "kubectl", "-n", pods[0].Namespace, "delete", "pod", pods[0].Name))
	}
	return steps
}
