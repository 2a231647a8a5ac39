package fixes

import (
	"os"
	"strings"
	"testing"

	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/plan"
)

const maskedLog = "first\npassword: '[redacted]'\nlast\n"

func (f fixture) freeSpace() plan.Plan {
	p := planOf(f.emptyLog())
	p.FreesSpace = true
	return p
}

func TestALogIsEmptiedOnlyOnceItsTailIsSaved(t *testing.T) {
	f := newHost(t)
	t.Setenv(kindVariable, "truncate")
	f.killAt(1, false)
	f.wantFile(logPath, logText)
	f.wantFile("/state/fixes/1/evidence-1", maskedLog)
	f.wantHistory(Interrupted)

	f.write(logPath, strings.Repeat("an old line\n", 20_000)+"last\n")
	f.apply(f.freeSpace(), quiet(), Done)
	f.wantFile(logPath, "")
	if tail := f.read("/state/fixes/2/evidence-1"); !strings.HasPrefix(tail, "an old line\n") || !strings.HasSuffix(tail, "last\n") || len(tail) > 64<<10 {
		t.Errorf("%d bytes were saved", len(tail))
	}
	f.undoRefused("2", "refuse.not-undoable")
}

func TestOnlyThePreviewedLogIsEmptied(t *testing.T) {
	for name, swap := range map[string]func(fixture, *plan.Truncate){
		"rotated": func(f fixture, _ *plan.Truncate) {
			f.must(os.Rename(f.path(logPath), f.path(logPath+".1")))
			f.write(logPath, logText)
		},
		"a symlink": func(f fixture, _ *plan.Truncate) {
			f.must(os.Rename(f.path(logPath), f.path("/data")))
			f.must(os.Symlink(f.path("/data"), f.path(logPath)))
		},
		"a hard link": func(f fixture, _ *plan.Truncate) { f.must(os.Link(f.path(logPath), f.path("/data"))) },
		"an audit log": func(f fixture, step *plan.Truncate) {
			step.Path = "/var/log/kube-audit.log"
			f.must(os.Rename(f.path(logPath), f.path(step.Path)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newHost(t)
			p := f.freeSpace()
			swap(f, plan.As[*plan.Truncate](p.Steps[0]))
			f.refused(p, quiet(), "refuse.not-that-log")
			f.wantFile(plan.As[*plan.Truncate](p.Steps[0]).Path, logText)
		})
	}
}

// onFullDisk is an engine whose disk has room only once the log is empty, and then only if that helps.
func (f fixture) onFullDisk(helps bool) *Engine {
	e := f.engine()
	e.Machine.Disk = func(string) (change.Disk, error) {
		if helps && f.read(logPath) == "" {
			return change.Disk{Size: 1 << 40, Free: 1 << 30}, nil
		}
		return change.Disk{Size: 1 << 40}, nil
	}
	return e
}

func TestAFullDiskIsJournalledInMemoryUntilItHasRoom(t *testing.T) {
	f := newHost(t)
	f.apply(planOf(f.addHost()), quiet(), Done)
	record, err := f.onFullDisk(true).Apply(t.Context(), f.freeSpace(), atStep(0, func() {
		f.wantFile("/run/wizard/fixes/2/evidence-1", maskedLog)
		f.wantContent("/state/fixes/2", "")
		f.wantHistory(Applying, Done)
	}))
	f.must(err)
	f.wantContent("/run/wizard/fixes/2", "")
	f.wantFile(strings.TrimPrefix(record.Steps[0].Evidence, f.root), maskedLog)
	f.must(os.RemoveAll(f.path("/run/wizard")))
	f.wantHistory(Done, Done)
}

func TestAJournalLeftInMemoryKeepsItsPlaceInTheHistory(t *testing.T) {
	f := newHost(t)
	_, err := f.onFullDisk(false).Apply(t.Context(), f.freeSpace(), quiet())
	f.must(err)
	f.wantContent("/state", "")
	if id := f.apply(f.driverFix(), quiet(), Verified).ID; id != "2" {
		t.Errorf("the next fix is %s", id)
	}
	f.wantHistory(Verified, Done)
}

func TestOnlyAFixThatFreesSpaceIsJournalledInMemory(t *testing.T) {
	f := newHost(t)
	f.must(os.MkdirAll(f.path("/state"), 0o700))
	f.must(os.Symlink("nowhere", f.path("/state/fixes"))) // no directory can be made, as without inodes
	f.refused(planOf(f.addHost()), quiet(), "refuse.cannot-journal")
	f.apply(f.freeSpace(), quiet(), Done)
	f.wantHistory(Done)
}
