package flows

import (
	"net/netip"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const hostNetworkCheck CheckID = "host-network"

var _ = networkSubject.AddCheck(Check{
	ID:    hostNetworkCheck,
	Run:   checkHostNetwork,
	Reads: []CheckID{apiServerCheck, kubeletRunningCheck, registeredCheck},
})

const NoDefaultRoute CauseID = "no-default-route"

var _ = networkSubject.AddCause(Cause{
	ID:         NoDefaultRoute,
	Symptom:    Join,
	Layer:      HostLayer,
	Check:      hostNetworkCheck,
	Explains:   []CauseID{NodeIPWrong, ControlPlaneDown, ProxyUpstreamWrong, ServerUnreachable},
	Signatures: noDefaultRouteLines,
	Inspect:    []string{"ip", "route"},
	Guide: func(env Env, f Finding) []Instruction {
		routing, _ := facts.Routes.Ask(env, facts.None{})
		lans := attachedLANs(env, routing)
		if len(lans) == 0 || f.Elsewhere {
			return nil
		}
		return []Instruction{
			advise(msg.New("guide.default-route", "range", lans[0].To), "ip", "route", "add", "default", "via", "GATEWAY", "dev", lans[0].Interface),
			advise(msg.New("guide.default-route-offline"), "ip", "route", "add", "default", "dev", lans[0].Interface, "metric", "1000"),
			advise(msg.New("guide.default-route-lasting", "interface", lans[0].Interface)),
		}
	},
})

var noDefaultRouteLines = lines{
	proves("no-default-routes", "no default routes found in", "unable to select an IP from default routes", "Unable to find default route", "failed to get default interface").
		unless("default v6 route", "default IPv6").alsoAtStart(),
	suggests("agent-needs-address", "--address is a required option"),
}.until(nodeRegistered, kubeadmDone, agentConfigured, agentStarted)

func checkHostNetwork(env Env) (Result, error) {
	routing, err := facts.Routes.Ask(env, facts.None{})
	if err != nil {
		return Result{}, err
	}
	findings := slices.Concat(missingDefaultRoute(env, routing), wrongNodeIP(env), overlappingSubnets(env, routing))
	if env.settling() {
		// The network may still be coming up.
		findings = slices.DeleteFunc(findings, func(f Finding) bool { return f.Warning })
		for i := range findings {
			findings[i].Confidence = Possible
		}
	}
	if len(findings) == 0 {
		return passed(msg.Message{}), nil
	}
	if i := slices.IndexFunc(findings, func(f Finding) bool { return !f.Warning }); i >= 0 {
		return failed(findings[i].Evidence[0].Text, findings...), nil
	}
	return warned(findings[0].Evidence[0].Text, findings...), nil
}

// faultIf makes a finding a warning unless something fails because of it.
func faultIf(f Finding, harm ...Evidence) []Finding {
	f.Evidence, f.Warning = append(f.Evidence, harm...), len(harm) == 0
	return []Finding{f}
}

func missingDefaultRoute(env Env, routing facts.Routing) []Finding {
	if routing.DefaultIPv6 || slices.ContainsFunc(routing.Routes, func(r facts.Route) bool { return strings.HasPrefix(r.To, "0.0.0.0/") }) {
		return nil
	}
	harm := Quote(env, noDefaultRouteLines, Within(retryHorizon), nodeLogs(env)...)
	if env.Fails(apiServerCheck) {
		ownLog := componentLogs(env, apiServerName, apiServerService(env))[0]
		harm = append(harm, Quote(env, noDefaultRouteLines, Within(backOffHorizon), ownLog)...)
	}
	for _, peer := range silentPeers(env) {
		if _, routed := routeTo(routing, peer.ip); !routed && peer.ip.Is4() && !peer.ip.IsLoopback() {
			harm = append(harm, peer.evidence)
		}
	}
	return faultIf(found(NoDefaultRoute, Confirmed, Evidence{Text: msg.New("evidence.no-default-route"), Source: "ip route"}), atMost(1, harm)...)
}

// routeTo picks the longest prefix, and the first of equals, as the kernel does.
func routeTo(routing facts.Routing, ip netip.Addr) (best facts.Route, routed bool) {
	longest := -1
	for _, route := range routing.Routes {
		if prefix, err := netip.ParsePrefix(route.To); err == nil && prefix.Contains(ip) && prefix.Bits() > longest {
			best, longest = route, prefix.Bits()
		}
	}
	return best, longest >= 0
}

// isContainerInterface knows the devices of Docker and of the common CNIs.
func isContainerInterface(name string) bool {
	const dockerNetwork = len("br-0123456789ab")
	prefixes := []string{"docker", "cni", "flannel", "cali", "tunl", "vxlan.calico", "cilium_", "kube-", "weave", "veth", "cbr", "antrea-", "nodelocaldns"}
	return strings.HasPrefix(name, "br-") && len(name) == dockerNetwork || slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
}

// attachedLANs are the real networks on which this host has an address.
func attachedLANs(env Env, routing facts.Routing) []facts.Route {
	return slices.DeleteFunc(slices.Clone(routing.Routes), func(route facts.Route) bool {
		prefix, _ := netip.ParsePrefix(route.To)
		return route.Gateway != "" || prefix.Bits() < 8 || isContainerInterface(route.Interface) || !slices.ContainsFunc(env.Node.Addresses, func(a facts.Address) bool {
			ip, _ := netip.ParseAddr(a.IP)
			return a.Interface == route.Interface && prefix.Contains(ip)
		})
	})
}

// controlPlaneAddresses are the hosts and ports behind this node's local balancer, if it has one.
func controlPlaneAddresses(env Env) []string {
	proxy, _, _ := apiProxy(env) // their own checks report a failure
	balancers, _ := agentBalancers(env)
	addresses := upstreams(proxy)
	for _, b := range balancers {
		addresses = append(addresses, b.Remembered...)
		if len(b.Remembered) == 0 {
			addresses = append(addresses, b.Configured)
		}
	}
	return addresses
}

// silentPeer is a server to which no connection opens.
type silentPeer struct {
	ip       netip.Addr
	port     int
	evidence Evidence
}

// silentPeers is empty while the node reaches its API.
func silentPeers(env Env) []silentPeer {
	server, _ := apiServer(env, "")
	if server.FailedAt == "" {
		return nil
	}
	addresses := controlPlaneAddresses(env)
	if server.FailedAt == facts.HopTCP || server.FailedAt == facts.HopRoute {
		addresses = append(addresses, server.Address)
	}
	return slices.Concat(together(addresses, func(address string) []silentPeer {
		connection, _ := facts.Dial.Ask(env, address)
		// The error holds the address that a name led to.
		dialled, _, _ := strings.Cut(strings.TrimPrefix(connection.Error, "dial tcp "), ": ")
		at, err := netip.ParseAddrPort(dialled)
		if err != nil {
			return nil
		}
		return []silentPeer{{at.Addr(), int(at.Port()), Evidence{Text: msg.New("evidence.peer-silent", "address", address), Quote: connection.Error}}}
	})...)
}
