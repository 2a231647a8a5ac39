// Package rancher diagnoses Rancher's agents, and reads the log of a Rancher server on this host.
package rancher

import (
	"k8s-wizard/internal/diagnosis"
)

// Subject holds this package's causes and checks.
var Subject = new(diagnosis.Subject)
