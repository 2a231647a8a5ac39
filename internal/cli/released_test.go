package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/session"
	"k8s-wizard/internal/transcript"
	"k8s-wizard/internal/view"
	"k8s-wizard/locales"
)

// Release 8e73181 wrote this bundle and state directory. They are never regenerated: users have files just like them.
const releasedBundle, releasedState = "testdata/format-1/bundle.json", "testdata/format-1/state"

func copyOfReleasedState(t *testing.T) string {
	t.Helper()
	state := t.TempDir()
	if err := os.CopyFS(state, os.DirFS(releasedState)); err != nil {
		t.Fatal(err)
	}
	return state
}

func TestEveryReleasedSessionOpensWhole(t *testing.T) {
	n, state := nodetest.New(t), copyOfReleasedState(t)
	files, _ := filepath.Glob(state + "/sessions/*.json")
	var posts string
	for _, file := range files {
		content, _ := os.ReadFile(file) // an empty one does not decode
		decoder := json.NewDecoder(strings.NewReader(string(content)))
		decoder.DisallowUnknownFields()
		var log session.Log
		if err := decoder.Decode(&log); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		run(t, n, "export", log.ID, "--state-dir", state, "--format", "json").exits(exitOK).json()
		for _, language := range locales.Languages() {
			for _, template := range transcript.Templates() {
				posts += run(t, n, "export", log.ID, "--state-dir", state, "--lang", string(language), "--template", string(template)).exits(exitOK).stdout
			}
		}
	}
	for _, text := range []string{"different cgroup drivers", "+Environment=", "Fixed and verified", "has been undone", "修复成功", "failed calling webhook", "policy"} {
		if !strings.Contains(posts, text) {
			t.Errorf("no post of the %d sessions holds %q", len(files), text)
		}
	}
}

func TestAFixByTheReleaseIsUndone(t *testing.T) {
	n, state := nodetest.CgroupMismatch(t), copyOfReleasedState(t)
	broken := n.Read(nodetest.DriverDropIn)
	n.Replace(nodetest.DriverDropIn, "cgroupfs", "systemd")
	run(t, n, "undo", "--yes", "--state-dir", state).exits(exitOK, "Fix 3 has been undone")
	if got := n.Read(nodetest.DriverDropIn); got != broken {
		t.Errorf("the drop-in is %q", got)
	}
}

func TestEveryReleasedJournalIsShownInBothLanguages(t *testing.T) {
	states, _ := filepath.Glob("../fixes/testdata/journal-4/*/after/state")
	if len(states) == 0 {
		t.Fatal("there is no journal")
	}
	for _, state := range states {
		engine := fixes.Engine{Machine: change.Machine{Host: &node.Host{Root: t.TempDir()}}, StateDir: t.TempDir()}
		if err := os.CopyFS(engine.StateDir, os.DirFS(state)); err != nil {
			t.Fatal(err)
		}
		records, err := engine.History()
		if err != nil || len(records) == 0 {
			t.Fatalf("%s has %d fixes: %v", state, len(records), err)
		}
		for _, record := range records {
			for _, language := range locales.Languages() {
				v, repair := view.View{Language: language}, session.Repair{Record: record}
				if text := v.FixRow(record) + view.Text(view.Sections(v.Preview(record.Plan), v.Outcome(repair)), 0); strings.Contains(text, locales.Untranslated) {
					t.Errorf("%s:\n%s", state, text)
				}
				for i, step := range v.FixJSON(repair).Steps {
					if step.Text == "" {
						t.Errorf("%s: step %d of fix %s is not described", state, i+1, record.ID)
					}
				}
			}
		}
	}
}

func TestAReleasedBundleStillReplays(t *testing.T) {
	n := nodetest.New(t)
	if top := run(t, n, "diagnose", "--from", releasedBundle, "--format", "json").exits(exitFault).json().Findings[0]; top.Cause != cgroup {
		t.Errorf("the first finding is %+v", top)
	}
	run(t, n, "fix", cgroup, "--dry-run", "--from", releasedBundle).exits(exitOK, nodetest.DriverDropIn, "--cgroup-driver=systemd")
	run(t, n, "export", releasedBundle, "--lang", "zh-CN").exits(exitOK, "cgroup 驱动不一致")
}
