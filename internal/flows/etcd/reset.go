package etcd

import (
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/loglines"
)

const EtcdResetRefused diagnosis.CauseID = "etcd-reset-refused"

var _ = Subject.AddCause(diagnosis.Cause{
	ID:         EtcdResetRefused,
	Symptom:    ids.Etcd,
	Layer:      ids.DatastoreLayer,
	Explains:   etcdDownSymptoms,
	Signatures: etcdResetRefusedLines,
})

var etcdResetRefusedLines = diagnosis.Signatures{
	// The second wording is the older one, and is a refusal too.
	diagnosis.Proves("reset-repeated", "cluster membership was previously reset",
		"cluster-reset was successfully performed, please remove"),
	diagnosis.Proves("reset-with-server", "cannot perform cluster-reset while server URL is set"),
}.Until(loglines.EtcdServing, loglines.EtcdRestored, loglines.AgentStarted)
