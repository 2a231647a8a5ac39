package facts

// Questions about the way from this node's API server to a webhook.
var (
	APIDialling = declare[None, Dialling]("api-dialling")
	// TunnelDial is Dial through that API server's egress selector.
	TunnelDial     = declare[string, Connection]("tunnel-dial")
	WebhookTLS     = declare[HandshakeQuery, Handshake]("webhook-tls")
	WebhookSecrets = declare[HandshakeQuery, OwnSecrets]("webhook-secrets")
	// ChecksumOffload takes a network device.
	ChecksumOffload = declare[string, Offload]("checksum-offload")
)

// Dialling is how the API server on this node reaches a Service.
type Dialling struct {
	// Local is set when one runs here. If not, nothing else is known.
	Local bool `json:"local"`
	// ByEndpoint is set when it dials a pod's address, and not the Service's.
	ByEndpoint bool `json:"by_endpoint,omitempty"`
	// Egress is the address or socket of the egress selector that it dials through.
	Egress string `json:"egress,omitempty"`
	// EgressConfig is the file that says so.
	EgressConfig string `json:"egress_config,omitempty"`
}

// HandshakeQuery names a webhook and one of its addresses.
type HandshakeQuery struct {
	Credentials Credentials `json:"credentials"`
	Webhook     Webhook     `json:"webhook"`
	Pod         Endpoint    `json:"pod"`
	Tunnelled   bool        `json:"tunnelled,omitempty"`
}

// Handshake is how far TLS got, judged by the webhook's caBundle and name.
type Handshake struct {
	Server
	// Stalled is set when the connection opened and the handshake got no answer.
	Stalled bool `json:"stalled,omitempty"`
	// SmallPackets is set when, for all that, a few bytes were answered.
	SmallPackets bool `json:"small_packets,omitempty"`
}

// OwnSecrets is what a webhook's Secrets say of the certificate that it serves.
type OwnSecrets struct {
	// Authority holds certificates, and no key, by which the served one verifies. Its Secret is empty if none does.
	Authority SecretEntry `json:"authority,omitzero"`
	// Generated is rancher-webhook's serving Secret, if its pod issues that anew once it is gone.
	Generated SecretEntry `json:"generated,omitzero"`
	// Renewed is a Secret that holds a valid certificate, which the pod has not loaded.
	Renewed string `json:"renewed,omitempty"`
}

// SecretEntry names a Secret, or one of its entries. It never holds the content.
type SecretEntry struct {
	Name  string `json:"name"`
	UID   string `json:"uid,omitempty" compare:"ignore"`
	Entry string `json:"entry,omitempty"`
	// Digest is the entry's value as Brief gives it.
	Digest string `json:"digest,omitempty"`
}

// Offload is a device's checksum offload.
type Offload struct {
	VXLAN bool `json:"vxlan,omitempty"`
	On    bool `json:"on,omitempty"`
	// Tool is the path of ethtool.
	Tool string `json:"tool,omitempty"`
}
