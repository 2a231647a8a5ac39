package flows

import (
	"regexp"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const serverCheck CheckID = "server-answers"

var _ = controlplaneSubject.AddCheck(Check{
	ID:        serverCheck,
	Run:       checkServer,
	DependsOn: []CheckID{apiServerCheck, upstreamCheck, hostNetworkCheck, firewallCheck, httpProxyCheck, certificatesCheck, binariesCheck, componentsCheck, portsCheck, cleanCheck},
})

const joinCheck CheckID = "join-command"

var _ = controlplaneSubject.AddCheck(Check{
	ID:                joinCheck,
	Run:               checkJoinCommand,
	DependsOn:         []CheckID{certificatesCheck, hostNetworkCheck},
	WithoutKubernetes: true,
	WithoutKubelet:    true,
})

const ServerUnreachable CauseID = "server-unreachable"

var _ = controlplaneSubject.AddCause(Cause{
	ID:          ServerUnreachable,
	Symptom:     Join,
	Layer:       ControlPlaneLayer,
	Check:       serverCheck,
	AlsoFoundBy: []CheckID{joinCheck},
	Explains:    []CauseID{CNINotReady},
	Remedies:    []Remedy{{ID: "correct-port", Plan: correctPort}},
	Signatures:  serverUnreachableLines,
	Guide:       guideToServer,
})

// apiCall keeps a signature to failed calls to the API server that no proxy or name lookup explains.
func apiCall(s signature) signature {
	return s.with(aboutServer...).unless(notTheServer...).unless("proxyconnect", "lookup ", ":2379").alsoAtStart().until(apiAnswered, apiServing)
}

var serverUnreachableLines = lines{
	apiCall(suggests("api-dial-failed", slices.Concat(lostDials, refusedDials)...)).unless(loopbackDials...),
	apiCall(suggests("api-answers-late", lateAnswers...)).unless(lostDials...).doubtfulAfter(nodeRegistered, apiAnswered),
	// A server that works drops a connection now and then. nginx says "while proxying" of one that was made.
	apiCall(suggests("api-connection-reset", connectionReset)).unless("while proxying").unless(loopbackDials...).doubtfulAfter(nodeRegistered, apiAnswered),
	// Whatever starts beside the API server, or beside the proxy to it, is turned away a few times first.
	suggests("local-api-refused", slices.Concat(timeouts, refusals)...).with(loopbackDials...).with(aboutServer...).unless(notTheServer...).unless("proxyconnect", ":2379", "Waiting for").
		repeated(3).alsoAtStart().until(apiAnswered, apiServing),
	// A local balancer accepts the connection and closes it when nothing behind it answers.
	suggests("api-hung-up", `": EOF`, "unexpected EOF", "server: EOF").with(":6443/", ":8443/api", "Unable to connect to the server").unless(notTheServer...).unless("watch=true").
		alsoAtStart().until(apiAnswered, apiServing),
	suggests("kubectl-refused", "was refused - did you specify the right host or port").unless(":8080"),
	// No token has been sent yet, so a 401 comes from a plain API server on the wrong port.
	suggests("supervisor-no-cacerts", "failed to get CA certs").unless("x509", "lookup ", "proxyconnect").alsoAtStart().until(agentConfigured),
	suggests("server-url-not-https", "only https:// URLs are supported").until(agentConfigured),
	suggests("rancher-no-ping", "/ping is not accessible").unless("Could not resolve host", "Resolving timed out").until(rancherAnswered),
	suggests("rancher-no-answer", "000 received while").with("Rancher", "CA certificate").until(rancherAnswered, rancherTookToken),
	suggests("rke-api-port-closed", "Can't access KubeAPI port").until(rkeDone),
	hints("discovery-timed-out", "abort connecting to API servers after timeout", "couldn't validate the identity of the API Server", "failed to request the cluster-info ConfigMap",
		"Failed to request cluster info", "Failed to request cluster-info"),
}.until(nodeRegistered, kubeadmDone, agentStarted, rkeStateSaved)

const DNSFailure CauseID = "dns-failure"

var _ = controlplaneSubject.AddCause(Cause{
	ID:          DNSFailure,
	Symptom:     Join,
	Layer:       AccessLayer,
	Check:       serverCheck,
	AlsoFoundBy: []CheckID{joinCheck},
	Explains:    []CauseID{ServerUnreachable, RancherAgentDisconnected},
	Remedies:    []Remedy{{ID: "add-server-to-hosts", Plan: addServerToHosts}},
	Signatures:  dnsFailureLines,
	Inspect:     []string{"cat", "/etc/resolv.conf"},
	Guide: func(env Env, f Finding) []Instruction {
		a, seen := approachShowing(env, f)
		if !seen {
			return nil
		}
		return []Instruction{advise(msg.New("guide.hop.name", "address", a.host()), "getent", "hosts", a.host())}
	},
})

var dnsFailureLines = lines{
	suggests("server-name-unresolved", "dial tcp: lookup ").with(slices.Concat(aboutAnyServer, []string{":2379", ":2380"})...).unless(notTheServer...).unless("proxyconnect").
		alsoAtStart().until(apiAnswered),
	proves("curl-name-unresolved", "Could not resolve host", "Resolving timed out").with(aboutRancher...).until(rancherAnswered),
	hints("curl-unresolved", "curl: (6) Could not resolve host"),
	hints("any-name-unresolved", "dial tcp: lookup ").with("no such host", "server misbehaving", "Temporary failure in name resolution", "Try again", "read udp").
		unless(".svc").alsoAtStart().until(apiAnswered),
}.until(nodeRegistered, kubeadmDone, agentStarted)

const CertSANMissing CauseID = "cert-san-missing"

var _ = controlplaneSubject.AddCause(Cause{
	ID:          CertSANMissing,
	Symptom:     Join,
	Layer:       AccessLayer,
	Check:       serverCheck,
	AlsoFoundBy: []CheckID{joinCheck},
	Explains:    []CauseID{EtcdQuorumLost, ServerUnreachable, RancherAgentDisconnected},
	Signatures:  certSANMissingLines,
	Guide:       guideToSAN,
})

var (
	lacksName = []string{"x509: certificate is valid for", "doesn't contain any IP SANs", "certificate is not valid for any names", "certificate relies on legacy Common Name field"}
	// The API server's certificate gives itself away by the names that it does cover.
	aboutNodeCert = slices.Concat(aboutAnyServer, []string{":2379", ":2380", ":10250", "kubernetes.default", "10.96.0.1,", "10.43.0.1,", "Kubernetes cluster", "rejected connection"})
)

var certSANMissingLines = lines{
	proves("cert-lacks-name", lacksName...).with(aboutNodeCert...).unless(notTheCluster...),
	suggests("unnamed-cert-lacks-name", lacksName...).unless(notTheCluster...).unless("https://"),
	hints("any-cert-lacks-name", lacksName...).unless(notTheCluster...),
	proves("agent-cert-lacks-name", "does not contain correct DNS and/or IP address entries"),
	suggests("curl-cert-lacks-name", "no alternative certificate subject name matches"),
	suggests("etcd-peer-not-in-cert", "does not match any of DNSNames").with("tls:", "rejected connection"),
	proves("kubeadm-cert-lacks-name", "certificate apiserver is invalid"),
}.until(joined...)

const CAMismatch CauseID = "ca-mismatch"

var _ = controlplaneSubject.AddCause(Cause{
	ID:          CAMismatch,
	Symptom:     Join,
	Layer:       AccessLayer,
	Check:       serverCheck,
	AlsoFoundBy: []CheckID{joinCheck},
	Signatures:  caMismatchLines,
	Guide:       guideToCA,
})

var apiHost = regexp.MustCompile(`https://\[?` + hostPattern + `\]?:6443`)

var caMismatchLines = lines{
	suggests("api-unknown-authority", unknownAuthority).with(aboutServer...).unless(notTheCluster...).unless(aboutPods...).capturing(apiHost).fromAfar(),
	suggests("peer-unknown-authority", unknownAuthority).with("rejected connection", "authentication handshake failed", ":2379", ":2380", "candidate authority certificate").
		unless(notTheCluster...).unless(aboutServer...).unless("Unable to authenticate the request"),
	// The system agent first tries the CA that it was given, and then the host's own.
	suggests("rancher-unknown-authority", unknownAuthority).with(slices.Concat(aboutRancher, []string{"Kubernetes cluster", "Failed to connect to proxy"})...).
		unless(aboutServer...).unless("removing CA data"),
	hints("client-unknown-authority", unknownAuthority).with("Unable to authenticate the request"),
	proves("ca-checksum-differs", "does not match given --ca-checksum", "token CA hash does not match", "token does not match the server"),
	proves("ca-not-pinned", "are pinned", "not pinned").with("public key"),
	suggests("agent-chain-incomplete", "Certificate chain is not complete", "there is no CA certificate configured at", "does not look like an x509 certificate",
		"Issuer of last certificate found in chain",
		"does not match with previous certificate Issuer"),
}.until(joined...)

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
		result.Findings = nil // the join command's check names the same cause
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
	if first.Source = a.source; a.Strict {
		first.Text = msg.New("evidence.strict-refuses", "address", a.Server.Address)
	}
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
	result.Findings = []Finding{f}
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
