package change

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const (
	dataDir = "/var/lib/etcd"
	db      = dataDir + "/member/snap/db"
	wal     = dataDir + "/member/wal/0.wal"
	copies  = "/state/safeguard"
	copied  = copies + "/1"
)

var etcdData = plan.Safeguard{Closed: dataDir}

// newMember has 12 bytes of data, and this test's process as its only one.
func newMember(t *testing.T) *fixture {
	f := newFixture(t)
	f.create(db, "pages")
	f.create(wal, "entries")
	f.symlink("/proc/"+strconv.Itoa(os.Getpid()), "/proc/self")
	return f
}

func (f *fixture) safeguard(s plan.Safeguard, progress func(done, total int64)) error {
	return f.machine.Safeguard(f.Context(), s, f.path(copied), progress)
}

func unwatched(_, _ int64) {}

func (f *fixture) wantRefusal(err error, id string) msg.Message {
	f.Helper()
	if err == nil || facts.Explain(err).Message.ID != id {
		f.Fatalf("got %v, want %s", err, id)
	}
	f.wantEntries(copies, 0)
	return facts.Explain(err).Message
}

func (f *fixture) holdOpen(path string) {
	file, err := os.OpenFile(f.path(path), os.O_RDWR, 0)
	f.must(err)
	f.Cleanup(func() { _ = file.Close() })
}

func TestSafeguardCopiesAllAsItIs(t *testing.T) {
	f := newMember(t)
	f.create("/disk/ssl/ca.pem", "ca")
	f.symlink("/etc/ssl", "../disk/ssl")
	f.symlink(dataDir+"/latest", "member/snap/db")
	f.holdOpen("/etc/ssl/ca.pem") // only the data directory must be closed
	written := time.Date(2021, 3, 4, 5, 6, 7, 0, time.UTC)
	f.must(errors.Join(os.Chmod(f.path(db), 0o640), os.Chtimes(f.path(db), written, written)))

	var last [2]int64
	f.must(f.safeguard(plan.Safeguard{Closed: dataDir, Others: []string{"/etc/ssl", "/no/snapshots", ""}},
		func(done, total int64) { last = [2]int64{done, total} }))
	for path, text := range map[string]string{db: "pages", wal: "entries", "/etc/ssl/ca.pem": "ca"} {
		f.wantFile(path, text)
		f.wantFile(copied+path, text)
	}
	f.wantLink(copied+dataDir+"/latest", "member/snap/db")
	f.wantEntries(copies, 1)
	if info := f.stat(copied + db); info.Mode() != 0o640 || !info.ModTime().Equal(written) {
		t.Errorf("the copy has mode %v and time %v", info.Mode(), info.ModTime())
	}
	if mode := f.stat(copied).Mode().Perm(); mode != 0o700 {
		t.Errorf("the copy's directory has mode %v", mode)
	}
	if last != [2]int64{14, 14} {
		t.Errorf("progress ended at %v", last)
	}
}

func TestSafeguardCopiesPathsInsideOneAnother(t *testing.T) {
	f := newMember(t)
	f.create("/disk/snapshots/monday.zip", "zip")
	f.symlink(dataDir+"/snapshots", f.path("/disk/snapshots"))
	f.must(f.safeguard(plan.Safeguard{Closed: dataDir, Others: []string{dataDir + "/member/", dataDir + "/snapshots"}}, unwatched))
	f.must(os.RemoveAll(f.path("/disk")))
	f.wantFile(copied+db, "pages")
	f.wantFile(copied+dataDir+"/snapshots/monday.zip", "zip")
}

func TestSafeguardNamesWhoHoldsTheDataOpen(t *testing.T) {
	f := newMember(t)
	f.holdOpen(wal)
	refusal := f.wantRefusal(f.safeguard(etcdData, unwatched), "refuse.held-open")
	if refusal.Args["pid"] != strconv.Itoa(os.Getpid()) || refusal.Args["process"] == "" {
		t.Errorf("it names %v", refusal.Args)
	}
}

func TestAMembersOwnDatabaseIsStagedOnlyWhileNoOneElseHoldsIt(t *testing.T) {
	f := newMember(t)
	rebuild := plan.Rebuild{Workspace: dataDir + ".wizard-1", Snapshot: db, DataDir: dataDir}
	f.create(db, strings.Repeat("page", 4096))
	f.must(f.machine.Rebuild(f.Context(), rebuild, unwatched))
	f.must(f.machine.Discard(rebuild))
	f.wantRefusal(f.machine.Rebuild(f.Context(), rebuild, func(_, _ int64) { f.holdOpen(db) }), "refuse.held-open")
}

func TestSafeguardDiscardsACopyOfDataInUse(t *testing.T) {
	const changed = "refuse.changed-while-copying"
	for name, tc := range map[string]struct {
		meddle func(*fixture)
		reason string
	}{
		"opened":   {func(f *fixture) { f.holdOpen(db) }, "refuse.held-open"},
		"grown":    {func(f *fixture) { f.create(wal, "entries and more") }, changed},
		"added to": {func(f *fixture) { f.create(dataDir+"/member/wal/1.wal", "") }, changed},
		"rewritten": {func(f *fixture) {
			f.create(db, "PAGES")
			f.must(os.Chtimes(f.path(db), time.Time{}, time.Now().Add(time.Hour)))
		}, changed},
	} {
		t.Run(name, func(t *testing.T) {
			f := newMember(t)
			f.wantRefusal(f.safeguard(etcdData, func(_, _ int64) { tc.meddle(f) }), tc.reason)
		})
	}
}

func TestSafeguardDiscardsACopyThatReadsBackWrong(t *testing.T) {
	f := newMember(t)
	err := f.safeguard(etcdData, func(_, _ int64) { f.create(copied+partialSuffix+db, "paXes") })
	f.wantRefusal(err, "error.unexpected")
	f.wantFile(db, "pages")
}

func TestSafeguardCanBeCancelled(t *testing.T) {
	f := newMember(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := f.machine.Safeguard(ctx, etcdData, f.path(copied), func(_, _ int64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	f.wantEntries(copies, 0)
}

func TestSafeguardNeedsSomethingToCopy(t *testing.T) {
	f := newMember(t)
	f.wantRefusal(f.safeguard(plan.Safeguard{Others: []string{"/no/snapshots"}}, unwatched), "problem.missing")
	f.wantRefusal(f.safeguard(plan.Safeguard{Closed: "/no/data", Others: []string{dataDir}}, unwatched), "problem.missing")
}

func TestSafeguardNeedsARealDiskWithRoomToSpare(t *testing.T) {
	f := newMember(t)
	f.onDisk(Disk{Size: 1000, Free: 1000, InMemory: true})
	f.wantRefusal(f.safeguard(etcdData, unwatched), "refuse.tmpfs")
	f.onDisk(Disk{Size: 1000, Free: 161})
	if args := f.wantRefusal(f.safeguard(etcdData, unwatched), "refuse.no-room").Args; args["need"] != "12B" || args["spare"] != "11B" {
		t.Errorf("it says %v", args)
	}
	f.onDisk(Disk{Size: 1000, Free: 162})
	f.must(f.safeguard(etcdData, unwatched))
}

func TestTheKernelIsAskedAboutTheDiskByDefault(t *testing.T) {
	f := newFixture(t)
	f.machine.Disk = nil
	err := f.machine.EnsureRoom(f.path("/"), 1<<62, 0)
	if refusal, ok := errors.AsType[*msg.Error](err); !ok || refusal.Message.ID != "refuse.no-room" && refusal.Message.ID != "refuse.tmpfs" {
		t.Errorf("4 EiB fit: %v", err)
	}
}
