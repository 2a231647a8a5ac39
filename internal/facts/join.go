package facts

// Questions about joining a cluster. None registers the node or creates anything on the server.
var (
	Enrolment  = declare[None, JoinSettings]("enrolment")
	JoinTrial  = declare[JoinQuery, Trial]("join-trial")
	APIVersion = declare[Credentials, Greeting]("api-version", minor)
	// KubeadmVersion is empty where kubeadm is not installed.
	KubeadmVersion = declare[None, string]("kubeadm-version")
)

// Installer is a way of joining, each with its own handshake.
type Installer string

const (
	KubeadmJoin  Installer = "kubeadm"
	RancherAgent Installer = "rancher-agent"
	SystemAgent  Installer = "rancher-system-agent"
	K3sJoin      Installer = "k3s"
	RKE2Join     Installer = "rke2"
)

// Supervised reports whether the server is the supervisor of k3s or RKE2.
func (i Installer) Supervised() bool { return i == K3sJoin || i == RKE2Join }

// ConfiguredToken is the handle of the token in the node's own configuration.
const ConfiguredToken = "configured"

// JoinSettings are what RKE2 or k3s is set to join with.
type JoinSettings struct {
	DataDir string  `json:"data_dir"`
	Server  Setting `json:"server"`
	// TokenPlace has no Value.
	TokenPlace Setting `json:"token_place"`
	AsServer   bool    `json:"as_server,omitempty"`
	// Joined is set once the node has been given a kubeconfig.
	Joined bool `json:"joined,omitempty"`
	// Proxied is set when the service goes through an HTTP proxy to reach Server.
	Proxied bool `json:"proxied,omitempty"`
}

// JoinQuery is a join to rehearse.
type JoinQuery struct {
	Installer Installer `json:"installer" redact:"keep"`
	URL       string    `json:"url"`
	// Pins are hashes of the CA. A k3s or RKE2 token carries its own.
	Pins     []string `json:"pins,omitempty"`
	AsServer bool     `json:"as_server,omitempty"`
	NodeName string   `json:"node_name,omitempty" redact:"node" compare:"ignore"`
	// StrictVerify is "true" or "false" where the command overrides Rancher's agent-tls-mode.
	StrictVerify string `json:"strict_verify,omitempty"`
	// Handle names the token, which is never part of a question.
	Handle string `json:"handle" redact:"keep"`
	// Via, if set, is dialled in place of the URL's host.
	Via string `json:"via,omitempty" redact:"host"`
}

// TokenVerdict is how a token fared.
type TokenVerdict string

const (
	TokenAccepted  TokenVerdict = "accepted"
	TokenRefused   TokenVerdict = "refused"
	TokenMalformed TokenVerdict = "malformed"
	TokenAbsent    TokenVerdict = "absent"
	// TokenUnsigned is accepted by the API server, but cluster-info carries no signature for it.
	TokenUnsigned TokenVerdict = "unsigned"
	// TokenWithheld was not sent, because nothing proved who the server is.
	TokenWithheld TokenVerdict = "withheld"
	// TokenUntestable cannot be tried without registering the node.
	TokenUntestable TokenVerdict = "untestable"
	// TokenUnanswered was sent, and the server said neither yes nor no.
	TokenUnanswered TokenVerdict = "unanswered"
)

// TokenVerdicts lists every TokenVerdict.
func TokenVerdicts() []TokenVerdict {
	return []TokenVerdict{
		TokenAccepted, TokenRefused, TokenMalformed, TokenAbsent,
		TokenUnsigned, TokenWithheld, TokenUntestable, TokenUnanswered,
	}
}

// Trial is how far a rehearsed join got.
type Trial struct {
	Server Server `json:"server"`
	// Pinned are the CA hashes that were asked for, and Offered the one that the server has.
	Pinned  []string `json:"pinned,omitempty"`
	Offered string   `json:"offered,omitempty"`
	// Strict is set when Rancher's agent would refuse a publicly trusted server, because agent-tls-mode is strict.
	Strict  bool         `json:"strict,omitempty"`
	Verdict TokenVerdict `json:"verdict"`
	// Reply is the server's answer to the token.
	Reply   string `json:"reply,omitempty"`
	Version string `json:"version,omitempty"`
	// Namesake lists the addresses of a Ready Node that already has the name.
	Namesake []string `json:"namesake,omitempty" redact:"host"`
}

// Greeting is the API server's answer to a kubeconfig's credentials.
type Greeting struct {
	Version string `json:"version,omitempty"`
	// RefusesToken is set when they are a token, and it is not known there.
	RefusesToken bool `json:"refuses_token,omitempty"`
}
