package fixes

import (
	"os"
	"strconv"
	"syscall"
	"testing"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/plan"
)

const (
	newPath     = "/etc/sysctl.d/90-forward.conf"
	statePath   = "/var/lib/kubelet/cpu_manager_state"
	forwardKey  = "net.ipv4.ip_forward"
	forwardPath = "/proc/sys/net/ipv4/ip_forward"
	swapsPath   = "/proc/swaps"
	swapOn      = "Filename Type\n/swap\tfile\n/swap2\tfile\n"
	swapOff     = "Filename Type\n/swap2\tfile\n"
	certPath    = "/pki/server.crt"
	keyPath     = "/pki/etcd/server.key"
	logPath     = "/var/log/messages"
	logText     = "first\npassword: " + secret + "\nlast\n"
)

// newHost adds what the steps beyond edits and services act on. Its programs only change its own files.
func newHost(t *testing.T) fixture {
	f := newFixture(t)
	f.write("/proc/self/mounts", "/dev/vda1 / ext4 rw 0 0\n")
	for path, text := range map[string]string{
		statePath: "torn", forwardPath: "0\n", swapsPath: swapOn, certPath: "old", keyPath: secret, logPath: logText,
	} {
		f.write(path, text)
	}
	f.program("swapoff", `printf '`+swapOff+`' >"$root/proc/swaps"`)
	f.program("swapon", `printf '`+swapOn+`' >"$root/proc/swaps"`)
	f.program("renew", `printf new >"$root`+certPath+`"; rm "$root`+keyPath+`"`)
	return f
}

func (f fixture) program(name, script string) {
	syscall.ForkLock.RLock() // a child forked meanwhile would make it "text file busy"
	defer syscall.ForkLock.RUnlock()
	f.write("/usr/sbin/"+name, "#!/bin/sh\nroot=${0%/usr/sbin/*}\n"+script+"\n")
	f.must(os.Chmod(f.path("/usr/sbin/"+name), 0o700))
}

func (f fixture) createFile() plan.Step {
	return f.pinned(newPath, plan.Edit{Mode: 0o640, Changes: []conf.Change{{Op: conf.Put, Format: conf.Sysctl, Key: []string{forwardKey}, Value: "1"}}})
}

func (f fixture) emptyLog() plan.Step {
	info, err := os.Lstat(f.path(logPath))
	f.must(err)
	stat, _ := info.Sys().(*syscall.Stat_t)
	return plan.Step{Action: &plan.Truncate{Path: logPath, Inode: stat.Ino}}
}

var (
	moveState = plan.Step{Action: &plan.MoveAside{Path: statePath}}
	forward   = plan.Step{Action: &plan.Sysctl{Key: forwardKey, From: "0", To: "1"}}
	renew     = plan.Step{Action: &plan.Run{Args: []string{"renew"}, Keep: []string{"/pki"}}}
	stopSwap  = plan.Step{Action: &plan.Run{
		Args: []string{"swapoff", "/swap"}, Undo: []string{"swapon", "/swap"}, Done: &plan.Sign{File: swapsPath, Words: "/swap", Not: true},
	}}
)

// kinds has each step that can be undone, the file it changes, and that file before and after.
var kinds = map[string]struct {
	step                func(fixture) plan.Step
	path, before, after string
}{
	"create": {fixture.createFile, newPath, "", forwardKey + " = 1\n"},
	"move":   {func(fixture) plan.Step { return moveState }, statePath, "torn", ""},
	"sysctl": {func(fixture) plan.Step { return forward }, forwardPath, "0\n", "1\n"},
	"run":    {func(fixture) plan.Step { return stopSwap }, swapsPath, swapOn, swapOff},
	"keep":   {func(fixture) plan.Step { return renew }, certPath, "old", "new"},
}

// wantContent takes an empty text to mean no file.
func (f fixture) wantContent(path, want string) {
	f.Helper()
	if want != "" {
		f.wantFile(path, want)
	} else if f.exists(path) {
		f.Errorf("%s exists", path)
	}
}

func TestEachKindOfStepIsAppliedAndUndone(t *testing.T) {
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			f := newHost(t)
			f.apply(planOf(kind.step(f)), quiet(), Done)
			f.wantContent(kind.path, kind.after)
			f.undo("")
			f.wantContent(kind.path, kind.before)
			f.wantHistory(Done, Undone)
		})
	}
}

func TestEachKindOfStepCanBeUndoneAfterACrash(t *testing.T) {
	for name, kind := range kinds {
		// The journal is the same whether the wizard died just before the step or just after it.
		for _, acted := range []bool{false, true} {
			t.Run(name+"/"+strconv.FormatBool(acted), func(t *testing.T) {
				f := newHost(t)
				t.Setenv(kindVariable, name)
				f.killAt(1, false)
				f.wantContent(kind.path, kind.before)
				if acted {
					journal := f.read("/state/fixes/1/journal.json")
					f.must(os.RemoveAll(f.path("/state")))
					f.apply(planOf(kind.step(f)), quiet(), Done)
					f.write("/state/fixes/1/journal.json", journal)
				}
				f.wantHistory(Interrupted)
				if steps := f.planUndo("").Steps; (len(steps) == 1) != acted {
					t.Errorf("the undo is %+v", steps)
				}
				f.undo("")
				f.wantContent(kind.path, kind.before)
			})
		}
	}
}

func TestEachKindOfStepCanBeFinishedAfterACrashAndStillUndone(t *testing.T) {
	for name, kind := range kinds {
		for _, acted := range []bool{false, true} {
			t.Run(name+"/"+strconv.FormatBool(acted), func(t *testing.T) {
				f := newHost(t)
				f.program("renew", `printf new >"$root`+certPath+`"`)
				t.Setenv(kindVariable, name)
				f.killAt(1, false)
				if acted {
					journal := f.read("/state/fixes/1/journal.json")
					f.must(os.RemoveAll(f.path("/state")))
					f.apply(planOf(kind.step(f)), quiet(), Done)
					f.write("/state/fixes/1/journal.json", journal)
				}
				rest, err := f.engine().PlanFinish(t.Context(), "")
				f.must(err)
				f.apply(rest, quiet(), Done)
				f.wantContent(kind.path, kind.after)
				f.undo("")
				f.wantContent(kind.path, kind.before)
			})
		}
	}
}

func TestTheUndoOfEachKindOfStepCanBeRetriedAfterACrash(t *testing.T) {
	for name, kind := range kinds {
		// Report 1 comes as the reversal is about to act, and report 2 after it, before the restart.
		for report, want := range map[int]string{1: kind.after, 2: kind.before} {
			t.Run(name+"/"+strconv.Itoa(report), func(t *testing.T) {
				f := newHost(t)
				f.apply(planOf(kind.step(f), plan.Do(plan.Restart, kubelet)), quiet(), Done)
				f.killAt(report, true)
				f.wantContent(kind.path, want)
				f.undo("")
				f.wantContent(kind.path, kind.before)
				f.wantCalls(restartCall)
			})
		}
	}
}

func TestNoUndoOverwritesWhatChangedSince(t *testing.T) {
	for name, reason := range map[string]string{
		"create": "refuse.file-changed", "move": "refuse.place-taken", "sysctl": "refuse.sysctl-changed", "keep": "refuse.file-changed-unseen",
	} {
		t.Run(name, func(t *testing.T) {
			f, kind := newHost(t), kinds[name]
			f.apply(planOf(kind.step(f)), quiet(), Done)
			f.write(kind.path, "2\n")
			f.undoRefused("", reason)
			f.wantFile(kind.path, "2\n")
		})
	}
}

func TestNoStepActsBeforeItIsJournalled(t *testing.T) {
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			f := newHost(t)
			broke := false
			f.apply(planOf(kind.step(f)), watching(func(Record) {
				if !broke {
					broke = true
					f.breakJournal()
				}
			}), RolledBack)
			f.wantContent(kind.path, kind.before)
		})
	}
}

func TestWhatWasSoAlreadyIsNotUndone(t *testing.T) {
	for _, name := range []string{"sysctl", "run"} {
		f, kind := newHost(t), kinds[name]
		f.write(kind.path, kind.after)
		f.apply(planOf(kind.step(f)), quiet(), Done)
		f.undo("")
		f.wantFile(kind.path, kind.after)
	}
}
