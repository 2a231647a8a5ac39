package diagnosis

import (
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// Station is a hop as it is drawn. One that a fault before it kept from being tried is NotApplicable.
type Station struct {
	ID     string      `json:"id"`
	Status Status      `json:"status"`
	Detail msg.Message `json:"detail,omitzero"`
}

// Title names the hop.
func (s Station) Title() msg.Message { return msg.New("hop." + s.ID) }

// Callee is a Service or URL that the API server calls, and how that goes.
type Callee struct {
	Target string `json:"target"`
	// Status is Failed when its webhooks are broken, even if they fail open.
	Status   Status          `json:"status"`
	Path     []Station       `json:"path"`
	Webhooks []facts.Webhook `json:"webhooks"`
}

// FailsOpen reports whether requests pass whatever becomes of it.
func (c Callee) FailsOpen() bool {
	return !slices.ContainsFunc(c.Webhooks, func(h facts.Webhook) bool { return !h.FailsOpen })
}
