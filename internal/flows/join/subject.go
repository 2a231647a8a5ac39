// Package join diagnoses a node's admission to its cluster: token, name, version, roles and an
// earlier cluster's leftovers.
package join

import (
	"k8s-wizard/internal/diagnosis"
)

// Subject holds this package's causes and checks.
var Subject = new(diagnosis.Subject)
