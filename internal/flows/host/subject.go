// Package host diagnoses the machine beneath Kubernetes: disks, memory, swap, cgroups, kernel settings and SELinux.
package host

import (
	"k8s-wizard/internal/diagnosis"
)

// Subject holds this package's causes and checks.
var Subject = new(diagnosis.Subject)
