package inspect

import (
	"slices"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
)

// NodePart is a part of the node that one of the kernel's victims may be.
type NodePart int

const (
	NoPart NodePart = iota
	KubeletPart
	RuntimePart
	controlPlanePart
	etcdPart
)

// PartNamed tells which part of this node goes by that process name. Anyone may run
// a program called etcd, so a name counts only where the node has that job.
func PartNamed(n facts.Node, program string) NodePart {
	// Until it has executed the program, systemd's child has the last eight letters of it in brackets.
	end, launching := strings.CutPrefix(strings.TrimSuffix(program, ")"), "(")
	is := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			return name == program || launching && end == name[max(len(name)-8, 0):]
		})
	}
	switch {
	case is("kubelet", "hyperkube", "k3s", "k3s-server", "k3s-agent", "rke2"):
		return KubeletPart
	case is("containerd"),
		n.Layout.Runtime.Name == facts.Docker && is("dockerd", "dockerd-current", "cri-dockerd"), is("crio"):
		return RuntimePart
	case n.Has(facts.ControlPlaneRole) && is("kube-apiserver", "kube-controller", "kube-scheduler"):
		return controlPlanePart
	case n.Layout.Etcd != nil && is("etcd"):
		return etcdPart
	}
	return NoPart
}

// Failing reports whether that part is seen not to work now.
func (p NodePart) Failing(env diagnosis.Env) bool {
	switch p {
	case KubeletPart:
		return KubeletFailing(env)
	case RuntimePart:
		_, err := Runtime(env)
		return facts.Is(err, facts.Down)
	case controlPlanePart:
		server, _ := APIServer(env, "")
		return server.FailedAt != ""
	case etcdPart:
		health, err := facts.EtcdHealth.Ask(env, env.Node.Layout.Etcd.Health)
		return err == nil && !health.Listening
	default:
		return false
	}
}

// KubeletFailing reads kubelet-running. A server that has no kubelet is judged by the service that would run it.
func KubeletFailing(env diagnosis.Env) bool {
	if env.Node.Layout.Agentless {
		return SupervisorRestarts(env)
	}
	return env.Fails(ids.KubeletRunningCheck)
}
