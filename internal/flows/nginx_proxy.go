package flows

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const (
	nginxConfig = "/etc/nginx/nginx.conf"
	apiPort     = "6443"
)

func apiProxy(env Env) (facts.Container, bool, error) {
	if env.Node.Layout.APIProxy == "" {
		return facts.Container{}, false, nil
	}
	docker, err := facts.DockerState.Ask(env, facts.None{})
	proxy, exists := docker.Containers.Named(env.Node.Layout.APIProxy)
	return proxy, exists, err
}

func upstreams(proxy facts.Container) []string {
	addresses := make([]string, len(proxy.ControlPlaneHosts))
	for i, host := range proxy.ControlPlaneHosts {
		addresses[i] = net.JoinHostPort(host, apiPort)
	}
	return addresses
}

var plainHost = regexp.MustCompile(`^` + hostPattern + `$`)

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

func writeProxyConfig(env Env, finding Finding) (plan.Plan, error) {
	proxy, exists, err := apiProxy(env)
	switch {
	case err != nil:
		return plan.Plan{}, err
	case !exists || finding.Warning:
		return plan.Plan{}, errDoesNotApply
	case len(proxy.ControlPlaneHosts) == 0 || slices.ContainsFunc(proxy.ControlPlaneHosts, func(h string) bool { return !plainHost.MatchString(h) }):
		return plan.Plan{}, msg.Fail("refuse.cp-hosts").With(strings.Join(proxy.ControlPlaneHosts, ","))
	}
	var servers strings.Builder
	for _, address := range upstreams(proxy) {
		fmt.Fprintf(&servers, "        server %s;\n", address)
	}
	write, err := editFile(env, plan.Edit{
		File:    facts.Location{Container: proxy.Name, Path: nginxConfig},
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
		Lasting:     msg.New("lasting.rke-tools", "version", firstGoodRKETools),
		Verify:      checkIDs(binariesCheck, serverCheck, registeredCheck, heartbeatCheck),
	}, err
}
