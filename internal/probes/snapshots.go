package probes

import (
	"context"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s-wizard/internal/etcdfiles"
	"k8s-wizard/internal/facts"
)

func init() {
	register(facts.Snapshots, (*Run).snapshots)
	register(facts.StraySnapshots, (*Run).straySnapshots)
	register(facts.SavedDatabases, (*Run).savedDatabases)
	register(facts.SnapshotCheck, (*Run).snapshotCheck)
	register(facts.SnapshotContents, (*Run).snapshotContents)
}

// strayPlaces are where Kubespray, KubeKey, kubeasz and people put snapshots.
// No place that any user can write is among them.
var strayPlaces = []string{
	"/var/backups/*", "/var/backups/*etcd*/*", "/var/backups/*etcd*/*/*",
	"/etcd_backup/*", "/etc/kubeasz/clusters/*/backup/*",
	"/opt/rke/etcd-snapshots/*", "/root/*", "/root/*/*", "/opt/*", "/opt/backup*/*", "/var/lib/etcd/*",
}

// snapshots lists a directory's snapshots, newest first.
func (run *Run) snapshots(_ context.Context, place string) ([]facts.Snapshot, error) {
	if info, err := run.Host.Stat(place); err == nil && !info.IsDir() {
		return run.describeSnapshots([]string{place}), nil
	}
	entries, err := run.listOptional(place)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && !slices.Contains([]string{".part", ".rkestate"}, path.Ext(name)) {
			files = append(files, path.Join(place, name))
		}
	}
	return run.describeSnapshots(files), nil
}

func (run *Run) straySnapshots(ctx context.Context, _ facts.None) ([]facts.Snapshot, error) {
	places := append(slices.Clone(strayPlaces), path.Join("/", run.StateDir, "safeguard/*/snapshot.db"))
	local := run.localDirs()
	for _, dir := range local {
		if base := path.Base(dir); strings.HasPrefix(base, "backup") {
			places = append(places, dir+"/*", dir+"/*/*")
		} else if base != "tmp" {
			places = append(places, dir+"/backup*/*", dir+"/backup*/*etcd*/*", dir+"/etcd?backup*/*")
		}
	}
	if _, err := run.mounts(); err != nil {
		return nil, err
	}
	var files []string
	for _, place := range places {
		for _, file := range run.search(place) {
			if ctx.Err() == nil && !slices.Contains(files, file) && run.looksLikeSnapshot(file) {
				files = append(files, file)
			}
		}
	}
	n, err := facts.ThisNode.Ask(run, facts.None{})
	if err != nil {
		return nil, err
	}
	return run.describeSnapshots(append(files, run.safeguardedSnapshots(n, places)...)), ctx.Err()
}

// safeguards are the directories of the wizard's own copies, in which each file has its original path.
func (run *Run) safeguards() []string {
	dirs := run.search(path.Join("/", run.StateDir, "safeguard/*"))
	for _, dir := range run.localDirs() {
		if path.Base(dir) != "tmp" {
			dirs = slices.Concat(dirs, run.search(dir+"/wizard-safeguard/*"))
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool {
		return path.Ext(dir) == ".partial" || !run.Host.OnlyRootWrites(dir)
	})
}

// safeguardedSnapshots are the copies of those that have since been pruned from their places.
func (run *Run) safeguardedSnapshots(n facts.Node, places []string) (files []string) {
	if n.Layout.Etcd != nil && n.Layout.Etcd.SnapshotDir != "" {
		places = append(slices.Clone(places), n.Layout.Etcd.SnapshotDir+"/*")
	}
	var originals []string
	for _, dir := range run.safeguards() {
		for _, place := range places {
			for _, file := range run.search(dir + place) {
				original := file[len(dir):]
				if !slices.Contains(originals, original) && run.isAbsent(original) && run.looksLikeSnapshot(file) {
					files, originals = append(files, file), append(originals, original)
				}
			}
		}
	}
	return files
}

func (run *Run) savedDatabases(_ context.Context, dataDir string) ([]facts.Snapshot, error) {
	const database = "/member/snap/db"
	files := run.search(dataDir + "-old-*" + database) // as RKE2 and k3s rename it
	for _, dir := range run.safeguards() {
		files = append(files, run.search(dir+dataDir+database)...)
	}
	return run.describeSnapshots(files), nil
}

// looksLikeSnapshot takes a damaged one only on the word of its name, since other programs use bbolt too.
func (run *Run) looksLikeSnapshot(name string) bool {
	if info, err := run.Host.Stat(name); err != nil || !info.Mode().IsRegular() || path.Ext(name) == ".part" {
		return false // opening a device may be felt
	}
	is := false
	_ = run.withSnapshot(name, func(s etcdfiles.Snapshot) error { // one that cannot be read is left out
		base := path.Base(name)
		is = s.HoldsDatabase() && (s.Sealed() || strings.Contains(base, "snap") || strings.Contains(base, "etcd"))
		return nil
	})
	return is
}

func (run *Run) describeSnapshots(files []string) (found []facts.Snapshot) {
	for _, file := range files {
		if info, err := run.Host.Stat(file); err == nil && info.Mode().IsRegular() {
			taken := takenAt(path.Base(file), info.ModTime()).UTC()
			found = append(found, facts.Snapshot{Path: file, Size: info.Size(), Modified: taken, Age: ago(taken)})
		}
	}
	slices.SortStableFunc(found, func(a, b facts.Snapshot) int { return b.Modified.Compare(a.Modified) })
	return found
}

var (
	rkeStamp  = regexp.MustCompile(`(\d{4}-\d\d-\d\dT\d\d)[:-](\d\d)[:-](\d\d)Z`)
	unixStamp = regexp.MustCompile(`-(1\d{9})(?:\.zip)?$`)
)

func takenAt(name string, written time.Time) time.Time {
	if m := rkeStamp.FindStringSubmatch(name); m != nil {
		if taken, err := time.Parse(time.RFC3339, strings.Join(m[1:], ":")+"Z"); err == nil {
			return taken
		}
	}
	if m := unixStamp.FindStringSubmatch(name); m != nil {
		seconds, _ := strconv.ParseInt(m[1], 10, 64)
		return time.Unix(seconds, 0)
	}
	return written
}

func (run *Run) withSnapshot(name string, use func(etcdfiles.Snapshot) error) error {
	file, size, err := run.openSized(name)
	if err != nil {
		return err
	}
	defer file.Close()
	snapshot, err := etcdfiles.OpenSnapshot(file, size)
	if err != nil {
		return err
	}
	return use(snapshot)
}

// snapshotCheck streams a snapshot against its checksum.
func (run *Run) snapshotCheck(ctx context.Context, name string) (facts.SnapshotVerdict, error) {
	verdict := facts.SnapshotVerdict{State: facts.SnapshotSound}
	err := run.withSnapshot(name, func(s etcdfiles.Snapshot) (err error) {
		if s.Entry != nil {
			verdict.Entry, verdict.Unzipped = s.Entry.Name, s.Size
		}
		verdict.Checksum, err = s.Verify(ctx, io.Discard)
		return err
	})
	switch {
	case errors.Is(err, etcdfiles.ErrUnsealed):
		verdict.State = facts.SnapshotUnsealed
	case etcdfiles.Damaged(err) != "":
		verdict.State, verdict.Detail = facts.SnapshotCorrupt, err.Error()
	case err != nil:
		return verdict, facts.ProblemOf(name, err)
	}
	return verdict, nil
}

func (run *Run) snapshotContents(ctx context.Context, name string) (facts.Database, error) {
	var contents etcdfiles.Contents
	err := run.withSnapshot(name, func(s etcdfiles.Snapshot) (err error) {
		contents, err = s.Contents(ctx)
		return err
	})
	if err != nil {
		return facts.Database{}, facts.ProblemOf(name, err)
	}
	return run.withTokenFit(ctx, contents), nil
}
