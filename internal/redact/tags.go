package redact

// Tag says what a field of the wizard's own documents holds. Addresses and domain names are found
// without one, but a bare name looks like any word.
type Tag string

const (
	// NodeName is the name of a node or a member, and HostNames are names or addresses of any host.
	NodeName  Tag = "node"
	HostNames Tag = "host"
	// Keep is one of the wizard's own IDs, which no host's name or operator's word may alter.
	Keep Tag = "keep"
)

// Tags has each tagged field by its name in JSON.
type Tags map[string]Tag
