package inspect

import (
	"net"
	"path"
	"regexp"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/loglines"
)

const (
	NginxConfig = "/etc/nginx/nginx.conf"
	APIPort     = "6443"
)

// NginxProxy is RKE1's local balancer, and whether this node has one.
func NginxProxy(env diagnosis.Env) (facts.Container, bool, error) {
	if env.Node.Layout.APIProxy == "" {
		return facts.Container{}, false, nil
	}
	docker, err := facts.DockerState.Ask(env, facts.None{})
	proxy, exists := docker.Containers.Named(env.Node.Layout.APIProxy)
	return proxy, exists, err
}

// NginxUpstreams are the servers that it was told of.
func NginxUpstreams(proxy facts.Container) []string {
	addresses := make([]string, len(proxy.ControlPlaneHosts))
	for i, host := range proxy.ControlPlaneHosts {
		addresses[i] = net.JoinHostPort(host, APIPort)
	}
	return addresses
}

// PlainHost matches a name or an address that is safe to write into a file.
var PlainHost = regexp.MustCompile(`^` + loglines.HostPattern + `$`)

// ControlPlaneAddresses are the hosts and ports behind this node's local balancer, if it has one.
func ControlPlaneAddresses(env diagnosis.Env) []string {
	proxy, _, _ := NginxProxy(env) // their own checks report a failure
	balancers, _ := AgentBalancers(env)
	addresses := NginxUpstreams(proxy)
	for _, b := range balancers {
		addresses = append(addresses, b.Remembered...)
		if len(b.Remembered) == 0 {
			addresses = append(addresses, b.Configured)
		}
	}
	return addresses
}

// AgentBalancers are those of an RKE2 or k3s agent.
func AgentBalancers(env diagnosis.Env) ([]facts.Balancer, error) {
	if distro.Of(env.Node).Supervisor() == nil || env.Node.Has(facts.ControlPlaneRole) {
		return nil, nil
	}
	return facts.Balancers.Ask(env, path.Dir(env.Node.Layout.Kubeconfig))
}
