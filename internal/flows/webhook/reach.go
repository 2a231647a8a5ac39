package webhook

import (
	"net"
	"net/netip"
	"slices"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/lists"
	"k8s-wizard/internal/msg"
)

// mostEndpointsTried bounds the dials to a Service with very many pods.
const mostEndpointsTried = 8

// reachability is what this node gets from a backend when it dials as its API server does.
type reachability struct {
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
	evidence []diagnosis.Evidence
}

func (d deadEnd) addrPort() netip.AddrPort {
	at, _ := netip.ParseAddrPort(d.Address) // a name gives the zero address, which has no route or rule
	return at
}

// dialling falls back on the node's role. WebhookEgressCheck reports why it had to.
func (b backend) dialling(env diagnosis.Env) (route facts.Dialling, exact bool) {
	route, err := facts.APIDialling.Ask(env, facts.None{})
	if err != nil {
		return facts.Dialling{Local: env.Node.Has(facts.ControlPlaneRole), ByEndpoint: true},
			env.Node.Has(facts.ControlPlaneRole)
	}
	if b.byURL() {
		route.Egress = "" // only Services go through the selector for the cluster
		return route, route.Local && b.proxied(env) == nil
	}
	return route, route.Local
}

func (b backend) reach(env diagnosis.Env) (r reachability, err error) {
	r.Dialling, r.exact = b.dialling(env)
	// From another host, a URL such as localhost would lead somewhere else altogether.
	if len(b.Endpoints) == 0 || b.External && !r.exact {
		return r, nil
	}
	endpoints := lists.First(mostEndpointsTried, b.Endpoints)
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
	dials := lists.Parallel(kinds, func(kind facts.Kind[string, facts.Connection]) []outcome {
		return lists.Parallel(addresses, func(address string) (o outcome) {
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
func (b backend) classify(env diagnosis.Env, r *reachability, endpoint facts.Endpoint, direct, taken facts.Connection) {
	dead := deadEnd{Endpoint: endpoint}
	if direct.Error != "" {
		dead.evidence = []diagnosis.Evidence{
			{Text: msg.New("evidence.endpoint-dead", "address", endpoint.Address), Quote: direct.Error},
		}
	}
	if r.tunnelled {
		text := msg.New("evidence.tunnel-fails", "egress", r.Egress, "address", endpoint.Address)
		if taken.NoTunnel {
			text = msg.New("evidence.no-tunnel", "egress", r.Egress)
		}
		dead.evidence = append(dead.evidence,
			diagnosis.Evidence{Text: text, Source: r.EgressConfig, Quote: taken.Error})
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

// turnedAwayEarly reports whether a refusal came from this node's firewall, or from a router that a local pod's
// packets should never see.
func (b backend) turnedAwayEarly(env diagnosis.Env, d deadEnd) bool {
	pod, _ := b.pod(d.Pod)
	return ruleAgainst(env, d) != nil || pod.Node != "" && env.Node.IsSelf(pod.Node) && lacksPodRoute(env, d)
}

// answersItself reports whether the wizard's requests go to this node's own API server.
func answersItself(env diagnosis.Env) bool {
	server, err := facts.APIServer.Ask(env, facts.ServerQuery{Kubeconfig: env.Node.Layout.Admin.Kubeconfig})
	host, _, _ := net.SplitHostPort(server.Address)
	return err != nil || env.Node.IsSelf(host)
}

// failing weighs what this node saw of some endpoints against what the API server itself gets.
func (b backend) failing(
	env diagnosis.Env, r reachability, dead int, detail msg.Message, findings ...diagnosis.Finding,
) diagnosis.Result {
	call, _ := b.dryRun(env) // without it, this node's word stands
	fails := call.CallFailed || call.Stalled && r.exact
	for i := range findings {
		f := &findings[i]
		if fails && f.Cause != VXLANChecksumOffload {
			f.Confidence = diagnosis.Confirmed
		}
		if f.Confidence = env.UnlessJustBooted(f.Confidence); call.CallFailed {
			f.Evidence = append(slices.Clone(f.Evidence), admissionEvidence(call))
		}
	}
	switch everyOne := dead >= min(len(b.Endpoints), mostEndpointsTried); {
	case fails, r.exact && !call.Answered:
		return b.broken(env, detail, findings...)
	case !call.Answered:
		return diagnosis.Result{
			Status: diagnosis.CouldNotCheck, Advisory: true,
			Detail: msg.New("detail.not-from-here", "service", b.Target()),
		}
	case !r.exact, everyOne && answersItself(env):
		return diagnosis.Pass(msg.New("detail.api-reaches-it"))
	}
	// Another pod took the call, or another node's API server made it.
	for i, f := range findings {
		f.Evidence = append(slices.Clone(f.Evidence), diagnosis.Evidence{Text: msg.New("evidence.some-calls-pass")})
		findings[i] = b.own(env, f)
	}
	return diagnosis.Warn(detail, findings...)
}

// proxied is the evidence that the API server's own variables send this backend's calls to an HTTP proxy.
func (b backend) proxied(env diagnosis.Env) []diagnosis.Evidence {
	user, runs := inspect.APIServerAsProxyUser(env)
	if !runs {
		return nil
	}
	user.Proxy = diagnosis.Optional(env, facts.ProxySettings, user.Query) // its own check reports a failure
	called := b.ref.Host()
	if b.External || b.all[0].Aggregated {
		called = b.Address // an aggregated API is called by its address, a webhook by its name
	}
	if user.Proxy.URL.Value == "" ||
		inspect.SentToProxy(user.Proxy.URL.Value, user.Proxy.Exempt.Value, []string{called}) == nil {
		return nil
	}
	return []diagnosis.Evidence{
		{
			Text: msg.New("evidence.proxy-captures", "name", user.Name,
				"proxy", user.Proxy.URL.Value, "entries", called), Source: user.Place(),
		},
	}
}

func judgeEgress(env diagnosis.Env, b backend) (diagnosis.Result, error) {
	if captures := b.proxied(env); captures != nil && !b.External && len(b.Endpoints) > 0 {
		// A proxy may well pass the calls on, so it takes a failed one to blame it.
		if call, _ := b.dryRun(env); call.CallFailed {
			return b.broken(env, msg.New("detail.through-proxy"), diagnosis.NewFinding(ids.WebhookUnreachable,
				diagnosis.Confirmed, append(captures, admissionEvidence(call))...)), nil
		}
	}
	if _, err := facts.APIDialling.Ask(env, facts.None{}); err != nil {
		return diagnosis.Result{Advisory: true}, err
	}
	r, err := b.reach(env)
	switch {
	case err != nil || r.Egress == "":
		return diagnosis.Skip(), err
	case len(r.untunnelled) > 0:
		finding := diagnosis.NewFinding(ids.WebhookProxyDialFailed, diagnosis.Likely, r.untunnelled[0].evidence...)
		return b.failing(env, r, len(r.untunnelled), msg.New("detail.no-answer", "name", r.Egress), finding), nil
	case !r.tunnelled && len(b.Endpoints) > 0:
		_, err := facts.TunnelDial.Ask(env, b.Endpoints[0].Address)
		return diagnosis.Result{Advisory: true}, err
	case !r.tunnelled:
		return diagnosis.Skip(), nil
	}
	return diagnosis.Pass(msg.Raw(r.Egress)), nil
}
