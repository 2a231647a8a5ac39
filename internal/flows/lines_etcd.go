package flows

import "regexp"

var etcdContainerMissingLines = lines{
	suggests("rke-no-etcd-container", "No such container: etcd").unless("No such container: etcd-").capturing(rkeHost),
}.until(etcdRestored, rkeDone)

var etcdStoppedLines = lines{
	suggests("rke-etcd-stopped", "etcd is not running on host [").capturing(rkeHost).until(rkeDone),
	hints("etcd-refuses", ":2379: connect: connection refused", ":2379: getsockopt: connection refused", ":4001: getsockopt: connection refused").alsoAtStart(),
}.until(etcdServing, apiAnswered, apiServing)

var etcdDataMissingLines = lines{
	// The leader remembers entries that this member no longer has.
	suggests("raft-log-lost", "Was the raft log corrupted, truncated, or lost?"),
	suggests("etcd-wal-absent", "wal: file not found"),
}.until(etcdServing)

var etcdDataDirPermissionLines = lines{
	proves("etcd-dir-denied", "cannot access data directory", "error listing data dir", "failed to list data directory", "cannot access member directory",
		"cannot write to member directory", "create snapshot directory").with("permission denied", "desired file permission"),
	proves("etcd-file-denied", "permission denied").with("member/snap", "member/wal", "/member: ", "open /var/lib/etcd", "mkdir /var/lib/etcd", "/server/db/etcd").unless("du: ", "ls: ", "find: "),
}.until(etcdServing)

var etcdNospaceLines = lines{
	proves("etcd-over-quota", "database space exceeded", "etcdserver: no space", "alarm:NOSPACE", "ALARM NOSPACE", "alarm raised", "message exceeded backend quota",
		"Alarm on etcd member", "Alarm(s): NOSPACE").
		with("space", "quota"),
}.until(alarmDisarmed)

var etcdSlowDiskLines = lines{
	suggests("etcd-slow-sync", "slow fdatasync", "sync duration of").by(byEtcd...).repeated(2).alsoAtStart(),
	suggests("etcd-late-heartbeat", "failed to send out heartbeat on time").by(byEtcd...).repeated(3).alsoAtStart(),
	hints("etcd-stalled-request", "took too long").by(byEtcd...).matching(`took too long \(\d+\.\d+s\)|"took":"\d+\.\d+s"`),
	hints("etcd-slow-request", "took too long").with("apply request", "apply entries", "to execute").by(byEtcd...).repeated(4),
}

var etcdDBCorruptLines = append(lines{
	proves("bolt-page-damaged", "Page expected to be:", "invalid page type: ", "invalid freelist page", "freepages: failed to get all reachable pages", "has unexpected type/flags",
		"above high water mark", "invalid meta pages", "misplaced bucket header", "unexpected bucket header flag", "cannot free page 0 or 1").by(byEtcdNotDocker...),
	suggests("bolt-page-freed-twice", "already freed").with("panic: page").by(byEtcdNotDocker...),
	proves("etcd-db-unopened", "failed to open database", "cannot open database at").with("invalid database", "checksum error", "file size too small", "version mismatch", "invalid argument").
		by(byEtcdNotDocker...),
	proves("etcd-db-behind-log", "failed to recover v3 backend from snapshot", "recovering backend from snapshot error", "snap: snapshot file doesn't exist", "failed to find database snapshot file", "failed to find [SNAPSHOT-INDEX].snap.db", "database snapshot file path error",
		"snap: crc mismatch"),
	proves("etcd-db-absent", "of the backend is missing", "does not match with snapshot").with("database file"),
	proves("sqlite-malformed", "database disk image is malformed").by("k3s", "rke2", "k0s", "kine", "rancher"),
	hints("bolt-crashed", "go.etcd.io/bbolt.", "coreos/bbolt.", "boltdb/bolt.").with("(*freelist)", "(*Cursor)", "(*DB).page", "loadFreelist", "(*Tx).page", "(*node).").by(byEtcdNotDocker...),
}.until(etcdServing, etcdRestored),
	// The alarm outlives a restart, and a member that has diverged starts as usual.
	proves("etcd-diverged", "etcdserver: corrupt cluster", "found data inconsistency with peers", "alarm:CORRUPT", "ALARM CORRUPT", `"alarm raised","alarm":"CORRUPT"`,
		"found different hash values").until(etcdRestored),
)

var etcdWALCorruptLines = lines{
	proves("wal-crc", "walpb: crc mismatch", "wal: crc mismatch", "wal: max entry size limit exceeded", "wal: slice bounds out of range", "wal: snapshot mismatch", "wal: snapshot not found",
		"wal: conflicting metadata found", "wal: file sequence numbers"),
	suggests("raft-state-ahead-of-log", "is out of range [").with("state.commit"),
	// etcd cuts a torn tail off by itself, and says that it repaired it.
	suggests("wal-unread", "read wal error", "failed to read WAL", "failed to repair WAL", "WAL error (", "open wal error", "failed to open WAL").
		unless(noSpace, "permission denied", "repaired WAL", "file already locked", "file not found"),
}.until(etcdServing, etcdRestored)

var etcdQuorumLostLines = lines{
	suggests("etcd-cannot-publish", "failed to publish local member to cluster through raft", "publish error: etcdserver: request timed out").alsoAtStart(),
	suggests("etcd-no-leader", "etcdserver: no leader", "RAFT NO LEADER", "/health error; no leader", "serving /health false; no leader", "no leader at term").alsoAtStart(),
	suggests("etcd-leader-stepped-down", "stepped down to follower since quorum is not active").alsoAtStart(),
	// Every start begins with one election.
	suggests("etcd-election", "is starting a new election at term").repeated(3).alsoAtStart(),
	hints("etcd-peer-down", "prober detected unhealthy status", "health check for peer", "failed to reach the peer").with("dial tcp", "could not connect", "timeout").alsoAtStart(),
	hints("etcd-unhealthy", "failed to commit proposal: context deadline exceeded", "Etcd Cluster is not healthy", "etcd cluster is unavailable or misconfigured",
		"etcdserver: unhealthy cluster", "etcd cluster is unhealthy: hosts", "cannot fetch cluster info from peer urls", "timed out waiting for read index response").alsoAtStart(),
}.until(leaderElected, etcdServing)

var etcdClusterIDMismatchLines = lines{
	proves("etcd-other-cluster", "cluster ID mismatch"),
}

var etcdMemberRemovedLines = lines{
	proves("etcd-removed", "member has been permanently removed from the cluster", "data-dir used by this member must be removed"),
	suggests("etcd-removed-peer", "rejected stream from remote peer because it was removed", "since it was removed",
		"reject message from removed member", "rejected Raft message from removed member").with("reject").alsoAtStart(),
	suggests("etcd-tombstone", "this node has been removed from the cluster please restart"),
}.until(etcdServing)

var etcdMemberConflictLines = lines{
	proves("etcd-bootstrapped-before", "has already been bootstrapped").with("member"),
	proves("etcd-member-exists", "Peer URLs already exists", "etcdserver: member ID already exist", "etcdserver: peerURL exists"),
	suggests("etcd-members-differ", "member count is unequal", "unmatched member while checking PeerURLs", "PeerURLs: no match found for existing member", "error validating peerURLs"),
	suggests("etcd-member-unstarted", "too many learner members in cluster", "re-configuration failed due to not enough started members").alsoAtStart(),
}.until(etcdServing)

var etcdAddressChangedLines = lines{
	proves("etcd-address-not-local", "bind: cannot assign requested address").with(":2379", ":2380", "etcd"),
	proves("etcd-member-elsewhere", "this server is a not a member of the etcd cluster", "this server is not a member of the etcd cluster"),
	suggests("etcd-peer-url-differs", "--initial-cluster has ", "--initial-cluster must include", "--initial-advertise-peer-urls has ").until(etcdServing),
}.until(etcdRestored)

var etcdTokenMismatchLines = lines{
	proves("bootstrap-other-token", "encrypted with different token", "encrypted with a different token", "please pass --token to complete the restoration"),
	suggests("bootstrap-undecrypted", "cipher: message authentication failed").with("bootstrap", "starting kubernetes", "preparing server"),
}.until(agentConfigured, agentStarted)

var (
	rkeSnapshot  = regexp.MustCompile(`(?:stat |File \[)/backup/(?P<snapshot>[\w.:+-]+)(?:: no such file or directory|\] not found)`)
	snapshotPath = regexp.MustCompile(`(?:does not exist:|stat|open) (?P<snapshot>[\w./:+-]*\w)`)
)

var etcdSnapshotMissingLines = lines{
	proves("rke-no-snapshot", "stat /backup/").with(absent).capturing(rkeSnapshot),
	suggests("snapshot-file-absent", absent).with("/opt/rke/etcd-snapshots/", "/db/snapshots/").unless("stat /backup/", ".zip.zip", ".metadata", ".rkestate", "delete", "remove").capturing(snapshotPath),
	proves("snapshot-path-absent", "etcd: snapshot path does not exist", "snapshot file does not exist").capturing(snapshotPath),
	suggests("snapshot-not-in-s3", "The specified key does not exist", "failed to download s3 backup: no backups found").with("snapshot", "backup", "etcd"),
}.until(etcdRestored)

var etcdSnapshotMisnamedLines = lines{
	proves("zip-entry-absent", "] not found in file [").unless(".rkestate] not found").capturing(rkeSnapshot),
	suggests("snapshot-zip-twice", ".zip.zip").with(absent, "not exist", "failed", "unable"),
	// RKE unzips a snapshot only when it is asked for without its extension.
	suggests("restoring-a-zip", "restoring snapshot").with(`.zip"`).with("/opt/rke/etcd-snapshots/"),
}.until(etcdRestored)

var etcdSnapshotCorruptLines = lines{
	suggests("snapshot-no-hash", "snapshot missing hash but --skip-hash-check=false"),
	proves("snapshot-hash-differs", "expected sha256 [", "snapshot file integrity check failed"),
	proves("snapshot-bad-zip", "zip: not a valid zip file", "zip: checksum error").with("snapshot", "/backup/", "etcd"),
	// etcdctl seeks back from the end for the hash, which a file shorter than it does not allow.
	suggests("snapshot-too-short", "Error: seek ").with("invalid argument").with("snapshot", "etcd"),
	suggests("snapshots-differ", "Etcd snapshots are not consistent"),
}.until(etcdRestored)
