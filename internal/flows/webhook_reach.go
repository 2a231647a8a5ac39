package flows

import (
	"net"
	"net/netip"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// mostEndpointsTried bounds the dials to a Service with very many pods.
const mostEndpointsTried = 8

// reach is what this node gets from a backend when it dials as its API server does.
type reach struct {
	facts.Dialling
	// exact is unset where the API server has a way that the wizard cannot take, so these dials are only hints.
	exact, tunnelled bool
	open             []facts.Endpoint
	// refusing and silent take no connection. untunnelled answer this node, and not its egress selector.
	refusing, silent, untunnelled []deadEnd
	// service is the dial of the Service's own address; nil where the API server does not use that.
	service *facts.Connection
}

// deadEnd is an endpoint that takes no connection.
type deadEnd struct {
	facts.Endpoint
	evidence []Evidence
}

func (d deadEnd) addrPort() netip.AddrPort {
	at, _ := netip.ParseAddrPort(d.Address) // a name gives the zero address, which has no route or rule
	return at
}

// dialling falls back on the node's role. egressCheck reports why it had to.
func (b backend) dialling(env Env) (route facts.Dialling, exact bool) {
	route, err := facts.APIDialling.Ask(env, facts.None{})
	if err != nil {
		return facts.Dialling{Local: env.Node.Has(facts.ControlPlaneRole), ByEndpoint: true}, env.Node.Has(facts.ControlPlaneRole)
	}
	if b.byURL() {
		route.Egress = "" // only Services go through the selector for the cluster
		return route, route.Local && b.proxied(env) == nil
	}
	return route, route.Local
}

func (b backend) reach(env Env) (r reach, err error) {
	r.Dialling, r.exact = b.dialling(env)
	// From another host, a URL such as localhost would lead somewhere else altogether.
	if len(b.Endpoints) == 0 || b.External && !r.exact {
		return r, nil
	}
	endpoints := atMost(mostEndpointsTried, b.Endpoints)
	var addresses []string
	for _, endpoint := range endpoints {
		addresses = append(addresses, endpoint.Address)
	}
	byService := r.Local && !r.ByEndpoint && !b.External && b.Address != ""
	if byService {
		addresses = append(addresses, b.Address)
	}
	kinds := []facts.Kind[string, facts.Connection]{facts.Dial}
	if r.Egress != "" {
		kinds = append(kinds, facts.TunnelDial)
	}
	type outcome struct {
		facts.Connection
		err error
	}
	dials := together(kinds, func(kind facts.Kind[string, facts.Connection]) []outcome {
		return together(addresses, func(address string) (o outcome) {
			o.Connection, o.err = kind.Ask(env, address)
			return o
		})
	})
	direct, taken := dials[0], dials[len(dials)-1]
	if r.tunnelled = r.Egress != "" && taken[0].err == nil; !r.tunnelled {
		taken, r.exact = direct, r.exact && r.Egress == ""
	}
	if byService && taken[len(endpoints)].err == nil {
		r.service = &taken[len(endpoints)].Connection
	}
	for i, endpoint := range endpoints {
		if direct[i].err != nil {
			return r, direct[i].err
		}
		b.classify(env, &r, endpoint, direct[i].Connection, taken[i].Connection)
	}
	return r, nil
}

// classify goes by the way that the API server takes to an endpoint, and explains a failure by the direct one.
func (b backend) classify(env Env, r *reach, endpoint facts.Endpoint, direct, taken facts.Connection) {
	dead := deadEnd{Endpoint: endpoint}
	if direct.Error != "" {
		dead.evidence = []Evidence{{Text: msg.New("evidence.endpoint-dead", "address", endpoint.Address), Quote: direct.Error}}
	}
	if r.tunnelled {
		text := msg.New("evidence.tunnel-fails", "egress", r.Egress, "address", endpoint.Address)
		if taken.NoTunnel {
			text = msg.New("evidence.no-tunnel", "egress", r.Egress)
		}
		dead.evidence = append(dead.evidence, Evidence{Text: text, Source: r.EgressConfig, Quote: taken.Error})
	}
	switch {
	case taken.Error == "":
		r.open = append(r.open, endpoint)
	case direct.Error == "" || taken.NoTunnel:
		r.untunnelled = append(r.untunnelled, dead)
	case direct.Refused && !b.turnedAwayEarly(env, dead):
		r.refusing = append(r.refusing, dead)
	default:
		r.silent = append(r.silent, dead)
	}
}

// turnedAwayEarly reports whether a refusal came from this node's firewall, or from a router that a local pod's packets should never see.
func (b backend) turnedAwayEarly(env Env, d deadEnd) bool {
	pod, _ := b.pod(d.Pod)
	return ruleAgainst(env, d) != nil || pod.Node != "" && env.Node.IsSelf(pod.Node) && lacksPodRoute(env, d)
}

// answersItself reports whether the wizard's requests go to this node's own API server.
func answersItself(env Env) bool {
	server, err := facts.APIServer.Ask(env, facts.ServerQuery{Kubeconfig: env.Node.Layout.Admin.Kubeconfig})
	host, _, _ := net.SplitHostPort(server.Address)
	return err != nil || env.Node.IsSelf(host)
}

// failing weighs what this node saw of some endpoints against what the API server itself gets.
func (b backend) failing(env Env, r reach, dead int, detail msg.Message, findings ...Finding) Result {
	call, _ := b.dryRun(env) // without it, this node's word stands
	fails := call.CallFailed || call.Stalled && r.exact
	for i := range findings {
		f := &findings[i]
		if fails && f.Cause != VXLANChecksumOffload {
			f.Confidence = Confirmed
		}
		if f.Confidence = env.unlessSettling(f.Confidence); call.CallFailed {
			f.Evidence = append(slices.Clone(f.Evidence), admissionEvidence(call))
		}
	}
	switch everyOne := dead >= min(len(b.Endpoints), mostEndpointsTried); {
	case fails, r.exact && !call.Answered:
		return b.broken(env, detail, findings...)
	case !call.Answered:
		return Result{Status: CouldNotCheck, Advisory: true, Detail: msg.New("detail.not-from-here", "service", b.target())}
	case !r.exact, everyOne && answersItself(env):
		return passed(msg.New("detail.api-reaches-it"))
	}
	// Another pod took the call, or another node's API server made it.
	for i, f := range findings {
		f.Evidence = append(slices.Clone(f.Evidence), Evidence{Text: msg.New("evidence.some-calls-pass")})
		findings[i] = b.own(env, f)
	}
	return warned(detail, findings...)
}

// proxied is the evidence that the API server's own variables send this backend's calls to an HTTP proxy.
func (b backend) proxied(env Env) []Evidence {
	user, runs := apiServerAsProxyUser(env)
	if !runs {
		return nil
	}
	user.proxy, _ = facts.ProxySettings.Ask(env, user.query) // its own check reports a failure
	called := b.ref.Host()
	if b.External || b.all[0].Aggregated {
		called = b.Address // an aggregated API is called by its address, a webhook by its name
	}
	if user.proxy.URL.Value == "" || sentToProxy(user.proxy.URL.Value, user.proxy.Exempt.Value, []string{called}) == nil {
		return nil
	}
	return []Evidence{{Text: msg.New("evidence.proxy-captures", "name", user.name, "proxy", user.proxy.URL.Value, "entries", called), Source: user.place()}}
}

func judgeEgress(env Env, b backend) (Result, error) {
	if captures := b.proxied(env); captures != nil && !b.External && len(b.Endpoints) > 0 {
		// A proxy may well pass the calls on, so it takes a failed one to blame it.
		if call, _ := b.dryRun(env); call.CallFailed {
			return b.broken(env, msg.New("detail.through-proxy"), found(WebhookUnreachable, Confirmed, append(captures, admissionEvidence(call))...)), nil
		}
	}
	if _, err := facts.APIDialling.Ask(env, facts.None{}); err != nil {
		return Result{Advisory: true}, err
	}
	r, err := b.reach(env)
	switch {
	case err != nil || r.Egress == "":
		return notApplicable(), err
	case len(r.untunnelled) > 0:
		finding := found(WebhookProxyDialFailed, Likely, r.untunnelled[0].evidence...)
		return b.failing(env, r, len(r.untunnelled), msg.New("detail.no-answer", "name", r.Egress), finding), nil
	case !r.tunnelled && len(b.Endpoints) > 0:
		_, err := facts.TunnelDial.Ask(env, b.Endpoints[0].Address)
		return Result{Advisory: true}, err
	case !r.tunnelled:
		return notApplicable(), nil
	}
	return passed(raw(r.Egress)), nil
}
