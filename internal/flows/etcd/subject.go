// Package etcd diagnoses etcd and k3s's SQLite: data, members, quorum, space and snapshots, and their recovery.
package etcd

import (
	"k8s-wizard/internal/diagnosis"
)

// Subject holds this package's causes and checks.
var Subject = new(diagnosis.Subject)
