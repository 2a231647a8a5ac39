package fixes

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/redact"
)

func TestAFixEditsRestartsAndIsVerified(t *testing.T) {
	f := newFixture(t)
	f.apply(f.driverFix(), quiet(), Verified)
	f.wantFile(configPath, repaired)
	f.wantCalls(reloadCall, restartCall)
	f.wantHistory(Verified)
}

func TestAFixThatDoesNotHoldCanBeUndone(t *testing.T) {
	f := newFixture(t)
	hooks := quiet()
	hooks.Verify = func() State {
		f.wantHistory(Unverified) // what a wizard killed now would leave
		return FailedVerification
	}
	f.apply(f.driverFix(), hooks, FailedVerification)
	f.undo("")
	f.wantFile(configPath, broken)
}

func TestBackupAndJournalAreOnDiskBeforeAStepActs(t *testing.T) {
	f := newFixture(t)
	var beforeEdit, duringRestart Record
	f.apply(f.driverFix(), atStep(0, func() {
		f.wantFile(configPath, broken)
		f.must(json.Unmarshal([]byte(f.read("/state/fixes/1/journal.json")), &beforeEdit))
		f.wantFile("/state/fixes/"+beforeEdit.Steps[0].Backup, broken)
	}), Verified)
	if entry := beforeEdit.Steps[0]; entry.State != Started || entry.SHA256 != previewed(repaired).SHA256 {
		t.Errorf("before the edit, its entry was %+v", entry)
	}
	f.must(json.Unmarshal([]byte(f.read("/journal-at-restart")), &duringRestart))
	if steps := duringRestart.Steps; steps[1].State != Finished || steps[2].State != Started {
		t.Errorf("systemctl restart saw the entries %+v", steps)
	}
}

func TestAFileChangedSinceThePreviewStopsTheFixBeforeAnyStep(t *testing.T) {
	f := newFixture(t)
	p := planOf(f.addHost(), plan.Do(plan.Restart, kubelet), f.setDriver("systemd"))
	f.write(configPath, broken+"maxPods: 250\n")
	refusal := f.refused(p, quiet(), "refuse.file-changed")
	if !strings.Contains(refusal.Detail, "+maxPods: 250") || strings.Contains(refusal.Detail, secret) {
		t.Errorf("the difference is %q", refusal.Detail)
	}
	f.wantFile(hostsPath, hosts)
	f.wantCalls()
	f.wantHistory()
}

func TestAChangedSecretStopsTheFixWithoutBeingShown(t *testing.T) {
	f := newFixture(t)
	p := f.driverFix()
	f.write(configPath, strings.Replace(broken, secret, "an0ther-Pa55w0rd", 1))
	if refusal := f.refused(p, quiet(), "refuse.file-changed-unseen"); refusal.Detail != "" {
		t.Errorf("it shows %q", refusal.Detail)
	}
}

func TestAFileChangedWhileItsBackupIsSavedIsNotOverwritten(t *testing.T) {
	f := newFixture(t)
	const theirs = "maxPods: 250\n"
	record := f.apply(planOf(f.addHost(), f.setDriver("systemd")), atStep(1, func() { f.write(configPath, theirs) }), RolledBack)
	f.wantRefusal(record.Failure, "refuse.file-changed")
	f.wantFile(configPath, theirs)
	f.wantFile(hostsPath, hosts)
}

func TestAFailedRecheckTouchesNothing(t *testing.T) {
	f := newFixture(t)
	hooks := quiet()
	hooks.Recheck = func(plan.Plan) error { return msg.Fail("refuse.no-longer") }
	f.refused(f.driverFix(), hooks, "refuse.no-longer")
	f.wantFile(configPath, broken)
	f.wantHistory()
}

func TestSecretsAreInPrivateBackupsOnly(t *testing.T) {
	f := newFixture(t)
	f.write("/fail-restart", "cannot log in: password="+secret)
	record := f.apply(f.driverFix(), quiet(), Failed)
	if detail := record.Failure.Detail; !strings.Contains(detail, "cannot log in") || strings.Contains(detail, secret) {
		t.Errorf("the failure says %q", detail)
	}
	f.must(os.Remove(f.path("/fail-restart")))
	f.undo("")
	backups := 0
	f.must(filepath.Walk(f.path("/state"), func(path string, info fs.FileInfo, err error) error {
		f.must(err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		if text, _ := os.ReadFile(path); strings.Contains(string(text), secret) {
			if backups++; !strings.HasPrefix(info.Name(), "backup-") {
				t.Errorf("%s holds the secret", path)
			}
		}
		return nil
	}))
	if backups != 2 {
		t.Errorf("%d files hold the secret, want the fix's backup and the undo's", backups)
	}
}

func TestAnEditThatCannotBeMadeIsRefused(t *testing.T) {
	for name, step := range map[string]func(fixture) plan.Step{
		"it would write a mask": func(f fixture) plan.Step {
			return f.pinned(configPath, plan.Edit{Replace: &plan.Content{Text: redact.Secrets(repaired)}})
		},
		"the file does not parse": func(f fixture) plan.Step {
			return f.pinned(configPath, plan.Edit{Set: &plan.SetKey{Format: conf.JSON, Key: []string{"debug"}, Value: "true"}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.refused(planOf(step(f)), quiet(), "refuse.cannot-edit")
			f.wantFile(configPath, broken)
		})
	}
}

func TestAFailedRestartLeavesTheFixUndoable(t *testing.T) {
	f := newFixture(t)
	f.write("/fail-daemon-reload", "Access denied")
	record := f.apply(f.driverFix(), quiet(), Failed)
	if !record.Undoable() || record.Steps[1].State != StepFailed || record.Steps[2].State != Pending {
		t.Errorf("the record is %+v", record)
	}
	f.wantFile(configPath, repaired)
	f.wantCalls(reloadCall)
}

func TestAJournalThatFailsBeforeAnyRestartRollsBack(t *testing.T) {
	f := newFixture(t)
	record := f.apply(f.driverFix(), atStep(0, f.breakJournal), RolledBack)
	f.wantRefusal(record.Failure, "refuse.cannot-journal")
	f.wantFile(configPath, broken)
	f.wantCalls()
}

func TestAnUnwritableStateDirectoryRefusesTheFix(t *testing.T) {
	f := newFixture(t)
	f.write("/state", "a file, so that root cannot write below it either")
	f.refused(f.driverFix(), quiet(), "refuse.cannot-journal")
	f.wantFile(configPath, broken)
	f.wantCalls()
}

// pausedCopy stops a service for a copy, and then goes on to edit.
func (f fixture) pausedCopy() plan.Plan {
	f.write("/data/wal", "entries")
	resume := plan.Do(plan.Start, kubelet)
	resume.Always = true
	return planOf(plan.Do(plan.Stop, kubelet), plan.Step{Action: &plan.Safeguard{Closed: "/data"}}, resume, f.addHost())
}

func TestACleanUpRunsWhateverWentWrong(t *testing.T) {
	for name, sabotage := range map[string]func(fixture, context.CancelFunc){
		"problem.missing":       func(f fixture, _ context.CancelFunc) { f.must(os.RemoveAll(f.path("/data"))) },
		"refuse.cancelled":      func(_ fixture, cancel context.CancelFunc) { cancel() },
		"refuse.cannot-journal": func(f fixture, _ context.CancelFunc) { f.breakJournal() },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			record, err := f.engine().Apply(ctx, f.pausedCopy(), atStep(0, func() { sabotage(f, cancel) }))
			f.must(err)
			f.wantState(record, Failed)
			f.wantRefusal(record.Failure, name)
			f.wantCalls("stop kubelet.service", "--no-block start kubelet.service")
			f.wantFile(hostsPath, hosts)
			if copies, _ := os.ReadDir(f.path("/state/safeguard")); len(copies) > 0 {
				t.Errorf("it left %v", copies)
			}
		})
	}
}

func TestAFailedCleanUpDoesNotHideTheFirstFailure(t *testing.T) {
	f := newFixture(t)
	f.write("/fail-stop", "first")
	f.write("/fail-start", "second")
	record := f.apply(f.pausedCopy(), quiet(), Failed)
	if !strings.Contains(record.Failure.Detail, "first") || record.Steps[2].State != StepFailed {
		t.Errorf("it failed with %v, and the entries %+v", record.Failure, record.Steps)
	}
}

func TestACopySparesEarlierOnesAndClearsAbandonedOnes(t *testing.T) {
	f := newFixture(t)
	f.write("/state/safeguard/1/data/wal", "of a fix whose journal was deleted")
	f.write("/state/safeguard/7.partial/data/wal", "ent")
	record := f.apply(f.pausedCopy(), quiet(), Done)
	f.wantFile(strings.TrimPrefix(record.Steps[1].Copy, f.root)+"/data/wal", "entries")
	f.wantFile("/state/safeguard/1/data/wal", "of a fix whose journal was deleted")
	if f.exists("/state/safeguard/7.partial") {
		t.Error("the abandoned copy is still there")
	}
}

func TestCancellingNeverLeavesHalfAFix(t *testing.T) {
	for step := range 3 {
		t.Run("at step "+strconv.Itoa(step), func(t *testing.T) {
			f := newFixture(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			record, err := f.engine().Apply(ctx, f.driverFix(), atStep(step, cancel))
			f.must(err)
			f.wantState(record, Verified)
			f.wantFile(configPath, repaired)
			f.wantCalls(reloadCall, restartCall)
		})
	}
	t.Run("during the recheck", func(t *testing.T) {
		f := newFixture(t)
		ctx, cancel := context.WithCancel(t.Context())
		hooks := quiet()
		hooks.Recheck = func(plan.Plan) error { cancel(); return nil }
		_, err := f.engine().Apply(ctx, f.driverFix(), hooks)
		f.wantRefusal(err, "refuse.cancelled")
		f.wantFile(configPath, broken)
		f.wantHistory()
	})
}

func TestOneFixAtATimeWhateverTheStateDirectory(t *testing.T) {
	f := newFixture(t)
	other := f.engine()
	other.StateDir = f.path("/elsewhere")
	var err error
	f.apply(f.driverFix(), atStep(1, func() {
		_, err = other.Apply(t.Context(), planOf(f.addHost()), quiet())
		f.wantHistory(Applying)
	}), Verified)
	if holder := f.wantRefusal(err, "refuse.locked").Message.Args["pid"]; holder != strconv.Itoa(os.Getpid()) {
		t.Errorf("the holder is said to be %q", holder)
	}
	f.wantFile(hostsPath, hosts)
	f.apply(planOf(f.addHost()), quiet(), Done)
}
