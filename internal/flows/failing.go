package flows

import (
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
)

// nodePart is a part of the node that one of the kernel's victims may be.
type nodePart int

const (
	noPart nodePart = iota
	kubeletPart
	runtimePart
	controlPlanePart
	etcdPart
)

// partNamed tells which part of this node goes by that process name. Anyone may run
// a program called etcd, so a name counts only where the node has that job.
func partNamed(n facts.Node, program string) nodePart {
	// Until it has executed the program, systemd's child bears the last eight letters of it in brackets.
	end, launching := strings.CutPrefix(strings.TrimSuffix(program, ")"), "(")
	is := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return name == program || launching && end == name[max(len(name)-8, 0):] })
	}
	switch {
	case is("kubelet", "hyperkube", "k3s", "k3s-server", "k3s-agent", "rke2"):
		return kubeletPart
	case is("containerd"), n.Layout.Runtime.Name == facts.Docker && is("dockerd", "dockerd-current", "cri-dockerd"), is("crio"):
		return runtimePart
	case n.Has(facts.ControlPlaneRole) && is("kube-apiserver", "kube-controller", "kube-scheduler"):
		return controlPlanePart
	case n.Layout.Etcd != nil && is("etcd"):
		return etcdPart
	}
	return noPart
}

// failing reports whether that part is seen not to work now.
func (p nodePart) failing(env Env) bool {
	switch p {
	case kubeletPart:
		return kubeletFailing(env)
	case runtimePart:
		_, err := runtimeOf(env)
		return facts.Is(err, facts.Down)
	case controlPlanePart:
		server, _ := apiServer(env, "")
		return server.FailedAt != ""
	case etcdPart:
		health, err := facts.EtcdHealth.Ask(env, env.Node.Layout.Etcd.Health)
		return err == nil && !health.Listening
	default:
		return false
	}
}

// kubeletFailing reads kubelet-running. A server that has no kubelet is judged by the service that would run it.
func kubeletFailing(env Env) bool {
	if env.Node.Layout.Agentless {
		return supervisorRestarts(env)
	}
	return env.Fails(kubeletRunningCheck)
}
