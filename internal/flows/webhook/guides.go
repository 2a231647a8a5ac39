package webhook

import (
	"net"
	"slices"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/msg"
)

func inNamespace(f diagnosis.Finding, args ...string) []string {
	namespace, _, isService := strings.Cut(f.Target, "/")
	if !isService {
		return slices.Concat([]string{"kubectl"}, args, []string{"-A"})
	}
	return append([]string{"kubectl", "-n", namespace}, args...)
}

func podReading(f diagnosis.Finding) []diagnosis.Instruction {
	if backendOf(f) != nil && backendOf(f).External {
		return []diagnosis.Instruction{
			diagnosis.Advise(msg.New("guide.external-backend", "address", backendOf(f).Address)),
		}
	}
	steps := []diagnosis.Instruction{
		diagnosis.Advise(msg.New("guide.webhook-events"),
			inNamespace(f, "get", "events", "--sort-by=.lastTimestamp")...),
	}
	if backendOf(f) != nil && len(backendOf(f).Pods) > 0 && backendOf(f).Pods[0].Node != "" {
		logs := inNamespace(f, "logs", backendOf(f).Pods[0].Name)
		if backendOf(f).Pods[0].Restarts > 0 {
			logs = append(logs, "--previous")
		}
		steps = append(steps, diagnosis.Advise(msg.New("guide.webhook-log"), logs...))
	}
	return steps
}

func guideToPod(_ diagnosis.Env, f diagnosis.Finding) []diagnosis.Instruction {
	return append(podReading(f), diagnosis.Advise(msg.New("guide.webhook-keep")))
}

func guideToNetwork(env diagnosis.Env, f diagnosis.Finding) []diagnosis.Instruction {
	shows := func(id string) bool {
		return slices.ContainsFunc(f.Evidence, func(e diagnosis.Evidence) bool { return e.Text.ID == id })
	}
	step := diagnosis.Advise(msg.New("guide.webhook-network"),
		inNamespace(f, "get", "pod,networkpolicy", "-o", "wide")...)
	switch {
	case backendOf(f) != nil && backendOf(f).External:
		return guideToPod(env, f)
	case shows("evidence.service-address-dead"):
		step = diagnosis.Advise(msg.New("guide.service-proxy"), "kubectl", "-n", "kube-system",
			"get", "pod", "--field-selector", "spec.nodeName="+env.Node.Kubelet.NodeName)
	case shows("evidence.large-packets-lost"):
		step = diagnosis.Advise(msg.New("guide.webhook-mtu"), "ip", "link")
	}
	steps := []diagnosis.Instruction{step}
	if f.Target == "cattle-system/rancher-webhook" {
		steps = append(steps, diagnosis.Advise(msg.New("guide.rancher-host-network")))
	}
	return append(steps, diagnosis.Advise(msg.New("guide.webhook-keep")))
}

// WayToWebhooks says where to go on from a node that cannot read them.
func WayToWebhooks(env diagnosis.Env) []diagnosis.Instruction {
	server, _ := inspect.APIServer(env, "") // its own check reports a failure
	if env.Node.Layout.Admin.Kubeconfig != "" {
		if server.FailedAt == "" {
			return nil
		}
		return []diagnosis.Instruction{
			diagnosis.Advise(msg.New("guide.api-first"), "wizard", "--symptom", string(ids.Etcd)),
		}
	}
	var hosts []string
	for _, address := range append(inspect.ControlPlaneAddresses(env), server.Address) {
		host, _, err := net.SplitHostPort(address)
		if err == nil && !env.Node.IsSelf(host) && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	if hosts == nil {
		return nil
	}
	return []diagnosis.Instruction{diagnosis.Advise(msg.New("guide.known-servers", "hosts", strings.Join(hosts, ", ")))}
}
