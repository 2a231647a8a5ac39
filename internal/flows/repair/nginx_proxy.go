package repair

import (
	"fmt"
	"slices"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// FirstGoodRKETools is the first rke-tools whose arm64 image holds a 64-bit confd.
const FirstGoodRKETools = "v0.1.91"

const proxyTemplate = `# Written by Node Wizard from CP_HOSTS, in place of confd.
worker_processes auto;
error_log stderr notice;

events {
    use epoll;
    multi_accept on;
    worker_connections 1024;
}

stream {
    upstream kube_apiserver {
%s    }
    server {
        listen 6443;
        proxy_pass kube_apiserver;
        proxy_connect_timeout 2s;
        proxy_timeout 10m;
    }
}
`

// WriteProxyConfig writes what confd would have written for RKE1's local balancer.
func WriteProxyConfig(env diagnosis.Env, finding diagnosis.Finding) (plan.Plan, error) {
	proxy, exists, err := inspect.NginxProxy(env)
	switch {
	case err != nil:
		return plan.Plan{}, err
	case !exists || finding.Warning:
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	case len(proxy.ControlPlaneHosts) == 0 || slices.ContainsFunc(proxy.ControlPlaneHosts, func(h string) bool {
		return !inspect.PlainHost.MatchString(h)
	}):
		return plan.Plan{}, msg.Fail("refuse.cp-hosts").With(strings.Join(proxy.ControlPlaneHosts, ","))
	}
	var servers strings.Builder
	for _, address := range inspect.NginxUpstreams(proxy) {
		fmt.Fprintf(&servers, "        server %s;\n", address)
	}
	write, err := EditFile(env, plan.Edit{
		File:    facts.Location{Container: proxy.Name, Path: inspect.NginxConfig},
		Replace: &plan.Content{Text: fmt.Sprintf(proxyTemplate, servers.String())},
	})
	steps := []plan.Step{write}
	if proxy.Process.Running {
		steps = append(steps, plan.Step{Action: &plan.Test{Container: proxy.Name, Args: []string{"nginx", "-t"}}})
	}
	return plan.Plan{
		Why: msg.New("why.write-proxy-config", "hosts", strings.Join(proxy.ControlPlaneHosts, ", ")),
		// Undoing it cuts a working node off from its cluster.
		Risk: plan.Safe, UndoRisk: plan.Disruptive,
		Steps:       append(steps, plan.Do(plan.Restart, facts.Service{Container: proxy.Name})),
		Effects:     []msg.Message{msg.New("effect.proxy-restarts")},
		UndoEffects: []msg.Message{msg.New("effect.node-cut-off")},
		Lasting:     msg.New("lasting.rke-tools", "version", FirstGoodRKETools),
		Verify: diagnosis.VerifyBy(ids.BinariesCheck,
			ids.ServerCheck, ids.NodeRegisteredCheck, ids.HeartbeatCheck),
	}, err
}
