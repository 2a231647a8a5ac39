// Package controlplane diagnoses the API server: whether it runs here, and the way to it from this node.
package controlplane

import (
	"k8s-wizard/internal/diagnosis"
)

// Subject holds this package's causes and checks.
var Subject = new(diagnosis.Subject)
