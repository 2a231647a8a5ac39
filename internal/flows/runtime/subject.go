// Package runtime diagnoses the container runtime: its service, CRI, cgroup driver and images, and
// the programs that it runs.
package runtime

import (
	"k8s-wizard/internal/diagnosis"
)

// Subject holds this package's causes and checks.
var Subject = new(diagnosis.Subject)
