package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/session"
	"k8s-wizard/internal/view"
	"k8s-wizard/locales"
)

var update = flag.Bool("update", false, "rewrite testdata/golden from the recordings")

const goldenDir = "testdata/golden"

// After a wanted change, or with new recordings: go test ./internal/demo -run Golden -update
func TestGolden(t *testing.T) {
	demos, _ := filepath.Glob("recordings/*.json")
	scenarios, _ := filepath.Glob("recordings/scenarios/*.json")
	recorded := slices.Concat(demos, scenarios)
	if *update {
		if err := os.RemoveAll(goldenDir); err != nil {
			t.Fatal(err)
		}
		if err := os.MkdirAll(goldenDir, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for _, path := range recorded {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		t.Run(name, func(t *testing.T) {
			got, golden := outcome(t, readRecording(t, path)), filepath.Join(goldenDir, name+".txt")
			if *update {
				if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(golden)
			if err != nil {
				t.Fatal(err)
			}
			if diff := udiff.Unified(golden, "now", string(want), got); diff != "" {
				t.Errorf("if this change is wanted, run again with -update:\n%s", diff)
			}
		})
	}
	if goldens, _ := os.ReadDir(goldenDir); len(goldens) != len(recorded) || len(recorded) == 0 {
		t.Errorf("%d goldens for %d recordings", len(goldens), len(recorded))
	}
}

// outcome is the whole JSON report and every preview, then in short the report of each symptom.
func outcome(t *testing.T, bundle *facts.Bundle) string {
	s := session.New(session.Config{
		NewSource: func(context.Context) facts.Source { return bundle },
		Answers:   bundle.Answers,
	})
	v := view.View{Language: locales.English}
	var out strings.Builder
	report := walk(t, s, diagnosis.NotSure)
	writeReport(t, &out, v.ReportJSON(report))
	for _, finding := range slices.Concat(report.Findings, report.Warnings) {
		for _, option := range finding.Options {
			fmt.Fprintf(&out, "\n== fix %s --remedy %s\n", finding.Cause, option.Remedy)
			if option.Err != nil {
				fmt.Fprintf(&out, "no plan: %v\n", option.Err)
				continue
			}
			fmt.Fprintf(&out, "%s\nverify: %v\n", view.Text(v.Preview(option.Plan), 0), option.Plan.Verify)
		}
	}
	for _, symptom := range flows.Catalog().Symptoms() {
		r := walk(t, s, symptom)
		fmt.Fprintf(&out, "\n== diagnose --symptom %s\n%s suggested=%q next_steps=%d checks=%d\n",
			symptom, r.Verdict, r.Suggested, len(r.Redirect), len(r.Checks))
		for _, f := range slices.Concat(r.Findings, r.Warnings) {
			fmt.Fprintf(&out, "%s %s target=%q caused_by=%q warning=%t\n",
				f.Confidence, f.Cause, f.Target, f.CausedBy, f.Warning)
		}
	}
	return out.String()
}

// writeReport gives each field, and each item of a list, one line. The order of the checks is free.
func writeReport(t *testing.T, out *strings.Builder, report view.ReportJSON) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(report); err != nil {
		t.Fatal(err)
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(encoded.Bytes(), &fields); err != nil {
		t.Fatal(err)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var items []json.RawMessage
		if json.Unmarshal(fields[name], &items) != nil {
			items = []json.RawMessage{fields[name]}
		}
		if name == "checks" {
			slices.SortFunc(items, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
		}
		for _, item := range items {
			fmt.Fprintf(out, "%s: %s\n", name, item)
		}
	}
}
