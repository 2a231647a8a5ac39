package session

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sourcegraph/conc/iter"

	"k8s-wizard/internal/facts"
)

// Setup is what a forum asks about the cluster, as far as this node shows it.
type Setup struct {
	// Downstream is set when one of Rancher's agents is here, and Custom when a registration command put it here.
	Downstream bool `json:"downstream,omitempty"`
	Custom     bool `json:"custom,omitempty"`
	// RancherVersion is the agent's, which is its server's too.
	RancherVersion string `json:"rancher_version,omitempty"`
	// PrivateCA is set when the agent is given the checksum of Rancher's CA.
	PrivateCA bool   `json:"private_ca,omitempty"`
	Proxy     string `json:"proxy,omitempty"`
	// Servers are the control-plane hosts that this node knows of.
	Servers []string `json:"control_plane_hosts,omitempty"`
	// Network is the file that configures the pod network.
	Network string `json:"network,omitempty"`
}

// readSetup asks its own questions, so that a post says the same whichever checks ran. The checks share the answers.
// What cannot be read is left out of the post.
func readSetup(source facts.Source, node facts.Node) (setup Setup) {
	if node.Distribution == facts.NoKubernetes || node.Distribution == facts.EtcdAlone {
		return setup
	}
	parts := iter.Mapper[setupReader, Setup]{MaxGoroutines: len(setupReaders)}.Map(setupReaders,
		func(read *setupReader) Setup { return (*read)(source, node) })
	for _, part := range parts {
		setup = setup.with(part)
	}
	return setup
}

// with adds what other knows. A later look may show less, as when Docker has stopped.
func (s Setup) with(other Setup) Setup {
	return Setup{
		Downstream:     s.Downstream || other.Downstream,
		Custom:         s.Custom || other.Custom,
		RancherVersion: cmp.Or(s.RancherVersion, other.RancherVersion),
		PrivateCA:      s.PrivateCA || other.PrivateCA,
		Proxy:          cmp.Or(s.Proxy, other.Proxy),
		Servers:        union(s.Servers, other.Servers),
		Network:        cmp.Or(other.Network, s.Network),
	}
}

type setupReader func(facts.Source, facts.Node) Setup

var setupReaders = []setupReader{readContainers, readAgentPods, readSystemAgent, readServers, readProxy, readNetwork}

func readContainers(source facts.Source, node facts.Node) (setup Setup) {
	if node.Distribution != facts.RKE1 {
		return setup
	}
	docker, err := facts.DockerState.Ask(source, facts.None{})
	if err != nil {
		return setup
	}
	for _, c := range docker.Containers {
		setup.Servers = union(setup.Servers, c.ControlPlaneHosts)
		if facts.ImageIs(c.Image, "rancher/rancher-agent") {
			setup = setup.with(Setup{
				Downstream: true, RancherVersion: facts.ImageTag(c.Image),
				Custom: slices.Contains(c.Args, "--server"), PrivateCA: slices.Contains(c.Args, "--ca-checksum"),
			})
		}
	}
	return setup
}

func readAgentPods(source facts.Source, _ facts.Node) Setup {
	return Setup{Downstream: slices.ContainsFunc(facts.RancherAgentPods(), func(pod facts.PodLogQuery) bool {
		log, err := facts.PodLogs.Ask(source, pod)
		return err == nil && log.Path != ""
	})}
}

func readSystemAgent(source facts.Source, node facts.Node) Setup {
	if node.Distribution == facts.RKE1 {
		return Setup{}
	}
	config, err := facts.FileAt.Ask(source, facts.Location{Path: facts.SystemAgentConfig})
	if err != nil || config.SHA256 == "" {
		return Setup{}
	}
	agent, err := facts.ServiceState.Ask(source, facts.Service{Unit: facts.SystemAgentUnit})
	return Setup{Downstream: err == nil && agent.Exists}
}

// readServers is for an agent of RKE2 or k3s, which remembers the servers that it has been told of.
func readServers(source facts.Source, node facts.Node) Setup {
	if node.Distribution != facts.RKE2 && node.Distribution != facts.K3s || node.Has(facts.ControlPlaneRole) {
		return Setup{}
	}
	balancers, err := facts.Balancers.Ask(source, path.Dir(node.Layout.Kubeconfig))
	if err != nil || len(balancers) == 0 {
		return Setup{}
	}
	return Setup{Servers: balancers[0].Remembered}
}

func readProxy(source facts.Source, node facts.Node) Setup {
	proxy, err := facts.ProxySettings.Ask(source, facts.ProxyQuery{Service: node.Layout.Kubelet})
	if err != nil {
		return Setup{}
	}
	return Setup{Proxy: proxy.URL.Value}
}

func readNetwork(source facts.Source, _ facts.Node) Setup {
	traces, err := facts.ClusterTraces.Ask(source, facts.None{})
	i := slices.IndexFunc(traces.Network, func(file string) bool { return strings.HasPrefix(path.Ext(file), ".conf") })
	if err != nil || i < 0 {
		return Setup{}
	}
	return Setup{Network: path.Base(traces.Network[i])}
}
