package fixes

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"k8s-wizard/internal/plan"
)

const (
	rootVariable   = "WIZARD_TEST_ROOT"
	reportVariable = "WIZARD_TEST_DIE_AT"
	kindVariable   = "WIZARD_TEST_KIND"
	undoVariable   = "WIZARD_TEST_UNDO"
)

// TestMain lets the test binary be a wizard that kills itself at one progress report.
func TestMain(m *testing.M) {
	if root := os.Getenv(rootVariable); root != "" {
		dieWhileApplying(fixture{new(testing.T), root})
	}
	m.Run()
}

func dieWhileApplying(f fixture) {
	var p plan.Plan
	switch kind := os.Getenv(kindVariable); {
	case os.Getenv(undoVariable) == "true":
		p, _ = f.engine().PlanUndo(context.Background(), "")
	case kind == "":
		p = f.driverFix()
	case objectKinds[kind].step.Action != nil:
		p = planOf(objectKinds[kind].step)
	case kind == "truncate":
		p = f.freeSpace()
	default:
		p = planOf(kinds[kind].step(f))
	}
	left, _ := strconv.Atoi(os.Getenv(reportVariable))
	_, _ = f.engine().Apply(context.Background(), p, watching(func(Record) {
		if left--; left < 0 {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	}))
	os.Exit(1)
}

// killAt runs that wizard. Report 0 comes before any step, and report n as step n is about to act.
func (f fixture) killAt(report int, undo bool) {
	f.Helper()
	f.killBy(f.Context(), report, undo)
}

// killBy also kills it as soon as ctx ends.
func (f fixture) killBy(ctx context.Context, report int, undo bool) {
	f.Helper()
	self, err := os.Executable()
	f.must(err)
	child := exec.CommandContext(ctx, self)
	child.Env = append(os.Environ(), rootVariable+"="+f.root, reportVariable+"="+strconv.Itoa(report), undoVariable+"="+strconv.FormatBool(undo))
	if output, err := child.CombinedOutput(); err == nil || err.Error() != "signal: killed" {
		f.Fatalf("the wizard was not killed: %v\n%s", err, output)
	}
	_ = os.Remove(f.path("/calls")) // only what comes after matters
}

func TestAFixKilledAtAnyStepCanBeUndone(t *testing.T) {
	restarts := []string{reloadCall, restartCall}
	for report, want := range []struct {
		state State
		file  string
		calls []string
	}{
		{Interrupted, broken, nil},
		{Interrupted, broken, nil},
		// A reboot may have loaded the edit, so the undo restarts what the fix never got to.
		{Interrupted, repaired, restarts},
		{Interrupted, repaired, restarts},
		{Unverified, repaired, restarts},
	} {
		t.Run(strconv.Itoa(report), func(t *testing.T) {
			f := newFixture(t)
			f.killAt(report, false)
			f.wantHistory(want.state)
			f.wantFile(configPath, want.file)
			f.undo("")
			f.wantFile(configPath, broken)
			f.wantCalls(want.calls...)
			f.wantHistory(Done, Undone)
		})
	}
}

func TestAFixKilledBetweenItsEditAndTheJournalCanBeUndone(t *testing.T) {
	f := newFixture(t)
	f.killAt(1, false)
	f.write(configPath, repaired)
	f.undo("")
	f.wantFile(configPath, broken)
	f.wantCalls(reloadCall, restartCall)
}

func TestAnUndoKilledAtAnyStepCanBeRetried(t *testing.T) {
	for report := range 4 {
		t.Run(strconv.Itoa(report), func(t *testing.T) {
			f := newFixture(t)
			f.apply(f.driverFix(), quiet(), Verified)
			f.killAt(report, true)
			f.wantHistory(Interrupted, Verified)
			f.undo("")
			f.wantFile(configPath, broken)
			f.wantCalls(reloadCall, restartCall)
		})
	}
}

func TestAnUndoKilledAsItEndsIsComplete(t *testing.T) {
	f := newFixture(t)
	f.apply(f.driverFix(), quiet(), Verified)
	f.killAt(4, true)
	f.wantHistory(Done, Undone)
}

func TestAKilledFixStaysInterruptedWhileAnotherRuns(t *testing.T) {
	f := newFixture(t)
	f.killAt(2, false)
	f.apply(planOf(f.addHost()), atStep(0, func() { f.wantHistory(Applying, Interrupted) }), Done)
}

func TestAWriteInPlaceThatWasNotCutToSizeCanBeUndone(t *testing.T) {
	f := newFixture(t)
	f.killAt(1, false)
	f.write(configPath, repaired+"\n\n")
	f.undo("")
	f.wantFile(configPath, broken)
}

func TestAPanicInAStepIsAFailedStep(t *testing.T) {
	f := newFixture(t)
	bugs := 1
	f.apply(f.driverFix(), atStep(0, func() {
		if bugs--; bugs == 0 {
			panic("a bug")
		}
	}), RolledBack)
	f.wantFile(configPath, broken)
}
