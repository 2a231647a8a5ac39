// Package certs diagnoses certificates, and the clock that their dates are judged by.
package certs

import (
	"k8s-wizard/internal/diagnosis"
)

// Subject holds this package's causes and checks.
var Subject = new(diagnosis.Subject)
