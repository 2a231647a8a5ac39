package fixes

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/plan"
)

func (f fixture) wantMode(path string, want fs.FileMode) {
	f.Helper()
	info, err := os.Stat(f.path(path))
	f.must(err)
	if info.Mode().Perm() != want {
		f.Errorf("%s has mode %o, want %o", path, info.Mode().Perm(), want)
	}
}

func TestANewFileGetsItsModeAndItsDirectories(t *testing.T) {
	f := newHost(t)
	f.apply(planOf(f.createFile()), quiet(), Done)
	f.wantMode(newPath, 0o640)
	f.wantMode(filepath.Dir(newPath), 0o755)
}

func TestASecretReachesOnlyItsFile(t *testing.T) {
	const typed = "only-words-typed-in"
	f := newFixture(t)
	setting := func(key string) plan.Plan {
		put := conf.Change{Op: conf.Put, Format: conf.YAML, Key: []string{key}, Value: plan.SecretValue}
		return planOf(f.pinned(configPath, plan.Edit{Secret: "token", Changes: []conf.Change{put}}))
	}
	knowing := quiet()
	knowing.Secret = func(handle string) string { return map[string]string{"token": typed}[handle] }

	f.refused(setting("password"), quiet(), "refuse.secret-gone")
	refusal := f.refused(setting("colour"), knowing, "refuse.cannot-edit") // no mask would hide it there
	p := setting("password")
	diff, err := plan.As[*plan.Edit](p.Steps[0]).Diff()
	if !strings.Contains(diff, "-password: '[redacted]'\n+password: '[redacted:new]'\n") {
		t.Errorf("the diff is %q (%v)", diff, err)
	}
	f.apply(p, knowing, Done)
	f.wantFile(configPath, strings.Replace(broken, secret, typed, 1))
	undo, _ := json.Marshal(f.planUndo(""))
	f.undo("")
	f.wantFile(configPath, broken)
	for _, text := range []string{refusal.Error(), string(undo), f.read("/state/fixes/1/journal.json"), f.read("/state/fixes/2/journal.json")} {
		if strings.Contains(text, typed) || strings.Contains(text, secret) {
			t.Errorf("a secret shows in %s", text)
		}
	}
}

func TestADirectoryIsMovedWholeAndReplacesAnEmptyOne(t *testing.T) {
	f := newHost(t)
	f.apply(planOf(plan.Step{Action: &plan.MoveAside{Path: "/pki"}}), quiet(), Done)
	f.wantFile("/state/aside/1"+keyPath, secret)
	f.must(os.Mkdir(f.path("/pki"), 0o755))
	f.undo("")
	f.wantFile(keyPath, secret)
	f.wantMode("/pki", 0o700)
}

func TestAMoveStaysOnItsOwnDisk(t *testing.T) {
	f := newHost(t)
	elsewhere, err := os.MkdirTemp("/dev/shm", "state")
	if err != nil {
		t.Skip("no second file system:", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(elsewhere) })
	if !change.OnAnotherDisk(os.Link(f.path(statePath), elsewhere+"/link")) {
		t.Skip("the temporary directory is on that file system too")
	}
	f.must(os.Symlink(elsewhere, f.path("/state")))
	f.apply(planOf(moveState), quiet(), Done)
	f.wantFile("/var/lib/kubelet/.wizard-aside-1/cpu_manager_state", "torn")
	f.undo("")
	f.wantFile(statePath, "torn")
}

func TestNothingMountedOrOpenIsMoved(t *testing.T) {
	f := newHost(t)
	moving := func(path string) plan.Plan {
		return planOf(f.addHost(), plan.Step{Action: &plan.MoveAside{Path: path}})
	}
	f.write("/proc/self/mounts", "/dev/vdb /pki/etcd xfs rw 0 0\n/dev/vdc /var/lib/kubelet2 xfs rw 0 0\n")
	f.must(os.Symlink("pki", f.path("/linked")))
	for _, path := range []string{"/pki", "/pki/etcd", "/linked/etcd"} {
		f.refused(moving(path), quiet(), "refuse.mount-beneath")
	}
	f.must(os.MkdirAll(f.path("/proc/7/fd"), 0o700))
	f.must(os.Symlink(f.path(statePath), f.path("/proc/7/fd/3")))
	f.refused(moving("/var/lib/kubelet"), quiet(), "refuse.in-use")
	f.wantFile(hostsPath, hosts)

	f.must(os.RemoveAll(f.path("/proc/7")))
	f.apply(moving("/var/lib/kubelet"), quiet(), Done)
}

func TestTheUndoOfAMoveKeepsWhatWasRegenerated(t *testing.T) {
	f := newHost(t)
	f.apply(planOf(plan.Step{Action: &plan.MoveAside{Path: statePath, Regenerated: true}}), quiet(), Done)
	f.write(statePath, "fresh")
	f.undo("")
	f.wantFile(statePath, "torn")
	f.wantFile("/state/aside/2"+statePath, "fresh")
}

func TestAMoveIsRolledBackWhenTheNextFails(t *testing.T) {
	f := newHost(t)
	p := planOf(moveState, plan.Step{Action: &plan.MoveAside{Path: certPath}})
	f.apply(p, atStep(1, func() { f.must(os.Remove(f.path(certPath))) }), RolledBack)
	f.wantFile(statePath, "torn")
}

func TestAMovedFileThatIsLostIsNotCalledUndone(t *testing.T) {
	f := newHost(t)
	f.apply(planOf(moveState), quiet(), Done)
	f.must(os.RemoveAll(f.path("/state/aside")))
	f.undoRefused("", "refuse.backup-damaged")
}

func TestASysctlIsPinnedAndNeverCreated(t *testing.T) {
	f := newHost(t)
	f.write(forwardPath, "2\n")
	f.refused(planOf(forward), quiet(), "refuse.sysctl-changed")
	f.apply(planOf(plan.Step{Action: &plan.Sysctl{Key: "net.ipv4.absent", To: "1"}}), quiet(), RolledBack)
	f.wantContent("/proc/sys/net/ipv4/absent", "")
	if _, err := f.engine().Apply(t.Context(), planOf(plan.Step{Action: &plan.Sysctl{Key: "net/../../../etc/hosts", To: "1"}}), quiet()); err == nil {
		t.Error("a key may lead out of /proc/sys")
	}

	f.apply(planOf(plan.Step{Action: &plan.Sysctl{Key: forwardKey, To: "1"}}), quiet(), Done)
	f.undo("")
	f.wantFile(forwardPath, "2\n")
}

func TestKeptFilesComeBackThoughAServiceWroteThemAnew(t *testing.T) {
	f := newHost(t)
	p, hooks := planOf(renew), quiet()
	p.Verify = []string{"certificates"}
	hooks.Verify = func() State { f.write(keyPath, "regenerated"); return Verified }
	f.apply(p, hooks, Verified)
	f.undo("")
	f.wantFile(keyPath, secret)
	f.wantFile("/state/fixes/2/backup-1-1", "regenerated")
	if strings.Contains(f.read("/state/fixes/1/journal.json")+f.read("/state/fixes/2/journal.json"), secret) {
		t.Error("a journal holds the key")
	}
}

func TestAKeptFileThatWasRemovedComesBackWithItsMode(t *testing.T) {
	f := newHost(t)
	f.apply(planOf(renew), quiet(), Done)
	f.undo("")
	f.wantMode(keyPath, 0o600)
}

func TestASignMayBeACommand(t *testing.T) {
	f := newHost(t)
	f.program("rule", `case $1 in add) : >"$root/rule";; del) rm "$root/rule";; has) [ -e "$root/rule" ];; esac`)
	add := plan.Run{Args: []string{"rule", "add"}, Undo: []string{"rule", "del"}, Done: &plan.Sign{Args: []string{"rule", "has"}}}
	f.apply(planOf(plan.Step{Action: &add}), quiet(), Done)
	f.wantFile("/rule", "")
	f.undo("")
	f.wantContent("/rule", "")
}

func TestACommandThatCannotRunStopsThePlanBeforeItBegins(t *testing.T) {
	f := newHost(t)
	f.program("ufw", "exit 0")
	for reason, runs := range map[string][]plan.Run{
		"problem.missing":  {{Args: []string{"true"}}}, // the machine's own is out of reach
		"refuse.forbidden": {{}, {Args: []string{"/bin/sh", "-c", ":"}}, {Args: []string{"ufw", "reload"}}, {Args: plan.As[*plan.Run](stopSwap).Args, Undo: plan.As[*plan.Run](stopSwap).Undo}},
	} {
		for _, run := range runs {
			_, err := f.engine().Apply(t.Context(), planOf(f.addHost(), plan.Step{Action: &run}), quiet())
			if err == nil || facts.Explain(err).Message.ID != reason {
				t.Errorf("%q: got %v, want %s", run.Args, err, reason)
			}
		}
	}
	f.wantFile(hostsPath, hosts)
}

func TestAUnitIsUnmaskedOnlyIfTheFixMaskedIt(t *testing.T) {
	f := newFixture(t)
	f.must(os.MkdirAll(f.path("/run/systemd/system"), 0o700))
	mask := planOf(plan.Do(plan.Mask, facts.Service{Unit: "a.swap"}))
	f.apply(mask, quiet(), Done)
	f.write("/shown", "LoadState=masked\n")
	f.undo("")
	f.wantCalls("mask a.swap", "unmask a.swap")
	f.apply(mask, quiet(), Done)
	f.undo("")
	f.wantCalls("mask a.swap")
}
