package facts

// ProxySettings reads the variables that decide whether a program's HTTPS requests go to a proxy.
var ProxySettings = declare[ProxyQuery, Proxy]("proxy-settings")

// ProxyQuery names a service, or else a static pod's manifest.
type ProxyQuery struct {
	Service  Service `json:"service,omitzero"`
	Manifest string  `json:"manifest,omitempty"`
}

// Proxy is a program's HTTPS_PROXY and NO_PROXY, in whichever case it has them.
type Proxy struct {
	// URL has no user name or password. Its Value is empty when no proxy is set.
	URL    Setting `json:"url"`
	Exempt Setting `json:"exempt" redact:"host"`
}
