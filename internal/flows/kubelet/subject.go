// Package kubelet diagnoses the kubelet: its configuration, checkpoints and registration, and the
// supervisor that starts it.
package kubelet

import (
	"k8s-wizard/internal/diagnosis"
)

// Subject holds this package's causes and checks.
var Subject = new(diagnosis.Subject)
