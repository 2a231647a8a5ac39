package flows

import (
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// These two lines name state that only the operator can clear.
const staleBridgeLine, staleCertsLine = "bridge-of-another-cluster", "certs-newer-than-datastore"

const cleanCheck CheckID = "node-clean"

var _ = joinSubject.AddCheck(Check{
	ID:                cleanCheck,
	Run:               checkClean,
	Reads:             []CheckID{kubeletRunningCheck},
	Advisory:          true,
	WithoutKubernetes: true,
})

const StaleClusterState CauseID = "stale-cluster-state"

var _ = joinSubject.AddCause(Cause{
	ID:         StaleClusterState,
	Symptom:    Join,
	Layer:      AccessLayer,
	Check:      cleanCheck,
	Explains:   []CauseID{PortInUse, CAMismatch, ControlPlaneDown, ServerUnreachable},
	Remedies:   []Remedy{{ID: "move-leftovers", Plan: moveLeftovers, LeavesWarning: true}},
	Signatures: staleClusterStateLines,
	Guide:      guideToCleaning,
})

var staleClusterStateLines = lines{
	proves("preflight-leftovers", "[ERROR FileAvailable--", "[ERROR DirAvailable--").until(kubeadmDone),
	suggests("preflight-leftovers-untagged", "/etc/kubernetes/manifests is not empty", "/var/lib/kubelet is not empty", "/var/lib/etcd is not empty",
		`/etc/kubernetes/kubelet.conf", it already exists`, "/etc/kubernetes/kubelet.conf already exists", "/etc/kubernetes/pki/ca.crt already exists").unless("[ERROR", "[WARNING").until(kubeadmDone),
	hints("preflight-leftovers-ignored", "[WARNING FileAvailable--", "[WARNING DirAvailable--").until(kubeadmDone),
	suggests(staleBridgeLine, "already has an IP address").with("bridge", "cni0", "different from"),
	suggests(staleCertsLine, "newer than datastore and could cause a cluster outage"),
	suggests("kubeconfig-of-another-cluster", "exists already but has got the wrong CA cert", "exists already but has got the wrong API Server URL",
		"exists but does not contain a trusted CA"),
}

// leftovers are the traces that belong to no cluster this node works in.
type leftovers struct {
	facts.Traces
	// own is set when the node's present installation is among them.
	own bool
	// proof shows that they are in the way.
	proof []Evidence
}

func (l leftovers) gather(of func(facts.Installation) []string) []string {
	var all []string
	for _, installation := range l.Installations {
		all = append(all, of(installation)...)
	}
	return all
}

func (l leftovers) files() []string {
	return append(l.gather(func(i facts.Installation) []string { return i.Files }), l.Network...)
}

func (l leftovers) containers() []string {
	return l.gather(func(i facts.Installation) []string { return i.Containers })
}

func (l leftovers) precious() []string {
	kept := l.gather(func(i facts.Installation) []string { return i.Precious })
	if l.EtcdData != "" {
		kept = append(kept, l.EtcdData)
	}
	return kept
}

func (l leftovers) exist() bool {
	return len(l.files())+len(l.containers())+len(l.precious())+len(l.Interfaces)+l.Mounts > 0
}

func findLeftovers(env Env) (leftovers, error) {
	traces, err := facts.ClusterTraces.Ask(env, facts.None{})
	if err != nil {
		return leftovers{}, err
	}
	l := leftovers{Traces: traces, proof: inTheWay(env, traces)}
	isOwn := func(i facts.Installation) bool {
		// Another installer's kubelet may use any of kubeadm's and RKE1's paths.
		return i.Distribution == env.Node.Distribution ||
			env.Node.Distribution == facts.OtherKubelet && (i.Distribution == facts.Kubeadm || i.Distribution == facts.RKE1)
	}
	if l.own = len(l.proof) > 0 && slices.ContainsFunc(l.Installations, isOwn); l.own {
		return l, nil
	}
	l.Installations = slices.DeleteFunc(l.Installations, isOwn)
	if l.exist() && hasCluster(env) {
		// What pods make is then that cluster's, and old snapshots and keys alone are in nobody's way.
		l.Network, l.Interfaces, l.Mounts, l.EtcdData = nil, nil, 0, ""
		l.Installations = slices.DeleteFunc(l.Installations, func(i facts.Installation) bool { return len(i.Files)+len(i.Containers) == 0 })
	}
	return l, nil
}

// hasCluster reports whether the node belongs to one, working or not.
func hasCluster(env Env) bool {
	if env.Node.Distribution == facts.NoKubernetes {
		return noPodRuns(env) != nil // under a distribution that the wizard does not know
	}
	_, err := apiServer(env, "")
	return !facts.Is(err, facts.Missing) || env.Node.Layout.Etcd != nil || env.Node.Has(facts.ControlPlaneRole) || noPodRuns(env) != nil
}

func checkClean(env Env) (Result, error) {
	l, err := findLeftovers(env)
	if err != nil {
		return Result{}, err
	}
	if _, logged := staleStateLogged(env); logged != nil {
		return failed(msg.New("detail.stale-state"), found(StaleClusterState, Likely, append(logged, l.evidence()...)...)), nil
	}
	if !l.exist() {
		return passed(msg.New("detail.clean", "count", itoa(len(l.InTreeVolumes)))), nil
	}
	finding := found(StaleClusterState, Likely, append(l.proof, l.evidence()...)...)
	if len(l.proof) == 0 || len(l.files()) == 0 && env.Answers[AnswerAbandoned] == "yes" {
		return warned(msg.New("detail.leftovers"), finding), nil
	}
	return failed(msg.New("detail.leftovers"), finding), nil
}

func (l leftovers) evidence() []Evidence {
	var list []Evidence
	add := func(count int, text msg.Message) {
		if count > 0 {
			list = append(list, Evidence{Text: text})
		}
	}
	for _, i := range l.Installations {
		add(len(i.Files), msg.New("evidence.left-files", "name", string(i.Distribution), "list", someOf(i.Files)))
	}
	add(len(l.Network), msg.New("evidence.left-network", "list", someOf(l.Network)))
	add(len(l.containers()), msg.New("evidence.left-containers", "list", someOf(l.containers())))
	add(len(l.Interfaces), msg.New("evidence.left-interfaces", "list", someOf(l.Interfaces)))
	add(l.Mounts, msg.New("evidence.left-mounts", "count", itoa(l.Mounts)))
	add(len(l.precious()), msg.New("evidence.left-precious", "list", strings.Join(l.precious(), ", ")))
	if len(l.InTreeVolumes) == 0 {
		return append(list, Evidence{Text: msg.New("evidence.no-in-tree-on-node")})
	}
	return append(list, Evidence{Text: msg.New("evidence.in-tree-on-node", "list", someOf(l.InTreeVolumes))})
}
