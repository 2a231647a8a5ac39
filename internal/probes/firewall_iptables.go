package probes

import (
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"k8s-wizard/internal/facts"
)

var iptablesFields = map[string]facts.PacketField{
	"-p": facts.Protocol, "-s": facts.SourceIP, "-d": facts.DestinationIP,
	"-i": facts.InInterface, "-o": facts.OutInterface,
	"--dport": facts.DestinationPort, "--dports": facts.DestinationPort, "--dst-type": facts.DestinationType,
	"--state": facts.ConnectionState, "--ctstate": facts.ConnectionState, "--mark": facts.Marked,
}

// iptablesChains reads what iptables-save prints of the filter table.
func iptablesChains(saved string) []facts.Chain {
	var chains []facts.Chain
	index := make(map[string]int)
	for line := range strings.Lines(saved) {
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}
		if name, declared := strings.CutPrefix(fields[0], ":"); declared && name != "FORWARD" && !isClusters(name) {
			hook := map[string]facts.Direction{"INPUT": facts.Inbound, "OUTPUT": facts.Outbound}[name]
			index[name] = len(chains)
			chains = append(chains, facts.Chain{Name: name, Hook: hook, Drops: fields[1] == "DROP"})
		} else if i, kept := index[fields[1]]; kept && fields[0] == "-A" {
			if rule := iptablesRule(strings.TrimSpace(line), index); rule.Action != "" {
				chains[i].Rules = append(chains[i].Rules, rule)
			}
		}
	}
	return chains
}

// iptablesRule has no action where the packet goes on regardless, as after LOG.
func iptablesRule(line string, chains map[string]int) facts.Rule {
	rule := facts.Rule{Text: line}
	words, err := shellquote.Split(line)
	if err != nil {
		return facts.Rule{Text: line, Action: facts.Accept, Conditions: []facts.Condition{{Field: facts.Unread}}}
	}
	for i := 2; i+1 < len(words); i++ {
		switch option, value := words[i], words[i+1]; {
		case option == "-j" || option == "-g":
			rule.Action = map[string]facts.Action{
				"ACCEPT": facts.Accept, "NFQUEUE": facts.Accept,
				"DROP": facts.Drop, "REJECT": facts.Drop, "RETURN": facts.Return,
			}[value]
			if _, known := chains[value]; known {
				rule.Action, rule.Target = map[string]facts.Action{"-j": facts.Jump, "-g": facts.Goto}[option], value
			}
			return rule
		case option == "--comment",
			option == "-m" && slices.Contains([]string{
				"tcp", "udp", "multiport", "comment", "state", "conntrack", "addrtype", "mark",
			}, value):
			i++
		case iptablesFields[option] != "":
			if field := iptablesFields[option]; field == facts.DestinationPort {
				value = strings.ReplaceAll(value, ":", "-")
			} else if prefix, wild := strings.CutSuffix(value, "+"); wild {
				value = prefix + "*"
			}
			rule.Conditions = append(rule.Conditions, facts.Condition{
				Field: iptablesFields[option], Values: strings.Split(value, ","), Not: words[i-1] == "!",
			})
			i++
		case strings.HasPrefix(option, "-"):
			rule.Conditions = append(rule.Conditions, facts.Condition{Field: facts.Unread})
		}
	}
	return rule
}
