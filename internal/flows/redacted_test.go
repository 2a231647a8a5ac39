package flows_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/redact"
	"k8s-wizard/internal/session"
)

func TestANameIsJudgedBeforeItsPseudonymReplacesIt(t *testing.T) {
	t.Parallel()
	for _, name := range []string{strings.Repeat("long", 17), "a1.b2.c3.d4.e5.f6.g7.com", "Node_7", "节点7"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := nodetest.KubeadmWorker(t)
			n.Host.Hostname = name
			n.Remove(nodetest.KubeletConf)
			flowtest.WantSameAfterRedaction(t, n, "")
		})
	}
}

func TestARedactedLogHasTheSameCauses(t *testing.T) {
	t.Parallel()
	causes := func(log string) (all []string) {
		reading, err := session.Explain(log)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range slices.Concat(reading.Findings, reading.Warnings, reading.Resolved) {
			all = append(all, string(f.Cause)+" "+string(f.Confidence))
		}
		return all
	}
	paths, _ := filepath.Glob("*/testdata/lines.txt")
	changed := 0
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		before := strings.Split(string(content), "\n")
		for i, after := range strings.Split(session.NewRedactor(redact.Options{}).Text(string(content)), "\n") {
			if after == before[i] {
				continue
			}
			if changed++; !slices.Equal(causes(before[i]), causes(after)) {
				t.Errorf("%s\nbecame\n%s", before[i], after)
			}
		}
	}
	if changed == 0 {
		t.Error("no line had anything to redact")
	}
}
