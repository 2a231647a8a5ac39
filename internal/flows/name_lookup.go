package flows

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const hostsFile = "/etc/hosts"

const nameLookupCheck CheckID = "name-lookup"

var _ = kubeletSubject.AddCheck(Check{
	ID:         nameLookupCheck,
	Run:        checkNameLookup,
	NeedsAgent: true,
})

const NodeNameLookupSlow CauseID = "node-name-lookup-slow"

var _ = kubeletSubject.AddCause(Cause{
	ID:       NodeNameLookupSlow,
	Symptom:  Kubelet,
	Layer:    NetworkLayer,
	Check:    nameLookupCheck,
	Explains: []CauseID{CSINodeInitTimeout},
	Remedies: []Remedy{{ID: "add-hosts-entry", Plan: addHostsEntry}},
	Inspect:  []string{"cat", "/etc/resolv.conf", "/etc/hosts"},
	Guide: func(Env, Finding) []Instruction {
		return []Instruction{advise(msg.New("guide.repair-dns")), advise(msg.New("guide.no-csimigration"))}
	},
})

func checkNameLookup(env Env) (Result, error) {
	const noticeable = 5 * time.Second
	kubelet := env.Node.Kubelet
	// The kubelet looks its name up only when nothing else tells it its address.
	if _, err := netip.ParseAddr(kubelet.NodeName); err == nil || kubelet.NodeIP != "" || kubelet.CloudProvider != "" {
		return notApplicable(), nil
	}
	lookup, err := facts.NameLookup.Ask(env, facts.LookupQuery{Name: kubelet.NodeName, HostsFile: kubelet.HostsFile})
	switch {
	case err != nil:
		// On a node that has registered it could only have warned.
		return Result{Status: CouldNotCheck, Advisory: acceptsThisNode(env), Problem: facts.ProblemOf(kubelet.NodeName, err)}, nil
	case lookup.Local:
		return passed(msg.New("detail.lookup-local")), nil
	case lookup.Stall < noticeable:
		return passed(raw(lookup.Stall.String())), nil
	}
	detail := msg.New("detail.lookup-stall", "for", span(lookup.Stall))
	hosts := facts.Location{Container: env.Node.Layout.Kubelet.Container, Path: hostsFile}
	finding := found(NodeNameLookupSlow, Likely,
		Evidence{Text: msg.New("evidence.no-hosts-entry", "name", kubelet.NodeName), Source: hosts.String()},
		Evidence{Text: msg.New("evidence.lookup-stall", "for", span(lookup.Stall), "patience", span(csiNodePatience))})
	if len(lookup.Silent) > 0 {
		silent := Evidence{Text: msg.New("evidence.dns-silent", "servers", strings.Join(lookup.Silent, ", ")), Source: hostResolvConf}
		finding.Evidence = slices.Insert(finding.Evidence, 1, silent)
	}
	// Slow DNS is the fault only if it is what keeps the Node from appearing.
	node, err := registration(env)
	rejected := Quote(env, rejectedLines, Within(retryHorizon), env.Node.Layout.KubeletLog) != nil
	_, looping := csiNodeLoop(env)
	switch {
	case err != nil || node.Found || rejected || !looping && lookup.Stall < csiNodePatience:
		return warned(detail, finding), nil
	case looping && lookup.Stall >= csiNodePatience:
		finding.Confidence = Confirmed
	}
	return failed(detail, finding), nil
}

func addHostsEntry(env Env, _ Finding) (plan.Plan, error) {
	name, at := env.Node.Kubelet.NodeName, facts.Location{Path: hostsFile}
	p := plan.Plan{
		Why: msg.New("why.reload-hosts", "name", name), Risk: plan.Safe,
		// A container copies the hosts file only when it starts.
		Steps:       []plan.Step{plan.Do(plan.Restart, env.Node.Layout.Kubelet)},
		Effects:     []msg.Message{msg.New("effect.kubelet-restarts")},
		UndoEffects: []msg.Message{msg.New("effect.kubelet-restarts")},
		Lasting:     msg.New("lasting.hosts"),
		Verify:      checkIDs(nameLookupCheck, kubeletRunningCheck, registeredCheck),
	}
	hosts, err := facts.FileAt.Ask(env, at)
	if err != nil || len(conf.HostsAddresses([]byte(hosts.Text), name)) > 0 {
		return p, err
	}
	address, err := nodeAddress(env)
	if err != nil {
		return p, err
	}
	edit, err := editFile(env, plan.Edit{File: at, Append: address + " " + name})
	p.Why = msg.New("why.add-hosts-entry", "name", name, "address", address)
	p.Steps = slices.Insert(p.Steps, 0, edit)
	return p, err
}
