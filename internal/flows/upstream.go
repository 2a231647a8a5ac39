package flows

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const upstreamCheck CheckID = "proxy-upstreams"

var _ = controlplaneSubject.AddCheck(Check{
	ID:        upstreamCheck,
	Run:       checkUpstreams,
	DependsOn: []CheckID{binariesCheck, hostNetworkCheck, firewallCheck},
	Reads:     []CheckID{binariesCheck},
	Schedule:  OnFailure,
})

const ProxyUpstreamWrong CauseID = "proxy-upstream-wrong"

var _ = controlplaneSubject.AddCause(Cause{
	ID:         ProxyUpstreamWrong,
	Symptom:    Join,
	Layer:      ControlPlaneLayer,
	Check:      upstreamCheck,
	Explains:   []CauseID{ServerUnreachable},
	Remedies:   []Remedy{{ID: "rewrite-upstreams", Plan: rewriteUpstreams}, {ID: "forget-upstreams", Plan: forgetUpstreams}},
	Signatures: proxyUpstreamWrongLines,
	Guide: func(env Env, _ Finding) []Instruction {
		if proxy, exists, _ := apiProxy(env); exists {
			return []Instruction{
				advise(msg.New("guide.upstreams-visit", "hosts", strings.Join(proxy.ControlPlaneHosts, ", ")), "wizard"),
				advise(msg.New("guide.upstreams-rke1")),
			}
		}
		return nil
	},
})

var proxyUpstreamWrongLines = lines{
	suggests("nginx-no-upstream", "no live upstreams while connecting to upstream", "while connecting to upstream").with("kube_apiserver", "server: 0.0.0.0:6443", "server: 127.0.0.1:6443").
		alsoAtStart().until(nodeRegistered, apiAnswered),
	suggests("nginx-empty-upstream", "no servers are inside upstream", `no host in upstream ":6443"`),
	hints("balancer-all-failed", "all servers failed").with("load balancer", "tcpproxy", "error dialing").alsoAtStart().until(nodeRegistered, agentStarted),
}

// forwarding is a local balancer's upstreams, set against the servers that it was told of.
type forwarding struct {
	source string
	// dead is nil while any upstream accepts a connection.
	dead []Evidence
	// overlooked are the configured servers that answer, though the balancer does not list them.
	overlooked []string
}

func forwardingOf(env Env, source string, listed, configured []string) (forwarding, error) {
	type attempt struct {
		facts.Connection
		err error
	}
	addresses := slices.Clone(listed)
	for _, address := range configured {
		if !slices.Contains(listed, address) {
			addresses = append(addresses, address)
		}
	}
	f := forwarding{source: source}
	for i, a := range together(addresses, func(address string) attempt {
		connection, err := facts.Dial.Ask(env, address)
		return attempt{connection, err}
	}) {
		switch isListed := i < len(listed); {
		case a.err != nil, isListed && a.Error == "":
			return forwarding{}, a.err
		case isListed:
			f.dead = append(f.dead, Evidence{Text: msg.New("evidence.upstream-dead", "address", addresses[i]), Source: source, Quote: a.Error})
		case a.Error == "":
			f.overlooked = append(f.overlooked, addresses[i])
		}
	}
	return f, nil
}

var nginxUpstream = regexp.MustCompile(`(?m)^[^#\n]*?\bserver\s+([^\s;{]+:\d+)`)

func nginxForwarding(env Env, proxy facts.Container) (forwarding, error) {
	at := facts.Location{Container: proxy.Name, Path: nginxConfig}
	config, err := facts.FileAt.Ask(env, at)
	if err != nil {
		return forwarding{}, err
	}
	var listed []string
	for _, match := range nginxUpstream.FindAllStringSubmatch(strings.ReplaceAll(config.Text, ";", ";\n"), -1) {
		listed = append(listed, match[1])
	}
	f, err := forwardingOf(env, at.String(), listed, upstreams(proxy))
	if len(listed) == 0 && !env.Fails(binariesCheck) {
		f.dead = []Evidence{{Text: msg.New("evidence.upstream-none"), Source: at.String()}}
	}
	return f, err
}

func agentBalancers(env Env) ([]facts.Balancer, error) {
	if !isSupervised(env.Node) || env.Node.Has(facts.ControlPlaneRole) {
		return nil, nil
	}
	return facts.Balancers.Ask(env, path.Dir(env.Node.Layout.Kubeconfig))
}

// brokenForwardings does not apply to a node that has no running balancer.
func brokenForwardings(env Env) (broken []forwarding, applies bool, err error) {
	proxy, exists, err := apiProxy(env)
	if exists && (proxy.Process.Running || proxy.Process.State == "restarting") {
		f, err := nginxForwarding(env, proxy)
		if f.dead == nil {
			return nil, true, err
		}
		return []forwarding{f}, true, err
	} else if err != nil {
		return nil, false, err
	}
	balancers, err := agentBalancers(env)
	if len(balancers) == 0 {
		return nil, false, err
	}
	if agent, err := facts.ServiceState.Ask(env, env.Node.Layout.Kubelet); !agent.Running {
		return nil, false, err
	}
	for _, b := range balancers {
		f, err := forwardingOf(env, b.Path, b.Remembered, []string{b.Configured})
		if err != nil {
			return nil, true, err
		}
		// An agent whose configured server is silent too has nothing stale: that server is unreachable.
		if f.dead != nil && f.overlooked != nil && fallbackFailure(env, b) == nil {
			broken = append(broken, f)
		}
	}
	return broken, true, nil
}

// fallbackFailure shows why the configured server is of no use. An agent's balancer falls back
// on it by itself, so forgetting the other servers can help only where that one works.
func fallbackFailure(env Env, b facts.Balancer) []Evidence {
	if server, _ := apiServer(env, b.Configured); server.FailedAt != "" {
		return []Evidence{hopEvidence(server)}
	}
	return nil
}

func checkUpstreams(env Env) (Result, error) {
	server, err := apiServer(env, "")
	if err != nil {
		return notApplicable(), nil //nolint:nilerr // the server's own check says why
	}
	if server.FailedAt == "" {
		return passed(raw(server.Address)), nil
	}
	broken, applies, err := brokenForwardings(env)
	if err != nil || !applies {
		return notApplicable(), err
	}
	if broken == nil {
		return checkAnyServerAnswers(env)
	}
	finding := found(ProxyUpstreamWrong, Likely)
	for _, f := range broken {
		finding.Evidence = append(finding.Evidence, f.dead...)
		if f.overlooked != nil {
			finding.Evidence = append(finding.Evidence, Evidence{Text: msg.New("evidence.upstream-overlooked", "addresses", strings.Join(f.overlooked, ", "))})
			// An agent's balancer may yet fall back on its configured server; nginx cannot.
			if env.Node.Layout.APIProxy != "" {
				finding.Confidence = Confirmed
			}
		}
	}
	finding.Confidence = env.unlessSettling(finding.Confidence)
	return failed(finding.Evidence[0].Text, finding), nil
}

// checkAnyServerAnswers names no cause: the balancer is right, and its servers are unreachable.
func checkAnyServerAnswers(env Env) (Result, error) {
	balancers, err := agentBalancers(env)
	for _, b := range balancers {
		listed := b.Remembered
		if len(listed) == 0 {
			listed = []string{b.Configured}
		}
		f, err := forwardingOf(env, b.Path, listed, nil)
		if err != nil {
			return Result{}, err
		} else if f.dead != nil {
			return failedWithoutCause(f.dead[0].Text, append(f.dead, fallbackFailure(env, b)...)...), nil
		}
	}
	return passed(msg.Message{}), err
}

func rewriteUpstreams(env Env, finding Finding) (plan.Plan, error) {
	broken, _, err := brokenForwardings(env)
	if err != nil {
		return plan.Plan{}, err
	}
	if env.Node.Layout.APIProxy == "" || broken == nil || broken[0].overlooked == nil {
		return plan.Plan{}, errDoesNotApply
	}
	p, err := writeProxyConfig(env, finding)
	p.Why = msg.New("why.rewrite-upstreams", "addresses", strings.Join(broken[0].overlooked, ", "))
	p.Lasting, p.Verify = msg.Message{}, checkIDs(upstreamCheck, serverCheck)
	return p, err
}

func forgetUpstreams(env Env, _ Finding) (plan.Plan, error) {
	broken, _, err := brokenForwardings(env)
	if err != nil {
		return plan.Plan{}, err
	}
	if env.Node.Layout.APIProxy != "" || broken == nil {
		return plan.Plan{}, errDoesNotApply
	}
	var steps []plan.Step
	for _, f := range broken {
		steps = append(steps, plan.Step{Action: &plan.MoveAside{Path: f.source, Regenerated: true}})
	}
	restarts := []msg.Message{msg.New("effect.service-restarts", "name", env.Node.Layout.Kubelet.Unit)}
	return plan.Plan{
		Why: msg.New("why.forget-upstreams", "address", broken[0].overlooked[0]), Risk: plan.Safe, UndoRisk: plan.Disruptive,
		Steps:   append(steps, plan.Do(plan.Restart, env.Node.Layout.Kubelet)),
		Effects: restarts, UndoEffects: restarts,
		Verify: checkIDs(upstreamCheck, serverCheck),
	}, nil
}
