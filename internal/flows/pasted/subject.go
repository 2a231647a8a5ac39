// Package pasted reads the error that the operator has pasted, whichever subject it is about.
package pasted

import (
	"k8s-wizard/internal/diagnosis"
)

// Subject holds this package's causes and checks.
var Subject = new(diagnosis.Subject)
