package flows

import (
	"path"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const etcdFilesCheck CheckID = "etcd-files"

var _ = etcdSubject.AddCheck(Check{
	ID:             etcdFilesCheck,
	Run:            checkDatastoreFiles,
	DependsOn:      []CheckID{diskCheck},
	WithoutKubelet: true,
})

const etcdTokenCheck CheckID = "datastore-token"

var _ = etcdSubject.AddCheck(Check{
	ID:  etcdTokenCheck,
	Run: checkDatastoreToken,
})

const EtcdWALCorrupt CauseID = "etcd-wal-corrupt"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdWALCorrupt,
	Symptom:    Etcd,
	Layer:      DatastoreLayer,
	Check:      etcdFilesCheck,
	Explains:   etcdDownSymptoms,
	Remedies:   []Remedy{rejoinRemedy, ownDatabaseRemedy, restoreRemedy, safeguardRemedy},
	Signatures: etcdWALCorruptLines,
	Guide:      guideToDamage,
})

var etcdWALCorruptLines = lines{
	proves("wal-crc", "walpb: crc mismatch", "wal: crc mismatch", "wal: max entry size limit exceeded", "wal: slice bounds out of range", "wal: snapshot mismatch", "wal: snapshot not found",
		"wal: conflicting metadata found", "wal: file sequence numbers"),
	suggests("raft-state-ahead-of-log", "is out of range [").with("state.commit"),
	// etcd cuts a torn tail off by itself, and says that it repaired it.
	suggests("wal-unread", "read wal error", "failed to read WAL", "failed to repair WAL", "WAL error (", "open wal error", "failed to open WAL").
		unless(noSpace, "permission denied", "repaired WAL", "file already locked", "file not found"),
}.until(etcdServing, etcdRestored)

const EtcdDBCorrupt CauseID = "etcd-db-corrupt"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdDBCorrupt,
	Symptom:    Etcd,
	Layer:      DatastoreLayer,
	Check:      etcdFilesCheck,
	Explains:   etcdDownSymptoms,
	Remedies:   []Remedy{rejoinRemedy, ownDatabaseRemedy, restoreRemedy, safeguardRemedy},
	Signatures: etcdDBCorruptLines,
	Guide:      guideToDamage,
})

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

const EtcdTokenMismatch CauseID = "etcd-token-mismatch"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdTokenMismatch,
	Symptom:    Etcd,
	Layer:      DatastoreLayer,
	Check:      etcdTokenCheck,
	Explains:   etcdDownSymptoms,
	Signatures: etcdTokenMismatchLines,
})

var etcdTokenMismatchLines = lines{
	proves("bootstrap-other-token", "encrypted with different token", "encrypted with a different token", "please pass --token to complete the restoration"),
	suggests("bootstrap-undecrypted", "cipher: message authentication failed").with("bootstrap", "starting kubernetes", "preparing server"),
}.until(agentConfigured, agentStarted)

func checkDatastoreFiles(env Env) (Result, error) {
	if env.Node.Layout.SQLite != "" {
		return checkSQLite(env)
	}
	return onEtcdHost(checkEtcdFiles)(env)
}

// corruptAlarm stands until it is disarmed, whichever member it is about.
func corruptAlarm(env Env, etcd *facts.Etcd) (facts.Alarm, bool) {
	own, _ := facts.EtcdStatus.Ask(env, etcd.Client) // the quorum's check says why it could not be asked
	if i := slices.IndexFunc(own.Alarms, func(a facts.Alarm) bool { return a.Name == "CORRUPT" }); i >= 0 {
		return own.Alarms[i], true
	}
	return facts.Alarm{}, false
}

func checkEtcdFiles(env Env, etcd *facts.Etcd) (Result, error) {
	if etcdIsWell(env, etcd) {
		return passed(msg.New("detail.etcd-serves-files")), nil
	}
	if alarm, raised := corruptAlarm(env, etcd); raised {
		text := msg.New("evidence.corrupt-alarm", "id", alarm.ID)
		return failed(text, found(EtcdDBCorrupt, Confirmed, Evidence{Text: text, Source: etcd.Client.URL})), nil
	}
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	if err != nil || !data.HasWAL {
		return notApplicable(), err
	}
	store, err := facts.EtcdStore.Ask(env, etcd.DataDir)
	if err != nil {
		return Result{}, err
	}
	result := passed(msg.New("detail.etcd-files", "revision", itoa(store.Database.Revision), "keys", itoa(store.Database.Keys)))
	for _, part := range []struct {
		cause        CauseID
		damage, file string
		said         lines
	}{
		{EtcdDBCorrupt, store.Database.Damage, "member/snap/db", etcdDBCorruptLines},
		{EtcdWALCorrupt, store.WAL.Damage, "member/wal", etcdWALCorruptLines},
	} {
		finding := found(part.cause, Likely, dyingWords(env, etcd, part.said)...)
		if part.damage != "" {
			seen := Evidence{Text: msg.New("evidence.damaged", "path", part.file), Source: etcd.DataDir, Quote: part.damage}
			finding.Confidence, finding.Evidence = Confirmed, append([]Evidence{seen}, finding.Evidence...)
		}
		if len(finding.Evidence) > 0 {
			result = failed(part.cause.Title(), append(result.Findings, finding)...)
		}
	}
	return result, nil
}

func checkSQLite(env Env) (Result, error) {
	file := env.Node.Layout.SQLite
	sqlite, err := facts.SQLiteFile.Ask(env, file)
	if err != nil {
		return Result{}, err
	}
	finding := found(EtcdDBCorrupt, Likely, Quote(env, etcdDBCorruptLines.Firm(), Within(backOffHorizon), supervisorLog(env))...)
	if sqlite.Damage != "" {
		seen := Evidence{Text: msg.New("evidence.damaged", "path", path.Base(file)), Source: path.Dir(file), Quote: sqlite.Damage}
		finding.Confidence, finding.Evidence = Confirmed, append([]Evidence{seen}, finding.Evidence...)
	}
	detail := msg.New("detail.sqlite", "size", size(sqlite.Size))
	if len(finding.Evidence) == 0 {
		return passed(detail), nil
	}
	return failed(detail, finding), nil
}

func guideToDamage(env Env, f Finding) []Instruction {
	etcd := env.Node.Layout.Etcd
	steps := []Instruction{advise(msg.New("guide.copy-off-host"))}
	switch {
	case env.Node.Layout.SQLite != "":
		return append(steps, advise(msg.New("guide.sqlite-restore", "path", path.Dir(env.Node.Layout.SQLite))),
			advise(msg.New("guide.sqlite-recover"), "sqlite3", "state.db", ".recover"))
	case etcd == nil || f.Reported:
		return nil
	}
	if _, raised := corruptAlarm(env, etcd); raised {
		return append(steps, advise(msg.New("guide.find-diverged"), "etcdctl", "endpoint", "hashkv", "--cluster"), advise(msg.New("guide.replace-diverged")))
	}
	return slices.Concat(steps, []Instruction{advise(msg.New("guide.damage-order"))}, leftToRancher(env))
}

// leftToRancher is the part of a recovery that a node must not do by itself.
func leftToRancher(env Env) []Instruction {
	if etcd := env.Node.Layout.Etcd; etcd == nil || !etcd.Managed {
		return nil
	}
	return []Instruction{advise(msg.New("guide.rancher-replace")), advise(msg.New("guide.rancher-restore"), "wizard", "snapshots")}
}

func checkDatastoreToken(env Env) (Result, error) {
	etcd := env.Node.Layout.Etcd
	if !isSupervised(env.Node) || etcd == nil && env.Node.Layout.SQLite == "" {
		return notApplicable(), nil
	}
	finding := found(EtcdTokenMismatch, Likely, Quote(env, etcdTokenMismatchLines, Within(backOffHorizon), supervisorLog(env))...)
	// RKE2's etcd runs on while the server fails to start.
	if etcd != nil && etcd.Problem == nil && (finding.Evidence != nil || !etcdIsWell(env, etcd)) {
		switch store, _ := facts.EtcdStore.Ask(env, etcd.DataDir); store.Database.Fit { // the files' check says why it could not be read
		case facts.TokenDiffers:
			finding.Confidence = Confirmed
			finding.Evidence = slices.Insert(finding.Evidence, 0, Evidence{Text: msg.New("evidence.token-differs"), Source: etcd.DataDir})
		case facts.TokenFits:
			finding.Evidence = nil
		default:
		}
	}
	if finding.Evidence == nil {
		return passed(msg.Message{}), nil
	}
	return failed(EtcdTokenMismatch.Title(), finding), nil
}
