package flows

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const snapshotAskedCheck CheckID = "snapshot-asked-for"

var _ = etcdSubject.AddCheck(Check{
	ID:             snapshotAskedCheck,
	Run:            onEtcdHost(checkSnapshotAsked),
	Reads:          []CheckID{pastedErrorCheck, rancherLogCheck},
	WithoutKubelet: true,
})

const EtcdSnapshotMissing CauseID = "etcd-snapshot-missing"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdSnapshotMissing,
	Symptom:    Etcd,
	Layer:      DatastoreLayer,
	Check:      snapshotAskedCheck,
	Remedies:   []Remedy{{ID: "place-snapshot", Plan: placeSnapshot}},
	Signatures: etcdSnapshotMissingLines,
	Guide: func(env Env, f Finding) []Instruction {
		name := path.Base(f.Target)
		steps := []Instruction{advise(msg.New("guide.find-snapshot", "name", name), "find", "/", "-name", name+"*")}
		return slices.Concat(steps, pendingRestore(env), anotherSnapshot(env))
	},
})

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

const EtcdSnapshotMisnamed CauseID = "etcd-snapshot-misnamed"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdSnapshotMisnamed,
	Symptom:    Etcd,
	Layer:      DatastoreLayer,
	Check:      snapshotAskedCheck,
	Remedies:   []Remedy{{ID: "place-snapshot", Plan: placeSnapshot}},
	Signatures: etcdSnapshotMisnamedLines,
	Guide: func(env Env, f Finding) []Instruction {
		return append([]Instruction{advise(msg.New("guide.snapshot-naming", "name", strings.TrimSuffix(f.Target, ".zip")))}, pendingRestore(env)...)
	},
})

var etcdSnapshotMisnamedLines = lines{
	proves("zip-entry-absent", "] not found in file [").unless(".rkestate] not found").capturing(rkeSnapshot),
	suggests("snapshot-zip-twice", ".zip.zip").with(absent, "not exist", "failed", "unable"),
	// RKE unzips a snapshot only when it is asked for without its extension.
	suggests("restoring-a-zip", "restoring snapshot").with(`.zip"`).with("/opt/rke/etcd-snapshots/"),
}.until(etcdRestored)

const EtcdSnapshotCorrupt CauseID = "etcd-snapshot-corrupt"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdSnapshotCorrupt,
	Symptom:    Etcd,
	Layer:      DatastoreLayer,
	Check:      snapshotAskedCheck,
	Signatures: etcdSnapshotCorruptLines,
	Guide:      func(env Env, _ Finding) []Instruction { return anotherSnapshot(env) },
})

var etcdSnapshotCorruptLines = lines{
	suggests("snapshot-no-hash", "snapshot missing hash but --skip-hash-check=false"),
	proves("snapshot-hash-differs", "expected sha256 [", "snapshot file integrity check failed"),
	proves("snapshot-bad-zip", "zip: not a valid zip file", "zip: checksum error").with("snapshot", "/backup/", "etcd"),
	// etcdctl seeks back from the end for the hash, which a file shorter than it does not allow.
	suggests("snapshot-too-short", "Error: seek ").with("invalid argument").with("snapshot", "etcd"),
	suggests("snapshots-differ", "Etcd snapshots are not consistent"),
}.until(etcdRestored)

func pendingRestore(env Env) []Instruction {
	if etcd := env.Node.Layout.Etcd; etcd == nil || !etcd.Managed && env.Node.Distribution != facts.RKE1 {
		return nil
	}
	return []Instruction{advise(msg.New("guide.placing-starts-restore", "path", snapshotDir(env)))}
}

func anotherSnapshot(env Env) []Instruction {
	if env.Node.Layout.Etcd == nil {
		return nil
	}
	if s, there := newestUsable(env); there {
		return []Instruction{advise(msg.New("guide.newest-sound", "path", s.Path, "time", stamp(s.Modified), "loses", span(s.Loses)), "wizard", "snapshots")}
	}
	return nil
}

// askedSnapshot is the snapshot that a restore last failed to find.
func askedSnapshot(env Env) string {
	for _, f := range slices.Concat(env.Result(pastedErrorCheck).Findings, env.Result(rancherLogCheck).Findings) {
		if (f.Cause == EtcdSnapshotMissing || f.Cause == EtcdSnapshotMisnamed) && !f.Warning && f.Target != "" {
			return f.Target
		}
	}
	return ""
}

// wantedSnapshot is a snapshot as a restore looks for it.
type wantedSnapshot struct {
	// file is where it belongs, and entry its name inside a zip where that matters.
	file, name, entry string
}

// wantedAs follows RKE, which wants <name>.zip holding /backup/<name>, or the bare file. The others take a path.
func wantedAs(env Env, asked string) wantedSnapshot {
	name := strings.TrimSuffix(path.Base(asked), ".zip")
	switch {
	case env.Node.Distribution == facts.RKE1:
		return wantedSnapshot{path.Join(snapshotDir(env), name+".zip"), name, "/backup/" + name}
	case path.IsAbs(asked):
		return wantedSnapshot{file: asked, name: name}
	}
	return wantedSnapshot{file: path.Join(cmp.Or(snapshotDir(env), "/"), asked), name: name}
}

// is reports whether a restore would take that file as it is. It unzips by the extension alone.
func (w wantedSnapshot) is(s Snapshot) bool {
	if zipped := s.Entry != ""; zipped != (path.Ext(s.Path) == ".zip") {
		return false
	} else if w.entry == "" {
		return s.Path == w.file
	}
	return s.name() == w.name && cmp.Or(s.Entry, w.entry) == w.entry
}

// among finds it by its name, or by the name of what a zip holds. A sound one comes first.
func (w wantedSnapshot) among(env Env, files []facts.Snapshot) (Snapshot, bool) {
	var matches []Snapshot
	for i, file := range files {
		if named := (Snapshot{Snapshot: file}).name() == w.name; named || i < maxSnapshotsRead {
			if s := readSnapshot(env, file); named {
				matches = slices.Insert(matches, 0, s)
			} else if s.Entry != "" && path.Base(s.Entry) == w.name {
				matches = append(matches, s)
			}
		}
	}
	if len(matches) == 0 {
		return Snapshot{}, false
	}
	return matches[0], true
}

func checkSnapshotAsked(env Env, _ *facts.Etcd) (Result, error) {
	asked := askedSnapshot(env)
	if asked == "" {
		return notApplicable(), nil
	}
	w := wantedAs(env, asked)
	files, err := findSnapshots(env, path.Dir(w.file))
	if err != nil {
		return Result{}, err
	}
	s, there := w.among(env, files)
	switch {
	case !there:
		absent := Evidence{Text: msg.New("evidence.snapshot-absent", "name", w.name), Source: path.Dir(w.file)}
		finding := found(EtcdSnapshotMissing, Confirmed, append([]Evidence{absent}, snapshotEvidence(env)...)...)
		return failed(msg.New("detail.missing", "names", w.name), finding.at(asked)), nil
	case s.State == "":
		return Result{}, &facts.Problem{Reason: facts.Failed, Subject: s.Path, Detail: s.Detail}
	case s.damaged():
		return failed(s.evidence().Text, found(EtcdSnapshotCorrupt, Confirmed, s.evidence()).at(w.name)), nil
	case s.Contents.Fit == facts.TokenDiffers:
		return failed(s.evidence().Text, found(EtcdTokenMismatch, Confirmed, s.evidence()).at(w.name)), nil
	case !w.is(s) || w.entry != "" && path.Base(asked) != w.name:
		text := msg.New("evidence.snapshot-misnamed", "asked", asked, "file", path.Base(s.Path))
		return failed(text, found(EtcdSnapshotMisnamed, Confirmed, Evidence{Text: text, Source: s.Path, Quote: s.Entry}).at(asked)), nil
	}
	return passed(raw(w.name)), nil
}

// copyOf is the operator's file, or one found by that name.
func (w wantedSnapshot) copyOf(env Env) (Snapshot, error) {
	if env.Answers[AnswerSnapshot] != "" {
		return chooseSnapshot(env)
	}
	for _, place := range []string{path.Dir(w.file), ""} {
		files, _ := findSnapshots(env, place) // then the operator is asked
		if s, there := w.among(env, files); there && s.Usable() {
			return s, nil
		}
	}
	return Snapshot{}, &Question{Key: AnswerSnapshot, Open: true, Because: msg.New("because.no-copy", "name", w.name)}
}

func placeSnapshot(env Env, f Finding) (plan.Plan, error) {
	etcd, w := env.Node.Layout.Etcd, wantedAs(env, f.Target)
	// Asked for with its extension, RKE would unzip it over the original. And a pasted path decides no write but among snapshots.
	if w.entry != "" && path.Base(f.Target) != w.name || snapshotDir(env) == "" || path.Dir(w.file) != snapshotDir(env) {
		return plan.Plan{}, errDoesNotApply
	}
	s, err := w.copyOf(env)
	if err != nil {
		return plan.Plan{}, err
	}
	keep, err := roomBesideData(env, path.Dir(w.file), cmp.Or(s.Unzipped, s.Size))
	if err != nil {
		return plan.Plan{}, err
	}
	copied, err := safeguardAsItIs(env, etcd)
	p := plan.Plan{
		Why: msg.New("why.place-snapshot", "path", s.Path, "revision", itoa(s.Contents.Revision), "keys", itoa(s.Contents.Keys)), Risk: plan.Safe,
		Steps:  []plan.Step{{Action: copied}, {Action: &plan.Place{Snapshot: s.Path, Checksum: s.Checksum, To: w.file, KeepFree: keep}}},
		Verify: checkIDs(snapshotAskedCheck),
	}
	if s.Path == w.file { // it is repacked from a name of its own
		aside := strings.TrimSuffix(w.file, ".zip") + ".original.zip"
		plan.As[*plan.Place](p.Steps[1]).Snapshot = aside
		p.Steps = slices.Insert(p.Steps, 1, plan.Step{Action: &plan.Swap{Live: w.file, Spare: aside}})
	}
	if pendingRestore(env) != nil {
		p.Risk, p.Effects = plan.Destructive, []msg.Message{msg.New("effect.restore-may-start", "for", span(s.Loses))}
	}
	return p, err
}
