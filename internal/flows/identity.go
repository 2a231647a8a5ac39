package flows

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const identityCheck CheckID = "node-name"

var _ = joinSubject.AddCheck(Check{
	ID:                identityCheck,
	Run:               checkIdentity,
	WithoutKubernetes: true,
	NeedsAgent:        true,
})

const NodeNameConflict CauseID = "node-name-conflict"

var _ = joinSubject.AddCause(Cause{
	ID:         NodeNameConflict,
	Symptom:    Join,
	Layer:      NetworkLayer,
	Check:      identityCheck,
	Explains:   []CauseID{EtcdMemberConflict, NodePasswordRejected},
	Signatures: nodeNameConflictLines,
	Inspect:    []string{"kubectl", "get", "nodes", "-o", "wide"},
	Guide: func(env Env, f Finding) []Instruction {
		if f.Reported {
			return nil
		}
		name := chosenName(env)
		return []Instruction{
			advise(msg.New("guide.who-has-name", "name", name), "kubectl", "get", "node", name, "-o", "wide"),
			advise(msg.New("guide.rename-conflict", "option", nameOption(env))),
			advise(msg.New("guide.delete-namesake"), "kubectl", "delete", "node", name),
		}
	},
})

var nodeNameConflictLines = lines{
	proves("etcd-name-taken", "duplicate node name"),
	proves("kubeadm-name-taken", "already exists in the cluster. You must delete the existing Node", "a Node with name").with("already exists", `" and status`),
	proves("rke-name-taken", "Cluster can't have duplicate node").until(rkeDone),
}.until(joined...)

const NodeNameInvalid CauseID = "node-name-invalid"

var _ = joinSubject.AddCause(Cause{
	ID:         NodeNameInvalid,
	Symptom:    Join,
	Layer:      AccessLayer,
	Check:      identityCheck,
	Explains:   []CauseID{CSINodeInitTimeout},
	Signatures: nodeNameInvalidLines,
	Guide: func(env Env, f Finding) []Instruction {
		if f.Reported {
			return nil
		}
		valid := validName(chosenName(env))
		return []Instruction{advise(msg.New("guide.rename-invalid", "name", valid, "option", nameOption(env)), "hostnamectl", "set-hostname", valid)}
	},
})

var nodeNameInvalidLines = lines{
	proves("node-name-refused", "a DNS-1123 subdomain must", "a lowercase RFC 1123 subdomain must", "must be no more than 63 characters").
		with("Unable to register node", `Node "`, "nodeRegistration.name", "hostname_override", "Hostname_override").unless("[WARNING", "label key"),
	proves("node-name-invalid", "is invalid: metadata.name", "spec.nodeName: Invalid value").with(`Node "`, "Unable to register node", "manifest file"),
	suggests("preflight-name-invalid", "[WARNING Hostname]", "[ERROR Hostname]").with("DNS-1123", "RFC 1123"),
	suggests("host-name-invalid", "not a valid name for a Kubernetes node"),
	proves("rke-name-invalid", "Hostname_override").with("is not valid"),
}.until(joined...)

const NodeIdentityMismatch CauseID = "node-identity-mismatch"

var _ = joinSubject.AddCause(Cause{
	ID:         NodeIdentityMismatch,
	Symptom:    Join,
	Layer:      AccessLayer,
	Check:      identityCheck,
	Explains:   []CauseID{CSINodeInitTimeout},
	Signatures: nodeIdentityMismatchLines,
	Guide: func(env Env, f Finding) []Instruction {
		kubelet := env.Node.Kubelet
		if f.Reported || kubelet.OwnName == "" {
			return nil
		}
		return []Instruction{
			advise(msg.New("guide.name-back", "name", kubelet.NodeName), "hostnamectl", "set-hostname", kubelet.NodeName),
			advise(msg.New("guide.join-anew", "name", kubelet.OwnName, "old", kubelet.NodeName)),
		}
	},
})

var nodeIdentityMismatchLines = lines{
	proves("node-acts-for-another", "is not allowed to modify node", "cannot modify node", "can only access CSINode with the same name as the requesting node",
		"can only access node lease with the same name as the requesting node", "only its own Node object", "can only create pods with spec.nodeName set to itself").
		unless("cannot read all nodes"),
}.until(nodeRegistered)

// chosenName is the name under which the node asks to be known.
func chosenName(env Env) string {
	pasted, _, _ := pastedApproach(env)
	return cmp.Or(pasted.query.NodeName, env.Node.Kubelet.OwnName, env.Node.Kubelet.NodeName)
}

func nameOption(env Env) string {
	switch {
	case env.Answers[AnswerJoin] != "", env.Node.Distribution == facts.Kubeadm, env.Node.Distribution == facts.RKE1:
		return "--node-name"
	case isSupervised(env.Node):
		return "node-name"
	}
	return "--hostname-override"
}

// judgeName also applies the limit of the kubernetes.io/hostname label, which holds the name.
func judgeName(node facts.Node, name string) facts.JudgedName {
	if i := slices.IndexFunc(node.JudgedNames, func(j facts.JudgedName) bool { return j.Name == name }); i >= 0 {
		return node.JudgedNames[i]
	}
	return facts.JudgedName{Name: name, Valid: len(validation.IsDNS1123Subdomain(name)) == 0 && len(name) <= validation.LabelValueMaxLength}
}

// JudgeNames judges the name that the node goes by, before a stand-in replaces it.
func JudgeNames(env Env) []facts.JudgedName {
	if name := chosenName(env); name != "" {
		return []facts.JudgedName{judgeName(env.Node, name)}
	}
	return nil
}

var notInAName = regexp.MustCompile(`[^a-z0-9]+`)

func validName(name string) string {
	name = notInAName.ReplaceAllString(name, "-")
	return cmp.Or(strings.Trim(name[:min(len(name), validation.LabelValueMaxLength)], "-"), "node-1")
}

func checkIdentity(env Env) (Result, error) {
	pasted, given, _ := pastedApproach(env)
	kubelet, name := env.Node.Kubelet, chosenName(env)
	// An in-tree cloud provider names the node itself.
	if name == "" || !given && kubelet.CloudProvider != "" && kubelet.CloudProvider != "external" {
		return notApplicable(), nil
	}
	var f Finding
	switch {
	case !given && kubelet.OwnName != "" && !isSupervised(env.Node): // a supervisor asks for a new certificate at each start
		f = mismatchFinding(env)
	case !judgeName(env.Node, name).Valid:
		f = invalidNameFinding(env, name, given)
	case given:
		f = namesakeFinding(env, name, pasted.Namesake)
	default:
		f = ownNamesakeFinding(env)
	}
	switch f.blocksJoin = given; {
	case f.Cause == "":
		return passed(raw(cmp.Or(pasted.query.NodeName, kubelet.NodeName))), nil
	case f.Warning:
		return warned(f.Evidence[0].Text, f), nil
	}
	return failed(f.Evidence[0].Text, f), nil
}

// mismatchFinding is a warning while the kubelet still runs under the name it started with.
func mismatchFinding(env Env) Finding {
	kubelet := env.Node.Kubelet
	f := found(NodeIdentityMismatch, Confirmed,
		Evidence{Text: msg.New("evidence.own-name", "name", kubelet.OwnName), Source: "hostname"},
		Evidence{Text: msg.New("evidence.certificate-name", "name", kubelet.NodeName), Source: env.Node.Layout.Kubeconfig})
	said := joinComplaint(env, env.Node.Layout.KubeletLog, nodeIdentityMismatchLines)
	if f.Evidence = append(f.Evidence, said...); said == nil {
		process, _ := kubeletProcess(env)
		f.Confidence, f.Warning = Likely, !process.Running || kubeletJustStarted(env) || !outOfTouch(env)
	}
	return f
}

func invalidNameFinding(env Env, name string, pasted bool) Finding {
	f := found(NodeNameInvalid, Confirmed, Evidence{Text: msg.New("evidence.name-invalid", "name", name)})
	if name == strings.ToLower(env.Node.Hostname) {
		f.Evidence[0].Source = "hostname"
	}
	if pasted {
		return f
	}
	// Until a kubelet is set up, the join may yet give it another name.
	_, err := apiServer(env, "")
	process, _ := facts.ServiceState.Ask(env, env.Node.Layout.Kubelet)
	f.Warning = !process.Exists || env.Node.Kubelet.Problem != nil || facts.Is(err, facts.Missing) && !isSupervised(env.Node)
	f.Evidence = append(f.Evidence, joinComplaint(env, env.Node.Layout.KubeletLog, nodeNameInvalidLines)...)
	return f
}

func namesakeFinding(env Env, name string, addresses []string) Finding {
	if len(addresses) == 0 || slices.ContainsFunc(addresses, env.Node.IsSelf) {
		return Finding{}
	}
	text := msg.New("evidence.namesake", "name", name, "addresses", strings.Join(addresses, ", "))
	return found(NodeNameConflict, Confirmed, Evidence{Text: text, Source: "kubectl get node " + name + " -o wide"})
}

func ownNamesakeFinding(env Env) Finding {
	if waitsToJoin(env) {
		if said := joinComplaint(env, supervisorLog(env), nodeNameConflictLines); said != nil {
			taken := Evidence{Text: msg.New("evidence.member-name-taken", "name", env.Node.Kubelet.NodeName)}
			return found(NodeNameConflict, Confirmed, append([]Evidence{taken}, said...)...)
		}
	}
	// After a reboot at a new address, the Node still shows the old one for a moment.
	node, _ := registration(env) // its own check reports a failure
	if node.Heartbeat == nil || *node.Heartbeat > leaseDuration || env.settling() || kubeletJustStarted(env) {
		return Finding{}
	}
	return namesakeFinding(env, env.Node.Kubelet.NodeName, node.Namesake)
}
