package demo

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/redact"
	"k8s-wizard/internal/session"
	"k8s-wizard/internal/transcript"
	"k8s-wizard/locales"
)

func everyRecording(t *testing.T, test func(*testing.T, *facts.Bundle)) {
	t.Helper()
	demos, _ := filepath.Glob("recordings/*.json")
	scenarios, _ := filepath.Glob("recordings/scenarios/*.json")
	for _, path := range append(demos, scenarios...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			test(t, readRecording(t, path))
		})
	}
}

func TestARedactedRecordingReplaysAlikeAndNamesNoHost(t *testing.T) {
	everyRecording(t, func(t *testing.T, bundle *facts.Bundle) {
		redacted, err := session.Redacted(bundle, session.NewRedactor(redact.Options{Key: redact.Key{1}}))
		if err != nil {
			t.Fatal(err)
		}
		saved, _ := redacted.Encode()
		if redacted, err = facts.DecodeBundle("saved", bytes.NewReader(saved)); err != nil {
			t.Fatal(err)
		}
		if changed := session.ChangedChecks(bundle, redacted); changed != nil || len(redacted.Facts) != len(bundle.Facts) {
			t.Errorf("%v changed, and %d facts became %d", changed, len(bundle.Facts), len(redacted.Facts))
		}
		node := session.EnvOf(bundle).Node
		address := node.Addresses[0].IP
		for _, identity := range []string{node.Hostname, address, strings.ReplaceAll(address, ".", "-")} {
			if !bundle.Pseudonyms && bytes.Contains(saved, []byte(identity)) {
				t.Errorf("%s is left", identity)
			}
		}
	})
}

var scalarOrList = regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:\s*:)?|\[[^\[\]"]*\]|\[[^\[\]]*\]|true|\d+`)

// A bundle is someone else's file, and may hold values that no probe would give.
func TestABundleWithValuesChangedStillReplaysAndExports(t *testing.T) {
	values := []string{`""`, `"x"`, `null`, `[]`, `[null]`, `[{}]`, `{}`, `-1`, `0`, `false`, `"\u001b[2J"`}
	everyRecording(t, func(t *testing.T, bundle *facts.Bundle) {
		random := rand.New(rand.NewPCG(1, 2))
		keys := slices.SortedFunc(maps.Keys(bundle.Facts), func(a, b facts.Key) int { return strings.Compare(a.Kind+a.Query, b.Kind+b.Query) })
		for range 4 {
			damaged := &facts.Bundle{Answers: bundle.Answers, Facts: maps.Clone(bundle.Facts)}
			for _, key := range keys {
				fact := scalarOrList.ReplaceAllFunc(bundle.Facts[key].Fact, func(value []byte) []byte {
					if value[len(value)-1] == ':' || random.IntN(25) > 0 {
						return value
					}
					return []byte(map[bool]string{true: `""`, false: values[random.IntN(len(values))]}[value[0] == '"' && random.IntN(4) > 0])
				})
				if json.Valid(fact) {
					damaged.Facts[key] = facts.Answer{Fact: fact}
				}
			}
			log := session.Review(damaged)
			// A check that panics only ends as "could not check".
			for _, check := range log.FirstReport().Checks {
				if check.Problem != nil && strings.HasPrefix(check.Problem.Detail, "panic:") {
					t.Errorf("%s: %s", check.Check, check.Problem.Detail)
				}
			}
			post, err := transcript.Write(transcript.Request{Logs: []session.Log{log}, Operators: locales.English})
			if err != nil || strings.Contains(post.Text, "\x1b") {
				t.Fatalf("%v:\n%s", err, post.Text)
			}
		}
	})
}
