package probes_test

import (
	"path"
	"slices"
	"testing"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/nodetest"
)

func TestSnapshotsAreListedNewestFirst(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t)
	if found := ask(t, n, facts.Snapshots, "/snapshots"); len(found) > 0 {
		t.Errorf("with no directory: %+v", found)
	}
	for _, name := range []string{"a-old.zip", "b-new", "c.part", "d.rkestate", ".hidden", "dir/inside"} {
		n.Write("/snapshots/"+name, "x")
	}
	n.Age("/snapshots/b-new", time.Minute)
	var names []string
	for _, snapshot := range ask(t, n, facts.Snapshots, "/snapshots") {
		names = append(names, path.Base(snapshot.Path))
	}
	if !slices.Equal(names, []string{"b-new", "a-old.zip"}) {
		t.Errorf("got %q", names)
	}
}

func TestASnapshotIsReadAgainstItsChecksum(t *testing.T) {
	t.Parallel()
	n, sound := nodetest.New(t), nodetest.Snapshot()
	for name, c := range map[string]struct {
		content string
		want    facts.SnapshotState
	}{
		"plain":          {sound, facts.SnapshotSound},
		"packed.zip":     {nodetest.Zip("/backup/packed", sound), facts.SnapshotSound},
		"copied":         {nodetest.Database(), facts.SnapshotUnsealed},
		"cut-short":      {sound[:3000], facts.SnapshotUnsealed},
		"flipped":        {"X" + sound[1:], facts.SnapshotCorrupt},
		"empty":          {"", facts.SnapshotCorrupt},
		"not-a.zip":      {sound, facts.SnapshotSound},
		"unnamed-zip":    {nodetest.Zip("/backup/packed", sound), facts.SnapshotSound},
		"only-state.zip": {nodetest.Zip("/etc/kubernetes/a.rkestate", sound), facts.SnapshotCorrupt},
	} {
		n.Write("/snapshots/"+name, c.content)
		if got := ask(t, n, facts.SnapshotCheck, "/snapshots/"+name); got.State != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
	if got, err := facts.SnapshotCheck.Ask(n.NewRun(t.Context()), "/snapshots/gone"); !facts.Is(err, facts.Missing) {
		t.Errorf("a file that is gone: %+v, %v", got, err)
	}
}

func TestStraySnapshotsAreKnownByTheirContentAndDatedByTheirNames(t *testing.T) {
	t.Parallel()
	n, sound := nodetest.New(t), nodetest.Snapshot()
	n.Append("/proc/self/mounts", "auto /root/nas autofs rw 0 0")
	for file, content := range map[string]string{
		"/var/backups/kube_etcd/etcd-1/snapshot.db": sound, "/data/backup/on-demand-ash-1700000000.zip": nodetest.Zip("x", sound), "/root/etcd-cut.db": sound[:9000],
		"/root/metadata.db": nodetest.Database(), "/root/etcd.txt": "notes", "/tmp/backup/snapshot.db": sound, "/root/nas/snapshot.db": sound,
	} {
		n.Write(file, content)
	}
	n.Age("/root/etcd-cut.db", time.Minute)
	var paths []string
	found := ask(t, n, facts.StraySnapshots, facts.None{})
	for _, snapshot := range found {
		paths = append(paths, snapshot.Path)
	}
	if want := []string{"/root/etcd-cut.db", "/var/backups/kube_etcd/etcd-1/snapshot.db", "/data/backup/on-demand-ash-1700000000.zip"}; !slices.Equal(paths, want) || found[2].Modified.Unix() != 1700000000 {
		t.Errorf("got %+v", found)
	}
}
