package inspect

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
)

// ProxyCapture is a component whose own variables send cluster traffic to a proxy.
type ProxyCapture struct {
	Name  string
	Query facts.ProxyQuery
	Proxy facts.Proxy
	// Missing are the NO_PROXY entries that it lacks.
	Missing []string
}

// Place is where its variables are set.
func (c ProxyCapture) Place() string {
	if c.Query.Service.Container != "" {
		return "docker inspect " + c.Name
	}
	return cmp.Or(c.Proxy.Exempt.Place(), c.Proxy.URL.Place(), "systemctl show-environment")
}

// SentToProxy lists those of the entries whose hosts go to the proxy. An entry is a host, a range or a domain.
func SentToProxy(proxyURL, exempt string, entries []string) []string {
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
		via, _ := proxyFor(&url.URL{Scheme: "https", Host: net.JoinHostPort(host, port)})
		if via != nil && host != "" && !slices.Contains(missing, name) {
			missing = append(missing, name)
		}
	}
	return missing
}

// APIServerAsProxyUser leaves out RKE2 and k3s, which exempt the cluster's ranges and names for their API servers.
func APIServerAsProxyUser(env diagnosis.Env) (ProxyCapture, bool) {
	if distro.Of(env.Node).RunsInContainers() && env.Node.Has(facts.ControlPlaneRole) {
		return ProxyCapture{Name: APIServerName, Query: facts.ProxyQuery{Service: APIServerService(env)}}, true
	}
	manifest, _ := APIServerManifest(env)
	return ProxyCapture{Name: APIServerName, Query: facts.ProxyQuery{Manifest: manifest.Path}}, manifest.Path != "" &&
		!env.Node.Layout.KubeletIsChild
}
