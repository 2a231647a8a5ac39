package flows

import (
	"path"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

var (
	etcdFilesCheck = &Check{ID: "etcd-files", withoutKubelet: true, run: checkDatastoreFiles}
	etcdTokenCheck = &Check{ID: "datastore-token", run: checkDatastoreToken}
)

var etcdWALCorrupt = &Cause{
	ID: EtcdWALCorrupt, Symptom: Etcd, Check: etcdFilesCheck,
	Explains:   etcdDownSymptoms,
	Remedies:   []Remedy{rejoinRemedy, ownDatabaseRemedy, restoreRemedy, safeguardRemedy},
	signatures: etcdWALCorruptLines,
	guide:      guideToDamage,
}

var etcdDBCorrupt = &Cause{
	ID: EtcdDBCorrupt, Symptom: Etcd, Check: etcdFilesCheck,
	Explains:   etcdDownSymptoms,
	Remedies:   []Remedy{rejoinRemedy, restoreRemedy, safeguardRemedy},
	signatures: etcdDBCorruptLines,
	guide:      guideToDamage,
}

var etcdTokenMismatch = &Cause{
	ID: EtcdTokenMismatch, Symptom: Etcd, Check: etcdTokenCheck,
	Explains:   etcdDownSymptoms,
	signatures: etcdTokenMismatchLines,
}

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
			result = failed(part.cause.Title(), append(result.findings, finding)...)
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
	finding := found(EtcdDBCorrupt, Likely, lastWords(env, supervisorLog(env), backOffHorizon, etcdDBCorruptLines)...)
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
	finding := found(EtcdTokenMismatch, Likely, lastWords(env, supervisorLog(env), backOffHorizon, etcdTokenMismatchLines)...)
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
