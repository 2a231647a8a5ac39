package facts

// NoDatabase is the Detail of a file that has neither a snapshot's checksum nor a database's beginning.
const NoDatabase = "no etcd database at its start"

// IsOtherFile reports a file that is no snapshot at all, not even a damaged one.
func (v SnapshotVerdict) IsOtherFile() bool { return v.Detail == NoDatabase }
