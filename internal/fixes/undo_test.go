package fixes

import (
	"errors"
	"os"
	"strings"
	"testing"

	"k8s-wizard/internal/plan"
)

func TestUndoRestoresTheFileAndRestartsAgain(t *testing.T) {
	f := newFixture(t)
	f.apply(f.driverFix(), quiet(), Verified)
	f.undo("")
	f.wantFile(configPath, broken)
	f.wantCalls(reloadCall, restartCall, reloadCall, restartCall)
	f.wantHistory(Done, Undone)
	f.undoRefused("", "refuse.nothing-to-undo")
	f.undoRefused("1", "refuse.not-undoable")
	f.undoRefused("2", "refuse.not-undoable")
	_, err := f.engine().PlanUndo(t.Context(), "../1")
	if _, unknown := errors.AsType[*UnknownFixError](err); !unknown {
		t.Errorf("an unknown ID gives %v", err)
	}
}

func TestUndoRestoresAnyBytes(t *testing.T) {
	for name, original := range map[string]string{
		"empty":                    "",
		"CRLF and no last newline": "127.0.0.1 localhost\r\n::1 localhost",
		"GBK":                      "# \xd6\xf7\xbb\xfa\n",
		"a secret":                 "# token=" + secret + "\n",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.write(hostsPath, original)
			f.apply(planOf(f.addHost()), quiet(), Done)
			if now := f.read(hostsPath); !strings.HasPrefix(now, original) || !strings.Contains(now, "node7") {
				t.Errorf("the edit left %q", now)
			}
			f.undo("")
			f.wantFile(hostsPath, original)
		})
	}
}

func TestUndoMovesANewFileIntoTheBackups(t *testing.T) {
	f := newFixture(t)
	const path = "/etc/docker/daemon.json"
	f.apply(planOf(f.pinned(path, plan.Edit{Replace: &plan.Content{Text: "{}\n"}})), quiet(), Done)
	f.wantFile(path, "{}\n")
	f.undo("")
	if f.exists(path) {
		t.Error("the file is still there")
	}
	f.wantFile("/state/fixes/2/backup-1", "{}\n")
}

func TestUndoStopsWhatWasStarted(t *testing.T) {
	f := newFixture(t)
	f.apply(planOf(plan.Do(plan.Enable, kubelet), plan.Do(plan.Start, kubelet)), quiet(), Done)
	f.undo("")
	f.wantCalls("enable kubelet.service", "--no-block start kubelet.service", "stop kubelet.service", "disable kubelet.service")
}

func TestUndoGoesNewestFirst(t *testing.T) {
	f := newFixture(t)
	f.apply(f.driverFix(), quiet(), Verified)
	stale := f.planUndo("1")
	f.apply(planOf(f.addHost()), quiet(), Done)
	if first := f.undoRefused("1", "refuse.newer-first").Message.Args["id"]; first != "2" {
		t.Errorf("it asks for fix %q first", first)
	}
	f.refused(stale, quiet(), "refuse.newer-first")
	f.undo("")
	f.wantFile(hostsPath, hosts)
	f.wantFile(configPath, repaired)
	f.undo("")
	f.wantFile(configPath, broken)
}

func TestAFixThatCanNeverBeUndoneDoesNotBarOlderOnes(t *testing.T) {
	for reason, path := range map[string]string{"refuse.file-changed": hostsPath, "refuse.backup-damaged": "/state/fixes/2/backup-1"} {
		t.Run(reason, func(t *testing.T) {
			f := newFixture(t)
			f.apply(f.driverFix(), quiet(), Verified)
			f.apply(planOf(f.addHost()), quiet(), Done)
			f.write(path, "something else\n")
			f.undoRefused("", reason)
			f.undo("1")
			f.wantFile(configPath, broken)
		})
	}
}

func TestUndoRefusesAFileChangedSince(t *testing.T) {
	f := newFixture(t)
	f.apply(f.driverFix(), quiet(), Verified)
	previewed := f.planUndo("")
	f.write(configPath, repaired+"maxPods: 250\n")
	diff := f.undoRefused("", "refuse.file-changed").Detail
	if !strings.Contains(diff, "+maxPods: 250") || strings.Contains(diff, "-cgroupDriver") || strings.Contains(diff, secret) {
		t.Errorf("the difference is %q", diff)
	}
	f.refused(previewed, quiet(), "refuse.file-changed")
	f.wantFile(configPath, repaired+"maxPods: 250\n")
	f.wantHistory(Verified)
}

func TestUndoRefusesAMissingBackup(t *testing.T) {
	f := newFixture(t)
	f.apply(f.driverFix(), quiet(), Verified)
	previewed := f.planUndo("")
	f.must(os.Remove(f.path("/state/fixes/1/backup-1")))
	f.refused(previewed, quiet(), "refuse.backup-damaged")
	f.wantFile(configPath, repaired)
}

func TestAnUndoThatFailedHalfWayCanBeRetried(t *testing.T) {
	f := newFixture(t)
	f.apply(f.driverFix(), quiet(), Verified)
	f.write("/fail-daemon-reload", "Connection timed out")
	f.apply(f.planUndo(""), quiet(), Failed)
	f.wantCalls(reloadCall, restartCall, reloadCall)
	f.must(os.Remove(f.path("/fail-daemon-reload")))
	f.undo("")
	f.wantFile(configPath, broken)
	f.wantCalls(reloadCall, restartCall)
	f.wantHistory(Done, Failed, Undone)
}

func TestAnUndoWhoseSafetyCopyFailsChangesNothing(t *testing.T) {
	f := newFixture(t)
	p := f.driverFix()
	p.BeforeUndo = []plan.Step{{Action: &plan.Safeguard{Closed: "/data"}}}
	f.apply(p, quiet(), Verified)
	f.apply(f.planUndo(""), quiet(), RolledBack)
	f.wantFile(configPath, repaired)
	f.write("/data/wal", "entries")
	f.undo("")
	f.wantFile("/state/safeguard/3/data/wal", "entries")
	f.wantFile(configPath, broken)
}
