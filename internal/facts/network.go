package facts

import "time"

// Questions that open a connection. Their addresses come from the node's
// configuration or its cluster's objects, never from a log.
var (
	Dial       = declare[string, Connection]("dial", minor)
	APIServer  = declare[ServerQuery, Server]("api-server", minor)
	NameLookup = declare[LookupQuery, Lookup]("name-lookup")
)

// Connection is the result of a TCP dial. Error is empty when it opened.
type Connection struct {
	Refused bool   `json:"refused,omitempty"`
	Error   string `json:"error,omitempty"`
	// NoTunnel is set when the egress selector to dial through did not answer itself.
	NoTunnel bool `json:"no_tunnel,omitempty"`
}

// ServerQuery names the API server of a kubeconfig. Via, if set, is dialled in
// its place, to look behind a local balancer.
type ServerQuery struct {
	Kubeconfig string `json:"kubeconfig"`
	Via        string `json:"via,omitempty" redact:"host"`
}

// Hop is one stage of reaching a server.
type Hop string

const (
	// HopURL means that the address is no https URL, so nothing was dialled.
	HopURL   Hop = "url"
	HopName  Hop = "name"
	HopRoute Hop = "route"
	HopTCP   Hop = "tcp"
	HopTLS   Hop = "tls"
	// HopService means that something answers, but not the service to join.
	HopService Hop = "service"
	// HopCA means the served chain does not lead to the kubeconfig's CA.
	HopCA Hop = "ca"
	// HopDates means that the served chain is not valid by this node's clock.
	HopDates Hop = "dates"
	// HopSAN means that the served certificate does not cover the name dialled.
	HopSAN  Hop = "san"
	HopHTTP Hop = "http"
)

// Hops lists every Hop, in the order in which they are tried.
func Hops() []Hop {
	return []Hop{HopURL, HopName, HopRoute, HopTCP, HopTLS, HopService, HopCA, HopDates, HopSAN, HopHTTP}
}

// Server is how far a request without credentials got.
type Server struct {
	Address string `json:"address" redact:"host"`
	// FailedAt is empty when the server answered.
	FailedAt Hop    `json:"failed_at,omitempty" redact:"keep"`
	Error    string `json:"error,omitempty"`
	// Verified is set when its certificate leads to a CA that is trusted by more than the server's word.
	Verified bool `json:"verified,omitempty"`
	// Served is its certificate or, at HopDates, the one in its chain that is out of date.
	Served *Certificate `json:"served,omitempty"`
	// Now is this node's time when the server answered, and Date the server's, if it gave one.
	Now  time.Time `json:"now,omitzero"`
	Date time.Time `json:"date,omitzero"`
}

// LookupQuery is a name and the hosts file to try before DNS.
type LookupQuery struct {
	Name      string `json:"name"`
	HostsFile string `json:"hosts_file"`
}

// Lookup is what resolving a name costs.
type Lookup struct {
	// Local is set when the name is answered without DNS.
	Local bool `json:"local,omitempty"`
	// Silent lists the name servers that did not answer.
	Silent []string `json:"silent,omitempty"`
	// Stall is how long one lookup takes: the measured answers, plus the
	// resolver's own timeouts and retries for the servers that stayed silent.
	Stall time.Duration `json:"stall"`
}
