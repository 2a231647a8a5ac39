package flowtest

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/logs"
	"k8s-wizard/internal/nodetest"
)

// Sample is the lines that a signature must and must not match, and the fields that it must capture.
type Sample struct {
	lines, nearMisses []string
	fields            map[string]string
}

// ReadSamples reads a file of them, by signature. One that is not there holds none.
func ReadSamples(t *testing.T, file string) map[string]*Sample {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	return parseSamples(t, string(text))
}

func parseSamples(t *testing.T, text string) map[string]*Sample {
	t.Helper()
	all := make(map[string]*Sample)
	var current *Sample
	for row := range strings.Lines(text) {
		switch first, rest, _ := strings.Cut(strings.TrimSpace(row), " "); {
		case first == "" || first == "#":
		case first != "+" && first != "-":
			current = &Sample{fields: make(map[string]string)}
			all[first] = current
			for field := range strings.FieldsSeq(rest) {
				name, value, _ := strings.Cut(field, "=")
				current.fields[name] = value
			}
		case current == nil:
			t.Fatalf("a signature's ID must come before its samples: %s", row)
		case first == "+":
			current.lines = append(current.lines, rest)
		default:
			current.nearMisses = append(current.nearMisses, rest)
		}
	}
	return all
}

func testSignatures(t *testing.T, subject *diagnosis.Subject, samples map[string]*Sample) {
	shared, unused := ReadSamples(t, "../loglines/testdata/lines.txt"), maps.Clone(samples)
	for _, cause := range subject.Causes {
		for _, matcher := range cause.Signatures.Matchers() {
			if delete(unused, matcher.ID); shared[matcher.ID] == nil {
				WantMatches(t, *matcher, samples[matcher.ID])
				WantOwnWritersOnly(t, matcher.ID, samples[matcher.ID])
			}
		}
		for _, signature := range cause.Signatures {
			wantOwnCauseFirst(t, cause.ID, signature, samples[signature.ID])
		}
	}
	if len(unused) > 0 {
		t.Errorf("samples of no signature of this subject: %v", slices.Sorted(maps.Keys(unused)))
	}
	for name, build := range map[string]Builder{
		"kubeadm worker": nodetest.KubeadmWorker, "RKE1 worker": nodetest.RKE1Worker,
		"RKE2 server": nodetest.RKE2Server, "k3s on SQLite": nodetest.K3sServer,
	} {
		parallel(t, "pasted on "+name, func(t *testing.T) {
			look := build(t).Env()
			for _, cause := range subject.Causes {
				if cause.ShowsInLogs() {
					wantAdviceForPaste(t, look, cause.ID, samples[cause.Signatures[0].ID])
				}
			}
		})
	}
}

// WantMatches holds a signature to its sample.
func WantMatches(t *testing.T, signature logs.Signature, sample *Sample) {
	t.Helper()
	if sample == nil || len(sample.lines) == 0 || len(sample.nearMisses) == 0 {
		t.Fatalf("%s needs a line and a near miss, in its cause's Coverage.Lines or in testdata/lines.txt",
			signature.ID)
	}
	for _, line := range sample.lines {
		if got := Scan(t, line, signature).Matches; len(got) != 1 || !maps.Equal(got[0].Fields, sample.fields) {
			t.Errorf("%s should match, with %v: %s\ngot %+v", signature.ID, sample.fields, line, got)
		}
	}
	for _, line := range sample.nearMisses {
		if len(Scan(t, line, signature).Matches) > 0 {
			t.Errorf("%s should not match: %s", signature.ID, line)
		}
	}
}

// WantOwnWritersOnly has other programs write a signature's lines, for which it must not count.
func WantOwnWritersOnly(t *testing.T, id string, sample *Sample) {
	t.Helper()
	all := flows.Catalog().LogSignatures()
	i := slices.IndexFunc(all, func(s logs.Signature) bool { return s.ID == id })
	if i < 0 || slices.Contains(all[i].Components, "") || slices.Contains(all[i].Components, logs.Workload) {
		return
	}
	set := logs.Compile(all[i : i+1])
	for _, line := range sample.lines {
		if _, message, hasWriter := strings.Cut(line, "[40]: "); hasWriter {
			line = message
		}
		quoted, _ := json.Marshal(line) // a string always encodes
		inJournal := `{"MESSAGE":` + string(quoted) + `,"CONTAINER_NAME":"k8s_etcd_db-0_shop_0a1b_0"}`
		for name, tc := range map[string]struct{ log, file string }{
			"a daemon":                          {Logged(0, "metricbeat", line), ""},
			"a daemon in a file named for etcd": {Logged(0, "metricbeat", line), "etcd"},
			"a pod":                             {line, logs.PodWriter("shop", "etcd")},
			"a pod that passes on a line":       {Logged(0, "kubelet", line), logs.Workload},
			"a pod in Docker's journal":         {inJournal, ""},
		} {
			got, _ := set.Scan(strings.NewReader(tc.log), logs.Options{Component: tc.file, Presumed: true})
			if len(got.Matches) > 0 {
				t.Errorf("%s counts for %s: %s", id, name, line)
			}
		}
	}
}

// wantOwnCauseFirst guards against a broader signature of another cause that takes a line's first place.
func wantOwnCauseFirst(t *testing.T, cause diagnosis.CauseID, signature diagnosis.Signature, sample *Sample) {
	t.Helper()
	for _, line := range sample.lines {
		reading := Explain(t, strings.Repeat(line+"\n", 5))
		found := slices.Concat(reading.Findings, reading.Warnings)
		i := slices.IndexFunc(found, func(f diagnosis.Finding) bool { return f.Cause == cause })
		if i < 0 || !signature.IsHint() && i > 0 {
			t.Errorf("%s: %s\ngave %s", signature.ID, line, ReadingSummary(reading))
		}
	}
}

// wantAdviceForPaste pastes an error on a node that may lack the part it is about, in a walk
// that never checks that part.
func wantAdviceForPaste(t *testing.T, look diagnosis.Env, cause diagnosis.CauseID, sample *Sample) {
	t.Helper()
	env := look.Catalog.Env(look.Source, look.Node,
		map[string]string{ids.AnswerError: strings.Repeat(sample.lines[0]+"\n", 5)})
	var report diagnosis.Report
	err := facts.Contain(func() error {
		report = diagnosis.Conclude(env, diagnosis.NotSure, []diagnosis.Result{env.Result(ids.PastedErrorCheck)})
		return nil
	})
	if err != nil {
		t.Errorf("%s: %v", cause, err)
	} else if len(FindingOf(t, report, cause).Guide) == 0 {
		t.Errorf("%s comes with no step to take", cause)
	}
}
