package network

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/flows/repair"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/lists"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// opening lets one range reach a port, or this node reach that range's. With no port, it may reach any.
type opening struct {
	direction      facts.Direction
	protocol, port string
	peer           string
}

// peerRange is the node's own LAN where the peers' addresses are unknown, provided that it is a private one.
func peerRange(env diagnosis.Env, b block) (string, bool) {
	peer := b.From
	if b.Direction == facts.Outbound {
		peer = b.To
	}
	// The next pod will have another address.
	ranges := diagnosis.Optional(env, facts.ClusterRanges, facts.None{})
	for _, pods := range ranges.Pods {
		if prefix, _ := netip.ParsePrefix(pods.Value); prefix.Contains(peer) && onlyPodsIn(env, prefix) {
			return pods.Value, true
		}
	}
	// Every node sends overlay traffic, not only the servers that this one knows.
	routing := diagnosis.Need(env, facts.Routes, facts.None{})
	for _, lan := range attachedLANs(env, routing) {
		prefix, _ := netip.ParsePrefix(lan.To)
		if prefix.Contains(b.To) && prefix.Addr().IsPrivate() &&
			(!peer.IsValid() || b.Protocol == "udp" && prefix.Contains(peer)) {
			return lan.To, true
		}
	}
	return peer.String() + "/32", peer.IsValid()
}

// onlyPodsIn is false for a range of the cluster's that also covers real hosts, on the LAN or the internet.
func onlyPodsIn(env diagnosis.Env, prefix netip.Prefix) bool {
	holds := func(private string) bool {
		whole := netip.MustParsePrefix(private)
		return whole.Contains(prefix.Addr()) && whole.Bits() <= prefix.Bits()
	}
	routing := diagnosis.Need(env, facts.Routes, facts.None{})
	return slices.ContainsFunc([]string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"}, holds) &&
		!slices.ContainsFunc(attachedLANs(env, routing), func(lan facts.Route) bool {
			attached, _ := netip.ParsePrefix(lan.To)
			return attached.Overlaps(prefix)
		})
}

func allowPorts(env diagnosis.Env, _ diagnosis.Finding) (plan.Plan, error) {
	blocks, _, err := firewallBlocks(env)
	if err != nil {
		return plan.Plan{}, err
	}
	var openings []opening
	for _, b := range blocks {
		peer, known := peerRange(env, b)
		if !known || b.set.Command != blocks[0].set.Command {
			return plan.Plan{}, diagnosis.ErrDoesNotApply
		}
		openings = lists.AppendNew(openings, opening{b.Direction, b.Protocol, human.Int(b.Port), peer})
	}
	// A firewall that turns away what it does not know also turns away the pods.
	own, device := clusterAddress(env)
	ranges := diagnosis.Optional(env, facts.ClusterRanges, facts.None{}) // the ports matter more
	for _, r := range slices.Concat(ranges.Pods, ranges.Services) {
		prefix, _ := netip.ParsePrefix(r.Value)
		if onlyPodsIn(env, prefix) &&
			(inspect.Packet{Direction: facts.Inbound, Protocol: "tcp", Port: 1, From: prefix.Addr().
				Next(), To: own, Device: "cni0"}).BlockedBy(blocks[0].set) != "" {
			openings = append(openings, opening{direction: facts.Inbound, peer: r.Value})
		}
	}
	var peers []string
	for _, o := range openings {
		peers = lists.AppendNew(peers, o.peer)
	}
	p := plan.Plan{
		Why:  msg.New("why.allow-ports", "ports", blockedPorts(blocks)),
		Risk: plan.Disruptive, UndoRisk: plan.Disruptive,
		Effects:     []msg.Message{msg.New("effect.firewall-opens", "ranges", strings.Join(peers, ", "))},
		UndoEffects: []msg.Message{msg.New("effect.firewall-closes")},
		Verify:      diagnosis.VerifyBy(ids.FirewallCheck, ids.ServerCheck),
	}
	if silentWebhooks(env) != nil {
		p.Verify = append(p.Verify, string(ids.WebhookNetworkCheck))
	}
	hasChain := func(part string) bool {
		return slices.ContainsFunc(blocks[0].set.Chains, func(c facts.Chain) bool {
			return strings.Contains(c.Name, part)
		})
	}
	// firewalld's and ufw's chains remain once they are stopped, and a rule written by hand may
	// stand before those chains.
	byHand := strings.HasPrefix(blocks[0].rule, "-A INPUT ") && strings.Contains(blocks[0].rule, "--dport") ||
		strings.HasPrefix(blocks[0].rule, "-A OUTPUT ")
	switch {
	case !byHand && (hasChain("INPUT_ZONES") || hasChain("INPUT_POLICIES")) && unitRuns(env, "firewalld.service"):
		p.Steps, err = firewalldSteps(env, device, openings)
	case !byHand && hasChain("ufw-user-input") && ufwEnabled(env):
		p.Steps = ufwSteps(openings, strings.Contains(blocks[0].rule, "ufw-user-"))
	case blocks[0].set.IPTables != "":
		p.Steps, p.Lasting, err = iptablesSteps(env, blocks[0].set.IPTables, openings)
	default:
		err = diagnosis.ErrDoesNotApply // nft can delete a rule only by a handle that is not known beforehand
	}
	return p, err
}

func unitRuns(env diagnosis.Env, unit string) bool {
	return inspect.ServiceState(env, facts.Service{Unit: unit}).Running
}

func ufwEnabled(env diagnosis.Env) bool {
	file := diagnosis.Need(env, facts.FileAt, facts.Location{Path: "/etc/ufw/ufw.conf"})
	return slices.Contains(strings.Fields(file.Text), "ENABLED=yes")
}

// firewalldSteps change the running and the saved configuration each by itself, so that no reload is needed.
func firewalldSteps(env diagnosis.Env, device string, openings []opening) (steps []plan.Step, err error) {
	zone, err := facts.FirewalldZone.Ask(env, device)
	for _, o := range openings {
		if o.direction == facts.Outbound {
			return nil, diagnosis.ErrDoesNotApply
		}
		in := zone
		rule := fmt.Sprintf(`rich-rule=rule family="ipv4" source address="%s" port port="%s" protocol="%s" accept`,
			o.peer, o.port, o.protocol)
		if o.port == "" {
			in, rule = "trusted", "source="+o.peer
		}
		for _, scope := range [][]string{{"firewall-cmd"}, {"firewall-cmd", "--permanent"}} {
			command := func(verb string) []string {
				return slices.Concat(scope, []string{"--zone=" + in, "--" + verb + "-" + rule})
			}
			steps = append(steps,
				repair.Reversible(command("add"), command("remove"), plan.Sign{Args: command("query")}))
		}
	}
	return steps, err
}

// ufwSteps insert only before a denial: ufw refuses to insert into an empty list.
func ufwSteps(openings []opening, denied bool) (steps []plan.Step) {
	for _, o := range openings {
		peer := strings.TrimSuffix(o.peer, "/32") // as ufw prints it
		rule := "allow from " + peer + " to any port " + o.port + " proto " + o.protocol
		if o.port == "" {
			rule = "allow from " + peer
		} else if o.direction == facts.Outbound {
			rule = "allow out to " + peer + " port " + o.port + " proto " + o.protocol
		}
		add := "ufw "
		if denied {
			add = "ufw insert 1 "
		}
		added := plan.Sign{Args: []string{"ufw", "show", "added"}, Words: "ufw " + rule, Until: "comment"}
		steps = append(steps, repair.Reversible(strings.Fields(add+rule), strings.Fields("ufw delete "+rule), added))
	}
	return steps
}

func iptablesSteps(
	env diagnosis.Env, program string, openings []opening,
) (steps []plan.Step, lasting msg.Message, err error) {
	var lines string
	for _, o := range openings {
		rule := "INPUT -s " + o.peer
		if o.direction == facts.Outbound {
			rule = "OUTPUT -d " + o.peer
		}
		if o.port != "" {
			rule += " -p " + o.protocol + " -m " + o.protocol + " --dport " + o.port
		}
		// The comment tells it from an equal rule that stands too late to help.
		rule += " -m comment --comment node-wizard -j ACCEPT"
		command := func(verb string) []string { return strings.Fields(program + " -w " + verb + " " + rule) }
		steps = append(steps, repair.Reversible(command("-I"), command("-D"), plan.Sign{Args: command("-C")}))
		lines = lines + "-A " + rule + "\n"
	}
	// iptables-save would also store the rules of Docker and the CNI, so only these lines are added.
	for _, file := range []string{"/etc/sysconfig/iptables", "/etc/iptables/rules.v4"} {
		text, err := repair.WholeText(env, file)
		if err != nil && !errors.Is(err, diagnosis.ErrDoesNotApply) {
			return nil, lasting, err
		}
		if _, filter, found := strings.Cut("\n"+text, "\n*filter"); found && strings.Contains(filter, "\nCOMMIT") {
			at := len(text) - len(filter) + strings.Index(strings.Replace(filter, "\nCOMMIT", "\n-", 1), "\n-") + 1
			edit, err := repair.EditFile(env, plan.Edit{
				File: facts.Location{Path: file}, Replace: &plan.Content{Text: text[:at] + lines + text[at:]},
			})
			return append(steps, edit), lasting, err
		}
	}
	return steps, msg.New("lasting.iptables"), nil
}
