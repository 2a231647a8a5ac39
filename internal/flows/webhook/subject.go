// Package webhook diagnoses the API server's calls to webhooks and aggregated APIs, hop by hop.
package webhook

import (
	"k8s-wizard/internal/diagnosis"
)

// Subject holds this package's causes and checks.
var Subject = new(diagnosis.Subject)
