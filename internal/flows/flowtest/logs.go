package flowtest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/logs"
)

func Explain(t *testing.T, text string) diagnosis.Reading {
	t.Helper()
	return flows.Catalog().Explain([]logs.Result{Scan(t, text, flows.Catalog().LogSignatures()...)})
}

func ReadingSummary(r diagnosis.Reading) string {
	return strings.TrimPrefix(
		Summary(diagnosis.Report{Findings: r.Findings, Warnings: r.Warnings, Resolved: r.Resolved}), "; ")
}

var LogStart = time.Date(2024, 3, 9, 2, 0, 0, 0, time.UTC)

// Logged is a line of the journal, written that long after logStart.
func Logged(after time.Duration, writer, text string) string {
	return fmt.Sprintf("%s ash %s[40]: %s\n", LogStart.Add(after).Format("2006-01-02T15:04:05-0700"), writer, text)
}

func Scan(t *testing.T, text string, signatures ...logs.Signature) logs.Result {
	t.Helper()
	result, err := logs.Scan(strings.NewReader(text), signatures, logs.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}
