package flows

import (
	"net/netip"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const firewallCheck CheckID = "firewall-open"

var _ = networkSubject.AddCheck(Check{
	ID:       firewallCheck,
	Run:      checkFirewall,
	Reads:    []CheckID{silentPodsCheck},
	Advisory: true,
})

const FirewallBlocksPort CauseID = "firewall-blocks-port"

var _ = networkSubject.AddCause(Cause{
	ID:         FirewallBlocksPort,
	Symptom:    Join,
	Layer:      NetworkLayer,
	Check:      firewallCheck,
	Explains:   []CauseID{EtcdQuorumLost, ProxyUpstreamWrong, ServerUnreachable, WebhookUnreachable, APIServiceUnavailable},
	Remedies:   []Remedy{{ID: "allow-ports", Plan: allowPorts}},
	Signatures: firewallBlocksPortLines,
	Guide: func(env Env, f Finding) []Instruction {
		blocks, _, _ := firewallBlocks(env)
		if blocks == nil || f.Elsewhere {
			return nil
		}
		return []Instruction{
			advise(msg.New("guide.firewall-allow", "ports", blockedPorts(blocks)), strings.Fields(blocks[0].set.Command)...),
			advise(msg.New("guide.firewall-outside")),
		}
	},
})

var firewallBlocksPortLines = lines{
	suggests("rke-port-check", "is not able to connect to the following ports").unless("exec format error").fromAfar().until(rkeDone),
	suggests("firewall-logged-drop", "[UFW BLOCK]", "_REJECT: IN=", "_DROP: IN=").with("DPT=6443 ", "DPT=9345 ", "DPT=2379 ", "DPT=2380 ", "DPT=10250 ", "DPT=8472 ", "DPT=4789 ").repeated(3),
	// firewalld rejects with "host prohibited", which a dial reports like a host that is down.
	hints("kubelet-port-rejected", ":10250: connect: no route to host", ":10250: getsockopt: no route to host", ":10250: i/o timeout").fromAfar(),
	hints("preflight-firewalld", "[WARNING Firewalld]").until(kubeadmDone),
}

// overlayPorts gives the UDP port that each overlay's device has by default.
var overlayPorts = map[string]int{
	"flannel.1": 8472, "flannel.4096": 4789, "vxlan.calico": 4789, "cilium_vxlan": 8472, "cilium_geneve": 6081,
	"flannel-wg": 51820, "wireguard.cali": 51820, "cilium_wg0": 51871,
}

func (p packet) portName() string { return itoa(p.port) + "/" + p.protocol }

// servedPorts are those that other nodes must reach, for this node's roles and overlay.
func servedPorts(env Env, routing facts.Routing) []packet {
	var tcp []int
	if !env.Node.Layout.Agentless {
		tcp = append(tcp, 10250)
	}
	if ports := env.Node.Layout.ServerPorts; ports != nil {
		tcp = append(tcp, ports...)
	} else if env.Node.Has(facts.ControlPlaneRole) {
		port := 6443
		if manifest, _ := apiServerManifest(env); manifest.Port != 0 {
			port = manifest.Port
		}
		tcp = append(tcp, port)
	}
	if env.Node.Distribution == facts.RKE2 && holdsClusterState(env) {
		tcp = append(tcp, 9345)
	}
	if env.Node.Layout.Etcd != nil {
		tcp = append(tcp, 2379, 2380)
	}
	// Calico's IP-in-IP device has an address only where BGP carries the routes.
	if slices.ContainsFunc(env.Node.Addresses, func(a facts.Address) bool { return a.Interface == "tunl0" }) {
		tcp = append(tcp, 179)
	}
	var packets []packet
	for _, port := range tcp {
		packets = append(packets, packet{direction: facts.Inbound, protocol: "tcp", port: port})
	}
	for _, device := range routing.Interfaces {
		if p := (packet{direction: facts.Inbound, protocol: "udp", port: overlayPorts[device]}); p.port != 0 && !slices.Contains(packets, p) {
			packets = append(packets, p)
		}
	}
	return packets
}

// clusterAddress is the IPv4 address at which other nodes reach this one; zero if there is none.
func clusterAddress(env Env) (netip.Addr, string) {
	var address netip.Addr
	var device string
	for _, a := range reachableAddresses(env) {
		ip, _ := netip.ParseAddr(a.IP)
		if ip.Is4() && (!address.IsValid() || slices.Contains(strings.Split(env.Node.Kubelet.NodeIP, ","), a.IP)) {
			address, device = ip, a.Interface
		}
	}
	return address, device
}

// knownPeers are the servers whose own addresses this node knows. A kubeconfig's may be a virtual one.
func knownPeers(env Env) (peers []netip.Addr) {
	for _, address := range controlPlaneAddresses(env) {
		if peer, err := netip.ParseAddrPort(address); err == nil && peer.Addr().Is4() && !env.Node.IsSelf(peer.Addr().String()) && !slices.Contains(peers, peer.Addr()) {
			peers = append(peers, peer.Addr())
		}
	}
	return peers
}

// block is a packet of the cluster's that a rule is sure to stop.
type block struct {
	packet
	set  facts.Ruleset
	rule string
	// harm is set when the connection is seen to fail.
	harm []Evidence
}

// clusterTraffic is what this node must take in, and what it fails to send.
func clusterTraffic(env Env, routing facts.Routing) (traffic []block) {
	own, device := clusterAddress(env)
	peers := knownPeers(env)
	if peers == nil {
		peers = []netip.Addr{{}}
	}
	pods := silentWebhooks(env)
	for _, silent := range append(silentPeers(env), pods...) {
		if !silent.ip.Is4() {
			continue
		}
		route, _ := routeTo(routing, silent.ip)
		p := packet{direction: facts.Outbound, protocol: "tcp", port: silent.port, to: silent.ip, device: route.Interface}
		if env.Node.IsSelf(silent.ip.String()) {
			p.device = "lo"
			arriving := p
			arriving.direction, arriving.from = facts.Inbound, silent.ip
			traffic = append(traffic, block{packet: arriving, harm: []Evidence{silent.evidence}})
		}
		traffic = append(traffic, block{packet: p, harm: []Evidence{silent.evidence}})
	}
	for _, p := range servedPorts(env, routing) {
		senders := peers
		if p.port == 2380 {
			senders = []netip.Addr{{}} // etcd's peers need not be the control-plane hosts
		}
		for _, p.from = range senders {
			p.to, p.device = own, device
			if route, routed := routeTo(routing, p.from); routed && route.Interface != device {
				p.device = route.Interface
			}
			// With several interfaces, and no word on which is the cluster's, it may come by any.
			if nodeIP, _ := netip.ParseAddr(env.Node.Kubelet.NodeIP); nodeIP != own && !p.from.IsValid() &&
				slices.ContainsFunc(reachableAddresses(env), func(a facts.Address) bool { return a.Interface != device }) {
				p.to, p.device = netip.Addr{}, ""
			}
			if own.IsValid() {
				traffic = append(traffic, block{packet: p, harm: lostInOverlay(routing, pods, p)})
			}
		}
	}
	return traffic
}

// lostInOverlay quotes the pods whose replies would arrive in such a packet.
func lostInOverlay(routing facts.Routing, pods []silentPeer, p packet) (harm []Evidence) {
	for _, pod := range pods {
		if route, _ := routeTo(routing, pod.ip); p.protocol == "udp" && overlayPorts[route.Interface] == p.port {
			harm = append(harm, pod.evidence)
		}
	}
	return harm
}

func firewallBlocks(env Env) (blocks []block, filtered bool, err error) {
	sets, err := facts.Firewall.Ask(env, facts.None{})
	if len(sets) == 0 {
		return nil, false, err
	}
	routing, err := facts.Routes.Ask(env, facts.None{})
	if err != nil {
		return nil, true, err
	}
	for _, b := range clusterTraffic(env, routing) {
		for _, b.set = range sets {
			if b.rule = b.blockedBy(b.set); b.rule != "" {
				blocks = append(blocks, b)
			}
		}
	}
	return blocks, true, nil
}

func blockedPorts(blocks []block) string {
	var names []string
	for _, b := range blocks {
		names = appendNew(names, b.portName())
	}
	return strings.Join(names, ", ")
}

func checkFirewall(env Env) (Result, error) {
	blocks, filtered, err := firewallBlocks(env)
	switch {
	case err != nil || !filtered:
		return notApplicable(), err
	case blocks == nil:
		return passed(msg.Message{}), nil
	}
	finding, detail := found(FirewallBlocksPort, Confirmed), msg.New("detail.ports-blocked", "ports", blockedPorts(blocks))
	for i, b := range blocks {
		alike := func(other block) bool { return other.rule == b.rule && other.direction == b.direction }
		if slices.IndexFunc(blocks, alike) < i {
			continue
		}
		ports := blockedPorts(slices.DeleteFunc(slices.Clone(blocks), func(other block) bool { return !alike(other) }))
		text := msg.New("evidence.blocked-in", "ports", ports)
		if b.direction == facts.Outbound {
			text = msg.New("evidence.blocked-out", "ports", ports, "address", b.to.String())
		}
		finding.Evidence = append(append(finding.Evidence, Evidence{Text: text, Source: b.set.Command, Quote: b.rule}), b.harm...)
	}
	if finding.cutsOff = slices.ContainsFunc(blocks, func(b block) bool { return b.harm != nil }); finding.cutsOff {
		return failed(detail, finding), nil
	}
	if etcd := env.Node.Layout.Etcd; etcd != nil && etcd.Problem == nil && !env.settling() && slices.ContainsFunc(blocks, func(b block) bool { return b.port == 2380 }) {
		if health, err := facts.EtcdHealth.Ask(env, etcd.Health); err == nil && health.Listening && strings.Contains(health.Detail, "NO LEADER") {
			finding.Confidence = Likely
			finding.Evidence = append(finding.Evidence, Evidence{Text: msg.New("evidence.blocked-etcd"), Source: etcd.Health.URL, Quote: health.Detail})
			return failed(detail, finding), nil
		}
	}
	return warned(detail, finding), nil
}

// silentWebhooks are the pods whose silence makes this node's API server turn requests down.
func silentWebhooks(env Env) (peers []silentPeer) {
	for _, f := range env.Result(silentPodsCheck).Findings {
		at, _ := netip.ParseAddrPort(f.Target) // a name gives the zero address, which has no route or rule
		peers = append(peers, silentPeer{at.Addr(), int(at.Port()), f.Evidence[0]})
	}
	return peers
}
