package flows

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/logs"
)

// declared finds, in the package's source, the ID that follows each match of a pattern.
func declared(t *testing.T, pattern string) (ids []string) {
	t.Helper()
	declaration := regexp.MustCompile(pattern + `\s*"([^"]+)"`)
	files, _ := filepath.Glob("*.go")
	for _, file := range slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") }) {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range declaration.FindAllStringSubmatch(string(source), -1) {
			ids = append(ids, match[1])
		}
	}
	if ids == nil {
		t.Fatalf("nothing is declared as %s", pattern)
	}
	return ids
}

// A declaration that nothing lists compiles, and never runs.
func TestAllThatIsDeclaredIsListed(t *testing.T) {
	for _, id := range declared(t, `\bCauseID\s+=`) {
		if CauseByID(CauseID(id)) == nil {
			t.Errorf("add the cause %s to Causes in catalogue.go, before those that it explains", id)
		}
	}
	for _, id := range declared(t, `(?:&Check\{\s*ID:|\betcdCheck\()`) {
		if !slices.Contains(checkIDs(AllChecks()...), id) {
			t.Errorf("add the check %s to Symptom.Tree in trees.go, or to AllChecks if it only verifies a fix", id)
		}
	}
	signatures := Signatures()
	for _, id := range declared(t, `\b(?:proves|suggests|hints|warns|line)\(`) {
		if !slices.ContainsFunc(signatures, func(s logs.Signature) bool { return s.ID == id }) {
			t.Errorf("no listed cause has the log line %s: add it to a cause's signatures, or to their until", id)
		}
	}
}

func TestCausesAreWhole(t *testing.T) {
	causes := make(map[CauseID]bool)
	for _, cause := range Causes() {
		if causes[cause.ID] || cause.ID == "" {
			t.Errorf("cause ID %q is empty or taken", cause.ID)
		}
		causes[cause.ID] = true
		if !slices.Contains(Symptoms(), cause.Symptom) {
			t.Errorf("%s needs a Symptom", cause.ID)
		}
		if cause.Check == nil && (len(cause.signatures) == 0 || len(cause.Remedies) > 0) {
			t.Errorf("%s has no check, so it needs a signature and can have no remedy", cause.ID)
		}
		if cause.Check != nil && !slices.Contains(cause.Symptom.Checks(), cause.Check) {
			t.Errorf("the %s tree never runs %s, the check of %s: add it to Symptom.Tree in trees.go", cause.Symptom, cause.Check.ID, cause.ID)
		}
		remedies := make(map[string]bool)
		for _, remedy := range cause.Remedies {
			if remedies[remedy.ID] || remedy.plan == nil {
				t.Errorf("remedy %q is taken or has no plan", remedy.ID)
			}
			remedies[remedy.ID] = true
		}
	}
}

// Ranking relies on this order, which also rules out a cycle.
func TestACauseStandsBeforeThoseItExplains(t *testing.T) {
	causes := Causes()
	for i, cause := range causes {
		for _, explained := range cause.Explains {
			if slices.Index(causes, CauseByID(explained)) <= i {
				t.Errorf("%s explains %s, so it must stand before it in Causes in catalogue.go", cause.ID, explained)
			}
		}
	}
}

func TestTreesAreWhole(t *testing.T) {
	for _, symptom := range append(Symptoms(), NotSure) {
		seen := make(map[string]bool)
		for _, check := range symptom.Checks() {
			if seen[check.ID] || check.ID == "" || check.run == nil {
				t.Errorf("%s: check %q comes twice, or is unfinished", symptom, check.ID)
			}
			seen[check.ID] = true
			if !slices.Contains(NotSure.Checks(), check) {
				t.Errorf("checking everything leaves out %s: add it to the last tree of Symptom.Tree in trees.go", check.ID)
			}
		}
		if !seen[pastedErrorCheck.ID] {
			t.Errorf("%s takes no pasted error", symptom)
		}
	}
}

// Matches carry only an ID, so two signatures with one ID would be taken for each other.
func TestSignatureIDsAreUnique(t *testing.T) {
	phrases := make(map[string][]string)
	all := slices.Clone(liveMarkers)
	for _, cause := range Causes() {
		for _, s := range cause.signatures {
			all = append(append(all, s), s.endedBy...)
		}
	}
	for _, s := range all {
		if known, seen := phrases[s.ID]; seen && !slices.Equal(known, s.Phrases) {
			t.Errorf("%s is declared twice", s.ID)
		}
		phrases[s.ID] = s.Phrases
	}
}
