package session

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
)

// Setup is what a forum asks about the cluster, as far as the checks came across it.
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

// overheard fills in the session's Setup from the answers that pass, so the post costs no probe of its own.
type overheard struct {
	facts.Source
	session *Session
}

// given answers every question the same way.
type given facts.Answer

func (g given) Answer(facts.Key) facts.Answer { return facts.Answer(g) }

func (o overheard) Answer(key facts.Key) facts.Answer {
	answer := o.Source.Answer(key)
	o.session.mu.Lock()
	defer o.session.mu.Unlock()
	o.session.log.Setup.learn(key, given(answer))
	return answer
}

// learn takes a fact that could not be had as an empty one.
func (s *Setup) learn(key facts.Key, answer given) {
	switch key.Kind {
	case string(facts.DockerState):
		docker, _ := facts.DockerState.Ask(answer, facts.None{})
		for _, c := range docker.Containers {
			s.Servers = union(s.Servers, c.ControlPlaneHosts)
			if facts.ImageIs(c.Image, "rancher/rancher-agent") {
				s.Downstream, s.RancherVersion = true, cmp.Or(s.RancherVersion, facts.ImageTag(c.Image))
				s.Custom = s.Custom || slices.Contains(c.Args, "--server")
				s.PrivateCA = s.PrivateCA || slices.Contains(c.Args, "--ca-checksum")
			}
		}
	case string(facts.PodLogs):
		log, _ := facts.PodLogs.Ask(answer, facts.PodLogQuery{})
		s.Downstream = s.Downstream || strings.Contains(log.Path, "/cattle-system_cattle-")
	case string(facts.ServiceState):
		if strings.Contains(key.Query, "rancher-system-agent") {
			process, _ := facts.ServiceState.Ask(answer, facts.Service{})
			s.Downstream = s.Downstream || process.Exists
		}
	case string(facts.Balancers):
		balancers, _ := facts.Balancers.Ask(answer, "")
		if len(balancers) > 0 {
			s.Servers = union(s.Servers, balancers[0].Remembered)
		}
	case string(facts.ProxySettings):
		proxy, _ := facts.ProxySettings.Ask(answer, facts.ProxyQuery{})
		s.Proxy = cmp.Or(s.Proxy, proxy.URL.Value)
	case string(facts.ClusterTraces):
		traces, _ := facts.ClusterTraces.Ask(answer, facts.None{})
		if i := slices.IndexFunc(traces.Network, func(file string) bool { return strings.HasPrefix(path.Ext(file), ".conf") }); i >= 0 {
			s.Network = path.Base(traces.Network[i])
		}
	}
}
