package flows

import (
	"net"
	"slices"
	"strings"

	"k8s-wizard/internal/msg"
)

func inNamespace(f Finding, args ...string) []string {
	namespace, _, isService := strings.Cut(f.Target, "/")
	if !isService {
		return slices.Concat([]string{"kubectl"}, args, []string{"-A"})
	}
	return append([]string{"kubectl", "-n", namespace}, args...)
}

func podReading(f Finding) []Instruction {
	if backendOf(f) != nil && backendOf(f).External {
		return []Instruction{advise(msg.New("guide.external-backend", "address", backendOf(f).Address))}
	}
	steps := []Instruction{advise(msg.New("guide.webhook-events"), inNamespace(f, "get", "events", "--sort-by=.lastTimestamp")...)}
	if backendOf(f) != nil && len(backendOf(f).Pods) > 0 && backendOf(f).Pods[0].Node != "" {
		logs := inNamespace(f, "logs", backendOf(f).Pods[0].Name)
		if backendOf(f).Pods[0].Restarts > 0 {
			logs = append(logs, "--previous")
		}
		steps = append(steps, advise(msg.New("guide.webhook-log"), logs...))
	}
	return steps
}

func guideToPod(_ Env, f Finding) []Instruction {
	return append(podReading(f), advise(msg.New("guide.webhook-keep")))
}

func guideToNetwork(env Env, f Finding) []Instruction {
	shows := func(id string) bool {
		return slices.ContainsFunc(f.Evidence, func(e Evidence) bool { return e.Text.ID == id })
	}
	step := advise(msg.New("guide.webhook-network"), inNamespace(f, "get", "pod,networkpolicy", "-o", "wide")...)
	switch {
	case backendOf(f) != nil && backendOf(f).External:
		return guideToPod(env, f)
	case shows("evidence.service-address-dead"):
		step = advise(msg.New("guide.service-proxy"), "kubectl", "-n", "kube-system", "get", "pod", "--field-selector", "spec.nodeName="+env.Node.Kubelet.NodeName)
	case shows("evidence.large-packets-lost"):
		step = advise(msg.New("guide.webhook-mtu"), "ip", "link")
	}
	steps := []Instruction{step}
	if f.Target == "cattle-system/rancher-webhook" {
		steps = append(steps, advise(msg.New("guide.rancher-host-network")))
	}
	return append(steps, advise(msg.New("guide.webhook-keep")))
}

// wayToWebhooks says where to go on from a node that cannot read them.
func wayToWebhooks(env Env) []Instruction {
	server, _ := apiServer(env, "") // its own check reports a failure
	if env.Node.Layout.Admin.Kubeconfig != "" {
		if server.FailedAt == "" {
			return nil
		}
		return []Instruction{advise(msg.New("guide.api-first"), "wizard", "--symptom", string(Etcd))}
	}
	var hosts []string
	for _, address := range append(controlPlaneAddresses(env), server.Address) {
		if host, _, err := net.SplitHostPort(address); err == nil && !env.Node.IsSelf(host) && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	if hosts == nil {
		return nil
	}
	return []Instruction{advise(msg.New("guide.known-servers", "hosts", strings.Join(hosts, ", ")))}
}
