package flows_test

import (
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/flows"
)

func fired(report flows.Report, cause flows.CauseID) bool {
	return slices.ContainsFunc(report.Findings, func(f flows.Finding) bool { return f.Cause == cause && f.Firm() })
}

func (c coverage) shownIn(report flows.Report, cause flows.CauseID) bool {
	if c.onlyWarns {
		return slices.ContainsFunc(report.Warnings, func(f flows.Finding) bool { return f.Cause == cause })
	}
	return fired(report, cause)
}

func TestEveryCauseHasAScenarioAndANearMiss(t *testing.T) {
	all := scenarios()
	for _, cause := range flows.BuiltIn().Causes() {
		if cause.Check == "" {
			continue // only a log shows it, and its signatures have their own samples
		}
		if len(all[cause.ID].fires) == 0 {
			t.Errorf("%s fires in no scenario: add its coverage to a scenarios_*_test.go file", cause.ID)
		}
		if len(all[cause.ID].nearMisses) == 0 {
			t.Errorf("%s has no near miss: add one to its coverage in a scenarios_*_test.go file", cause.ID)
		}
	}
}

func TestCausesFire(t *testing.T) {
	t.Parallel()
	for cause, c := range scenarios() {
		for _, s := range c.fires {
			t.Run(string(cause)+"/"+s.name, func(t *testing.T) {
				t.Parallel()
				n := s.build(t)
				report := n.Diagnose(flows.NotSure, s.pasted)
				wantSummary(t, report, s.want)
				if !c.shownIn(report, cause) {
					t.Errorf("the scenario does not show %s", cause)
				}
				for _, f := range report.Findings {
					if len(f.Evidence) == 0 || len(f.Guide) == 0 {
						t.Errorf("%s has %d pieces of evidence and %d steps to take", f.Cause, len(f.Evidence), len(f.Guide))
					}
					wantVerifiable(t, f)
				}
				wantUntouched(t, n)
			})
		}
	}
}

func TestNearMissesStayQuiet(t *testing.T) {
	t.Parallel()
	for cause, c := range scenarios() {
		for _, s := range c.nearMisses {
			t.Run(string(cause)+"/"+s.name, func(t *testing.T) {
				t.Parallel()
				report := s.build(t).Diagnose(flows.NotSure, s.pasted)
				wantSummary(t, report, s.want)
				if c.shownIn(report, cause) {
					t.Errorf("%s fired", cause)
				}
			})
		}
	}
}

// wantVerifiable guards against a plan that names a check Verify would silently skip.
func wantVerifiable(t *testing.T, f flows.Finding) {
	t.Helper()
	for _, option := range f.Options {
		if option.Err == nil && len(option.Plan.Verify) == 0 && !strings.HasPrefix(option.Remedy, "safeguard") && !option.LastResort {
			t.Errorf("%s verifies nothing: give its plan a Verify", option.Remedy)
		}
		for _, id := range option.Plan.Verify {
			if flows.BuiltIn().Check(flows.CheckID(id)) == nil {
				t.Errorf("%s is verified by %s, which is no check", option.Remedy, id)
			}
		}
	}
}
