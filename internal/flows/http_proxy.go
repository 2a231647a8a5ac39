package flows

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const httpProxyCheck CheckID = "proxy-bypassed"

var _ = networkSubject.AddCheck(Check{
	ID:    httpProxyCheck,
	Run:   checkHTTPProxy,
	Reads: []CheckID{heartbeatCheck, kubeletRunningCheck, proxiedCallsCheck},
})

const HTTPProxyIntercepts CauseID = "http-proxy-intercepts"

var _ = networkSubject.AddCause(Cause{
	ID:         HTTPProxyIntercepts,
	Symptom:    Join,
	Layer:      NetworkLayer,
	Check:      httpProxyCheck,
	Explains:   []CauseID{DNSFailure, ServerUnreachable, WebhookUnreachable, APIServiceUnavailable, RancherAgentDisconnected},
	Remedies:   []Remedy{{ID: "extend-no-proxy", Plan: extendNoProxy}},
	Signatures: httpProxyInterceptsLines,
	Guide: func(env Env, _ Finding) []Instruction {
		captures, _, _ := proxyCaptures(env)
		var steps []Instruction
		for _, c := range captures {
			entries := strings.Join(c.missing, ",")
			if c.query.Service.Container != "" {
				steps = append(steps, advise(msg.New("guide.no-proxy-rke1", "name", c.name, "entries", entries)))
			} else {
				steps = append(steps, advise(msg.New("guide.no-proxy", "name", c.name, "entries", entries, "place", c.place())))
			}
		}
		return steps
	},
})

// Go reports a proxy's refusal to CONNECT as the bare status text, straight after the URL.
var proxyRefusals = []string{
	": Forbidden", ": Service Unavailable", ": Gateway Timeout", ": Gateway Time-out", ": Bad Gateway", ": Proxy Authentication Required",
	": Method Not Allowed", ": URLBlocked", ": cannotconnect", ": notresolvable", ": Tunnel or SSL Forbidden",
}

var httpProxyInterceptsLines = lines{
	proves("proxy-dial-failed", "proxyconnect tcp", "socks connect tcp").with(slices.Concat(aboutAnyServer, aboutWebhook, []string{":10250", ":2379"})...).unless(aboutRegistry...),
	suggests("proxy-refused", proxyRefusals...).with(slices.Concat(aboutServer, aboutWebhook, []string{":10250"})...).unless(aboutRegistry...).
		matching(`(?:(?:Get|Post|Put|Patch) "?https://\S+|connect to the server): (?:Forbidden|Service Unavailable|Gateway Time-?out|Bad Gateway|Proxy Auth|Method Not Allowed|URLBlocked|cannotconnect|notresolvable|Tunnel or SSL)`),
	hints("preflight-proxy", "[WARNING HTTPProxy", "If that is not intended, adjust your proxy settings"),
}.until(joined...)

// proxyCapture is a component whose own variables send cluster traffic to a proxy.
type proxyCapture struct {
	name  string
	query facts.ProxyQuery
	proxy facts.Proxy
	// missing are the NO_PROXY entries that it lacks.
	missing []string
}

func (c proxyCapture) place() string {
	if c.query.Service.Container != "" {
		return "docker inspect " + c.name
	}
	return cmp.Or(c.proxy.Exempt.Place(), c.proxy.URL.Place(), "systemctl show-environment")
}

// sentToProxy lists those of the entries whose hosts go to the proxy. An entry is a host, a range or a domain.
func sentToProxy(proxyURL, exempt string, entries []string) []string {
	proxyFor := (&httpproxy.Config{HTTPSProxy: proxyURL, NoProxy: exempt}).ProxyFunc()
	var missing []string
	for _, entry := range entries {
		host, port, err := net.SplitHostPort(entry)
		if err != nil {
			host, port = entry, "443"
		}
		name := host
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			host = prefix.Addr().Next().Next().String() // the first is often exempt by itself
		} else if strings.HasPrefix(entry, ".") {
			host = "service.namespace" + entry
		}
		if via, _ := proxyFor(&url.URL{Scheme: "https", Host: net.JoinHostPort(host, port)}); via != nil && host != "" && !slices.Contains(missing, name) {
			missing = append(missing, name)
		}
	}
	return missing
}

// kubeletDestinations are the servers that the kubelet's service calls.
func kubeletDestinations(env Env) []string {
	server, _ := apiServer(env, "") // its own check reports a failure
	destinations := []string{server.Address}
	// An agent reaches its servers through a balancer that dials them itself; a joining server does not.
	if setting, _ := facts.SupervisorKey.Ask(env, "server"); env.Node.Layout.Admin.Kubeconfig != "" {
		if joined, err := url.Parse(setting.Value); err == nil {
			destinations = append(destinations, joined.Host)
		}
	}
	return destinations
}

// apiServerDestinations are webhooks, aggregated APIs and kubelets, of which this node's stands for all.
func apiServerDestinations(env Env) []string {
	destinations := []string{".svc"}
	ranges, _ := facts.ClusterRanges.Ask(env, facts.None{}) // it only lengthens the list
	for _, r := range ranges.Services {
		destinations = append(destinations, r.Value)
	}
	if ip, err := netip.ParseAddr(env.Node.Kubelet.NodeIP); err == nil {
		return append(destinations, ip.String())
	}
	if i := slices.IndexFunc(env.Node.Addresses, func(a facts.Address) bool { return a.DefaultRoute }); i >= 0 {
		destinations = append(destinations, env.Node.Addresses[i].IP)
	}
	return destinations
}

// apiServerAsProxyUser leaves out RKE2 and k3s, which exempt the cluster's ranges and names for their API servers.
func apiServerAsProxyUser(env Env) (proxyCapture, bool) {
	if env.Node.Distribution == facts.RKE1 && env.Node.Has(facts.ControlPlaneRole) {
		return proxyCapture{name: apiServerName, query: facts.ProxyQuery{Service: apiServerService(env)}}, true
	}
	manifest, _ := apiServerManifest(env)
	return proxyCapture{name: apiServerName, query: facts.ProxyQuery{Manifest: manifest.Path}}, manifest.Path != "" && !env.Node.Layout.KubeletIsChild
}

func proxyCaptures(env Env) (captures []proxyCapture, proxied bool, err error) {
	kubelet := env.Node.Layout.Kubelet
	users := []proxyCapture{{name: kubelet.Name(), query: facts.ProxyQuery{Service: kubelet}}}
	if server, runs := apiServerAsProxyUser(env); runs {
		users = append(users, server)
	}
	for _, c := range users {
		if c.proxy, err = facts.ProxySettings.Ask(env, c.query); err != nil {
			return nil, false, err
		}
		if c.proxy.URL.Value == "" {
			continue
		}
		destinations := kubeletDestinations
		if proxied = true; c.name == apiServerName {
			destinations = apiServerDestinations
		}
		if c.missing = sentToProxy(c.proxy.URL.Value, c.proxy.Exempt.Value, destinations(env)); c.missing != nil {
			captures = append(captures, c)
		}
	}
	return captures, proxied, nil
}

// onlyThroughProxy reports whether the kubelet may have a way to its server that the wizard, which dials directly, has not.
func onlyThroughProxy(env Env, a approach) bool {
	if !a.neverConnected() || env.Node.IsSelf(a.host()) {
		return false
	}
	proxy, _ := facts.ProxySettings.Ask(env, facts.ProxyQuery{Service: env.Node.Layout.Kubelet}) // its own check reports a failure
	return proxy.URL.Value != "" && sentToProxy(proxy.URL.Value, proxy.Exempt.Value, []string{a.Server.Address}) != nil
}

// harm is what fails because of it. A proxy may well pass the cluster's traffic on.
func (c proxyCapture) harm(env Env) (Confidence, []Evidence) {
	sources := nodeLogs(env)
	if c.name == apiServerName {
		sources = componentLogs(env, apiServerName, apiServerService(env))[:1]
		if failures := callsLostToProxy(env); failures != nil {
			return Confirmed, failures[:1]
		}
	}
	if said := Quote(env, httpProxyInterceptsLines.Firm(), Within(retryHorizon), sources...); said != nil {
		return Confirmed, said
	}
	// The wizard goes straight to the server, so its answer sets the proxy apart.
	server, err := apiServer(env, "")
	if c.name != apiServerName && err == nil && server.FailedAt == "" && !env.settling() && !env.Fails(kubeletRunningCheck) && env.Fails(heartbeatCheck) {
		return Likely, []Evidence{{Text: msg.New("evidence.proxy-direct-works", "address", server.Address)}}
	}
	return Possible, nil
}

func checkHTTPProxy(env Env) (Result, error) {
	captures, proxied, err := proxyCaptures(env)
	switch {
	case err != nil || !proxied:
		return notApplicable(), err
	case captures == nil:
		return passed(msg.Message{}), nil
	}
	finding := found(HTTPProxyIntercepts, Possible)
	for _, c := range captures {
		confidence, harm := c.harm(env)
		if confidence.weight() > finding.Confidence.weight() {
			finding.Confidence = confidence
		}
		text := msg.New("evidence.proxy-captures", "name", c.name, "proxy", c.proxy.URL.Value, "entries", strings.Join(c.missing, ", "))
		finding.Evidence = append(append(finding.Evidence, Evidence{Text: text, Source: c.place()}), harm...)
	}
	detail := msg.New("detail.proxy-captures", "name", captures[0].name, "entry", captures[0].missing[0])
	if finding.Confidence == Possible {
		finding.Confidence = Confirmed
		return warned(detail, finding), nil
	}
	return failed(detail, finding), nil
}

func callsLostToProxy(env Env) []Evidence { return env.Result(proxiedCallsCheck).Evidence }
