package fixes

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/redact"
)

const (
	configPath = "/etc/kubelet.yaml"
	secret     = "s3cr3t-Pa55w0rd-of-the-registry"
	broken     = "# tuned by hand\ncgroupDriver: cgroupfs # see ticket 12\npassword: " + secret + "\n"
	repaired   = "# tuned by hand\ncgroupDriver: systemd # see ticket 12\npassword: " + secret + "\n"
	hostsPath  = "/etc/hosts"
	hosts      = "127.0.0.1 localhost\n"

	reloadCall  = "daemon-reload"
	restartCall = "--no-block restart kubelet.service"
)

// systemctl logs each call that would change something, beside the journal as it
// then stood. It fails with the text of /fail-VERB, where that file exists, and shows /shown.
const systemctl = `#!/bin/sh
root=${0%/usr/bin/systemctl}
[ "$1" = show ] && { cat "$root/shown" 2>/dev/null; exit 0; }
echo "$*" >>"$root/calls"
[ "$1" = --no-block ] && shift
cp "$root/state/fixes/1/journal.json" "$root/journal-at-$1" 2>/dev/null
[ -e "$root/fail-$1" ] || exit 0
cat "$root/fail-$1" >&2
exit 1
`

var kubelet = facts.Service{Unit: "kubelet.service"}

// fixture is a node made of temporary files.
type fixture struct {
	*testing.T
	root string
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	root, err := os.MkdirTemp("", "node") // t.TempDir is too long a path for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	f := fixture{t, root}
	f.write(configPath, broken)
	f.write(hostsPath, hosts)
	f.write("/usr/bin/systemctl", systemctl)
	f.must(os.Chmod(f.path("/usr/bin/systemctl"), 0o700))
	f.must(os.Mkdir(f.path("/run"), 0o700))
	return f
}

// engine is new on every call, as it is after a later login.
func (f fixture) engine() *Engine {
	roomy := func(string) (change.Disk, error) { return change.Disk{Size: 1 << 40, Free: 1 << 40}, nil }
	return &Engine{Machine: change.Machine{Host: &node.Host{Root: f.root}, Disk: roomy}, StateDir: f.path("/state"), StepTimeout: time.Minute}
}

func (f fixture) path(path string) string { return filepath.Join(f.root, path) }

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) write(path, text string) {
	f.Helper()
	f.must(os.MkdirAll(filepath.Dir(f.path(path)), 0o700))
	f.must(os.WriteFile(f.path(path), []byte(text), 0o600))
}

func (f fixture) read(path string) string {
	f.Helper()
	text, err := os.ReadFile(f.path(path))
	f.must(err)
	return string(text)
}

func (f fixture) exists(path string) bool {
	_, err := os.Lstat(f.path(path))
	return !errors.Is(err, fs.ErrNotExist)
}

func (f fixture) wantFile(path, want string) {
	f.Helper()
	if got := f.read(path); got != want {
		f.Errorf("%s holds %q, want %q", path, got, want)
	}
}

// wantCalls checks systemctl's calls since it was last asked.
func (f fixture) wantCalls(want ...string) {
	f.Helper()
	var got []string
	if f.exists("/calls") {
		got = strings.Split(strings.TrimSpace(f.read("/calls")), "\n")
		f.must(os.Remove(f.path("/calls")))
	}
	if !slices.Equal(got, want) {
		f.Errorf("systemctl was called with %q, want %q", got, want)
	}
}

func (f fixture) wantState(record Record, want State) {
	f.Helper()
	if record.State != want {
		f.Fatalf("fix %s is %s, want %s (failure: %v)", record.ID, record.State, want, record.Failure)
	}
}

// wantHistory checks the states on disk, newest first.
func (f fixture) wantHistory(want ...State) {
	f.Helper()
	records, err := f.engine().History()
	f.must(err)
	var got []State
	for _, record := range records {
		got = append(got, record.State)
	}
	if !slices.Equal(got, want) {
		f.Errorf("the history is %v, want %v", got, want)
	}
}

func (f fixture) wantRefusal(err error, id string) msg.Error {
	f.Helper()
	refusal, ok := errors.AsType[*msg.Error](err)
	if !ok || refusal == nil || refusal.Message.ID != id {
		f.Fatalf("got %v, want %s", err, id)
	}
	return *refusal
}

// previewed is a file's content as a probe reports it.
func previewed(text string) facts.File {
	return facts.File{Text: redact.Secrets(text), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(text)))}
}

func (f fixture) pinned(path string, edit plan.Edit) plan.Step {
	edit.File = facts.Location{Path: path}
	if f.exists(path) {
		edit.Before = previewed(f.read(path))
	}
	return plan.Step{Action: &edit}
}

func (f fixture) setDriver(value string) plan.Step {
	return f.pinned(configPath, plan.Edit{Set: &plan.SetKey{Format: conf.YAML, Key: []string{"cgroupDriver"}, Value: value}})
}

func (f fixture) addHost() plan.Step {
	return f.pinned(hostsPath, plan.Edit{Append: "192.0.2.7 node7"})
}

func planOf(steps ...plan.Step) plan.Plan {
	return plan.Plan{Cause: "cgroup-driver-mismatch", Remedy: "switch-kubelet", Node: "node7", Risk: plan.Disruptive, Steps: steps}
}

// driverFix is the commonest shape of plan: edit, reload, restart, verify.
func (f fixture) driverFix() plan.Plan {
	p := planOf(f.setDriver("systemd"), plan.Do(plan.ReloadUnits, facts.Service{}), plan.Do(plan.Restart, kubelet))
	p.Verify = []string{"cgroup-drivers"}
	return p
}

func watching(progress func(Record)) Hooks {
	return Hooks{Recheck: func(plan.Plan) error { return nil }, Verify: func() State { return Verified }, Progress: progress}
}

func quiet() Hooks { return watching(func(Record) {}) }

// atStep calls do once, when step i has been journalled and is about to act.
func atStep(i int, do func()) Hooks {
	done := false
	return watching(func(r Record) {
		if !done && r.Steps[i].State == Started {
			done = true
			do()
		}
	})
}

func (f fixture) apply(p plan.Plan, hooks Hooks, want State) Record {
	f.Helper()
	record, err := f.engine().Apply(f.Context(), p, hooks)
	f.must(err)
	f.wantState(record, want)
	return record
}

func (f fixture) planUndo(id string) plan.Plan {
	f.Helper()
	undo, err := f.engine().PlanUndo(f.Context(), id)
	f.must(err)
	return undo
}

func (f fixture) undo(id string) {
	f.Helper()
	f.apply(f.planUndo(id), quiet(), Done)
}

func (f fixture) undoRefused(id, reason string) msg.Error {
	f.Helper()
	_, err := f.engine().PlanUndo(f.Context(), id)
	return f.wantRefusal(err, reason)
}

func (f fixture) refused(p plan.Plan, hooks Hooks, reason string) msg.Error {
	f.Helper()
	_, err := f.engine().Apply(f.Context(), p, hooks)
	return f.wantRefusal(err, reason)
}

// breakJournal makes fix 1's journal unwritable, for root too.
func (f fixture) breakJournal() {
	f.must(os.Remove(f.path("/state/fixes/1/journal.json")))
	f.write("/state/fixes/1/journal.json/in-the-way", "")
}
