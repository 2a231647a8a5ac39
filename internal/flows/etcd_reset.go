package flows

const EtcdResetRefused CauseID = "etcd-reset-refused"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdResetRefused,
	Symptom:    Etcd,
	Layer:      DatastoreLayer,
	Explains:   etcdDownSymptoms,
	Signatures: etcdResetRefusedLines,
})

var etcdResetRefusedLines = lines{
	// The second wording is the older one, and is a refusal too.
	proves("reset-repeated", "cluster membership was previously reset", "cluster-reset was successfully performed, please remove"),
	proves("reset-with-server", "cannot perform cluster-reset while server URL is set"),
}.until(etcdServing, etcdRestored, agentStarted)
