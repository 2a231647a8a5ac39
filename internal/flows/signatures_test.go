package flows_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/logs"
)

// sample is the lines that a signature must and must not match, and the fields that it must capture.
type sample struct {
	lines, nearMisses []string
	fields            map[string]string
}

func samples(t *testing.T) map[string]*sample {
	t.Helper()
	files, err := filepath.Glob("testdata/lines/*.txt")
	if err != nil {
		t.Fatal(err)
	}
	all := make(map[string]*sample)
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var current *sample
		for row := range strings.Lines(string(text)) {
			switch first, rest, _ := strings.Cut(strings.TrimSpace(row), " "); first {
			case "", "#":
			case "+":
				current.lines = append(current.lines, rest)
			case "-":
				current.nearMisses = append(current.nearMisses, rest)
			default:
				current = &sample{fields: make(map[string]string)}
				all[first] = current
				for field := range strings.FieldsSeq(rest) {
					name, value, _ := strings.Cut(field, "=")
					current.fields[name] = value
				}
			}
		}
	}
	return all
}

func scan(t *testing.T, text string, signatures ...logs.Signature) logs.Result {
	t.Helper()
	result, err := logs.Scan(strings.NewReader(text), signatures, logs.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestEverySignatureHasALineAndANearMiss(t *testing.T) {
	t.Parallel()
	unused := samples(t)
	for _, signature := range flows.BuiltIn().Signatures() {
		sample := unused[signature.ID]
		delete(unused, signature.ID)
		if sample == nil || len(sample.lines) == 0 || len(sample.nearMisses) == 0 {
			t.Errorf("%s needs a line and a near miss in testdata/lines", signature.ID)
			continue
		}
		for _, line := range sample.lines {
			if got := scan(t, line, signature).Matches; len(got) != 1 || !maps.Equal(got[0].Fields, sample.fields) {
				t.Errorf("%s should match, with %v: %s\ngot %+v", signature.ID, sample.fields, line, got)
			}
		}
		for _, line := range sample.nearMisses {
			if len(scan(t, line, signature).Matches) > 0 {
				t.Errorf("%s should not match: %s", signature.ID, line)
			}
		}
	}
	if len(unused) > 0 {
		t.Errorf("samples of no signature: %v", slices.Sorted(maps.Keys(unused)))
	}
}

// A broader signature of another cause must not take a line's first place.
func TestEveryLineGivesItsOwnCauseFirst(t *testing.T) {
	t.Parallel()
	all := samples(t)
	for _, cause := range flows.BuiltIn().Causes() {
		for _, signature := range cause.Signatures {
			id, firm := signature.ID, !signature.IsHint()
			if all[id] == nil {
				continue
			}
			for _, line := range all[id].lines {
				reading := explain(t, strings.Repeat(line+"\n", 5))
				found := slices.Concat(reading.Findings, reading.Warnings)
				i := slices.IndexFunc(found, func(f flows.Finding) bool { return f.Cause == cause.ID })
				if i < 0 || firm && i > 0 {
					t.Errorf("%s: %s\ngave %s", id, line, told(reading))
				}
			}
		}
	}
}
