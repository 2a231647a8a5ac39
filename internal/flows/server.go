package flows

import (
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

var (
	serverCheck = &Check{ID: "server-answers", run: checkServer}
	joinCheck   = &Check{ID: "join-command", run: checkJoinCommand, anywhere: true}
)

var serverUnreachable = &Cause{
	ID: ServerUnreachable, Symptom: Join, Check: serverCheck,
	Explains:   []CauseID{CNINotReady},
	Remedies:   []Remedy{{ID: "correct-port", plan: correctPort}},
	signatures: serverUnreachableLines,
	guide:      guideToServer,
}

var dnsFailure = &Cause{
	ID: DNSFailure, Symptom: Join, Check: serverCheck,
	Explains:   []CauseID{ServerUnreachable, RancherAgentDisconnected},
	Remedies:   []Remedy{{ID: "add-server-to-hosts", plan: addServerToHosts}},
	signatures: dnsFailureLines,
	inspect:    []string{"cat", "/etc/resolv.conf"},
	guide: func(env Env, f Finding) []Instruction {
		a, seen := approachShowing(env, f)
		if !seen {
			return nil
		}
		return []Instruction{advise(msg.New("guide.hop.name", "address", a.host()), "getent", "hosts", a.host())}
	},
}

var certSANMissing = &Cause{
	ID: CertSANMissing, Symptom: Join, Check: serverCheck,
	Explains:   []CauseID{EtcdQuorumLost, ServerUnreachable, RancherAgentDisconnected},
	signatures: certSANMissingLines,
	guide:      guideToSAN,
}

var caMismatch = &Cause{
	ID: CAMismatch, Symptom: Join, Check: serverCheck,
	signatures: caMismatchLines,
	guide:      guideToCA,
}

// hopCause is empty for a certificate's dates, which are weighed against the clock by their own check.
func hopCause(hop facts.Hop) CauseID {
	switch hop {
	case "", facts.HopDates:
		return ""
	case facts.HopName:
		return DNSFailure
	case facts.HopCA:
		return CAMismatch
	case facts.HopSAN:
		return CertSANMissing
	default:
		return ServerUnreachable
	}
}

func approachShowing(env Env, f Finding) (approach, bool) {
	for _, a := range approaches(env) {
		if !f.Reported && hopCause(a.Server.FailedAt) == f.Cause {
			return a, true
		}
	}
	return approach{}, false
}

func hopEvidence(server facts.Server) Evidence {
	if server.FailedAt == "" {
		return Evidence{Text: msg.New("evidence.server-answers", "address", server.Address)}
	}
	return Evidence{Text: msg.New("evidence.hop."+string(server.FailedAt), "address", server.Address), Quote: server.Error}
}

func checkServer(env Env) (Result, error) {
	a, err := ownApproach(env)
	if err != nil || a.Server.FailedAt == "" {
		return passed(raw(a.Server.Address)), err
	}
	if !a.joins() && onlyThroughProxy(env, a) {
		return couldNotCheck(msg.New("detail.behind-proxy", "address", a.Server.Address)), nil
	}
	result := failedApproach(env, a)
	if pasted, _, _ := pastedApproach(env); hopCause(pasted.Server.FailedAt) == hopCause(a.Server.FailedAt) {
		result.findings = nil // the join command's check names the same cause
	}
	return result, nil
}

func checkJoinCommand(env Env) (Result, error) {
	switch a, given, err := pastedApproach(env); {
	case !given || err != nil:
		return notApplicable(), err
	case a.Server.FailedAt != "":
		return failedApproach(env, a), nil
	case a.Server.Verified:
		return passed(msg.New("detail.join-verified", "address", a.Server.Address)), nil
	default:
		return passed(msg.New("detail.join-unpinned", "address", a.Server.Address)), nil
	}
}

func failedApproach(env Env, a approach) Result {
	hop, first := a.Server.FailedAt, hopEvidence(a.Server)
	first.Source = a.source
	result := failed(first.Text)
	if hopCause(hop) == "" {
		result.Evidence = []Evidence{first}
		return result
	}
	f := found(hopCause(hop), a.confidence, first)
	f.blocksJoin = a.joins()
	switch f.Cause {
	case CAMismatch:
		f.Confidence = Confirmed // no boot passes through this
		f.Evidence = append(f.Evidence, caEvidence(a)...)
	case CertSANMissing:
		f.Confidence = Confirmed
		f.Evidence[0].Quote = ""
		f.Evidence = append(f.Evidence, Evidence{Text: msg.New("evidence.cert-names"), Quote: strings.Join(a.Server.Served.Names, ", ")})
	case ServerUnreachable:
		f.independent = !env.Node.IsSelf(a.host()) && !env.Node.Has(facts.ControlPlaneRole) && hop != facts.HopRoute
		f.Evidence = append(f.Evidence, otherWays(env, a)...)
	default:
	}
	result.findings = []Finding{f}
	return result
}

func caEvidence(a approach) []Evidence {
	if len(a.Pinned) > 0 && a.Offered != "" && !slices.Contains(a.Pinned, a.Offered) {
		return []Evidence{
			{Text: msg.New("evidence.ca-pinned"), Quote: strings.Join(a.Pinned, ", ")},
			{Text: msg.New("evidence.ca-offered"), Quote: a.Offered},
		}
	}
	if served := a.Server.Served; served != nil {
		return []Evidence{{Text: msg.New("evidence.cert-issuer", "subject", served.Subject, "issuer", served.Issuer)}}
	}
	return nil
}

// otherWays looks at the right port, or behind the local proxy, which tells its fault from the control plane's.
func otherWays(env Env, a approach) []Evidence {
	if a.joins() {
		if url, answers := rightPort(env, a); answers {
			return []Evidence{{Text: msg.New("evidence.right-port", "url", url, "program", string(a.query.Installer))}}
		}
		return nil
	}
	var evidence []Evidence
	proxy, _, _ := apiProxy(env)
	for _, behind := range together(upstreams(proxy), func(address string) facts.Server {
		behind, _ := apiServer(env, address)
		return behind
	}) {
		if behind.Address != "" {
			evidence = append(evidence, hopEvidence(behind))
		}
	}
	return evidence
}
