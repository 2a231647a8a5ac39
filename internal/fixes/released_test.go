package fixes

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/plan"
)

// leaves lists every value in a JSON document, each behind its path.
func leaves(at string, document json.RawMessage) (all []string) {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case json.Unmarshal(document, &object) == nil:
		for key, value := range object {
			all = append(all, leaves(at+"."+key, value)...)
		}
	case json.Unmarshal(document, &list) == nil:
		for i, value := range list {
			all = append(all, leaves(fmt.Sprintf("%s[%d]", at, i), value)...)
		}
	default:
		all = []string{at + "=" + string(document)}
	}
	return all
}

func TestEveryReleasedJournalOpensWhole(t *testing.T) {
	unseen := strings.Fields(`edit control test scale set_field delete_pod policy delete recreate await safeguard move_aside put_back
		sysctl run restore truncate hold release gate rebuild swap reset order own place before_undo commits always`)
	files, _ := filepath.Glob(releasedJournals + "/*/after/state/fixes/*/journal.json")
	for _, file := range files {
		state, id, _ := strings.Cut(filepath.Dir(file), "/fixes/")
		engine := newFixture(t).engine()
		engine.StateDir = state
		record, err := engine.load(id)
		if err != nil {
			t.Fatal(err)
		}
		written, _ := os.ReadFile(file) // it was just loaded
		again, err := json.Marshal(record)
		if err != nil {
			t.Fatal(err)
		}
		kept := leaves("", again)
		for _, leaf := range leaves("", written) {
			if !slices.Contains(kept, leaf) {
				t.Errorf("%s loses %s", file, leaf)
			}
		}
		var raw struct {
			Plan struct{ Steps []map[string]json.RawMessage }
		}
		if err := json.Unmarshal(written, &raw); err != nil {
			t.Fatal(err)
		}
		for _, step := range raw.Plan.Steps {
			unseen = slices.DeleteFunc(unseen, func(kind string) bool { return step[kind] != nil })
		}
	}
	if len(unseen) > 0 {
		t.Errorf("no journal has a step of these kinds: %v", unseen)
	}
}

// passing lets every gate and wait through.
func passing() Hooks {
	hooks := quiet()
	hooks.CheckPreconditions = func(context.Context, plan.Gate) error { return nil }
	hooks.Ready = func(context.Context, plan.Await) bool { return true }
	return hooks
}

// wantAsBefore allows for files that are new beneath spare, since no undo deletes data.
func (f fixture) wantAsBefore(name, spare string) {
	f.Helper()
	dir := filepath.Join(releasedJournals, name)
	before, after := filesIn(dir+"/before"), filesIn(dir+"/after")
	if maps.Equal(before, after) {
		f.Fatal("the fix changed nothing")
	}
	for file, content := range before {
		f.wantFile(file, content)
	}
	for file := range after {
		if _, was := before[file]; !was && f.exists(file) && (spare == "" || !strings.HasPrefix(file, spare)) {
			f.Errorf("%s is still there", file)
		}
	}
}

func TestWhatTheReleaseCouldUndoStillIs(t *testing.T) {
	const stopEtcd, startEtcd, forgetEtcd = "stop etcd.service", "--no-block start etcd.service", "reset-failed etcd.service"
	for name, c := range map[string]struct {
		state State
		calls []string
		// spare is where the undo leaves the data that it takes out of use.
		spare string
	}{
		"host":        {Verified, []string{stopEtcd, startEtcd, "disable kubelet.service", reloadCall, restartCall}, ""},
		"interrupted": {Interrupted, []string{reloadCall, restartCall}, ""},
		"cluster":     {Verified, nil, ""},
		"restore":     {Verified, []string{stopEtcd, forgetEtcd, startEtcd}, "/var/lib/etcd.wizard-1/"},
		"place":       {Verified, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := leftByRelease(t, name)
			f.wantHistory(c.state)
			f.apply(f.planUndo(""), passing(), Done)
			f.wantAsBefore(name, c.spare)
			f.wantCalls(c.calls...)
			f.wantHistory(Done, Undone)
		})
	}
}

func TestAReleasedRestoreIsSafeguardedBeforeItIsUndone(t *testing.T) {
	f := leftByRelease(t, "restore")
	const log = "/var/lib/etcd/member/wal/0.wal"
	since := f.read(log)
	undo := f.planUndo("")
	f.apply(undo, passing(), Done)
	f.wantFile("/state/safeguard/2"+log, since)
	if undo.Risk != plan.Destructive {
		t.Errorf("the undo is %s", undo.Risk)
	}
}

func TestAReleasedChangeOfOwnerIsUndone(t *testing.T) {
	f := leftByRelease(t, "own")
	f.apply(f.planUndo(""), passing(), Done)
	info, err := os.Stat(f.path("/var/lib/etcd/member/wal/0.wal"))
	if f.must(err); info.Mode().Perm() != 0o440 {
		t.Errorf("the log has mode %o", info.Mode().Perm())
	}
}

func TestAReleasedEditInAContainerIsUndone(t *testing.T) {
	f := leftByRelease(t, "container")
	docker := f.serveDocker()
	docker.mu.Lock()
	docker.text = "stream {}\n"
	docker.mu.Unlock()
	f.undo("")
	docker.want(stockConfig, 1)
}

func TestAFixThatTheReleaseLeftHalfDoneIsFinished(t *testing.T) {
	f := leftByRelease(t, "interrupted")
	rest, err := f.engine().PlanFinish(t.Context(), "")
	f.must(err)
	f.apply(rest, quiet(), Verified)
	f.wantFile(configPath, repaired)
	f.wantCalls(reloadCall, restartCall)
	f.undo("")
	f.wantAsBefore("interrupted", "")
}

func TestWhatTheReleaseCouldNotUndoIsStillRefused(t *testing.T) {
	for _, name := range []string{"undone", "truncate", "rejoin", "reset", "reclaim"} {
		t.Run(name, func(t *testing.T) {
			leftByRelease(t, name).undoRefused("1", "refuse.not-undoable")
		})
	}
}
