package fixes

import (
	"os"
	"strings"
	"testing"
)

func TestAnUnreadableJournalBarsOnlyOlderUndos(t *testing.T) {
	replacing := func(old, by string) func(string) string {
		return func(journal string) string { return strings.Replace(journal, old, by, 1) }
	}
	for name, tc := range map[string]struct {
		damage func(string) string
		reason string
	}{
		"newer format":  {func(string) string { return `{"format": 99, "steps": "of another shape"}` }, "error.newer-format"},
		"empty":         {func(string) string { return "" }, "error.unreadable"},
		"cut short":     {func(journal string) string { return journal[:len(journal)/2] }, "error.unreadable"},
		"another fix's": {replacing(`"id": "2"`, `"id": "1"`), "error.unreadable"},
		"unknown state": {replacing(`"done"`, `"dome"`), "error.unreadable"},
		"an extra step": {replacing(`"steps": [`, `"steps": [{},`), "error.unreadable"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			const path = "/state/fixes/2/journal.json"
			f.apply(planOf(f.setDriver("systemd")), quiet(), Done)
			f.apply(planOf(f.addHost()), quiet(), Done)
			damaged := tc.damage(f.read(path))
			f.write(path, damaged)

			records, err := f.engine().History()
			if named := f.wantRefusal(err, tc.reason).Message.Args["path"]; named != f.path(path) || len(records) != 1 {
				t.Errorf("the history names %s, and has %d records", named, len(records))
			}
			for _, id := range []string{"", "1", "2"} {
				f.undoRefused(id, tc.reason)
			}
			f.apply(planOf(f.setDriver("none")), quiet(), Done)
			f.undo("")
			f.wantFile(configPath, repaired)
			f.wantFile(path, damaged)
		})
	}
}

func TestFixesAreOrderedByNumberAndStraysIgnored(t *testing.T) {
	f := newFixture(t)
	f.must(os.MkdirAll(f.path("/state/fixes/8"), 0o700)) // killed before its journal was written
	f.write("/state/fixes/notes.txt", "")
	f.write("/state/fixes/09/journal.json", "")
	f.apply(planOf(f.addHost()), quiet(), Done)
	f.apply(f.driverFix(), quiet(), Verified)
	f.wantHistory(Verified, Done)
	if id := f.planUndo("").Undoes; id != "10" {
		t.Errorf("the newest fix is %s", id)
	}
}
