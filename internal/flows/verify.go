package flows

import (
	"slices"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// Replan proves the cause again and plans the same remedy, on the facts of a new look.
func Replan(env Env, cause CauseID, target, remedy string) (plan.Plan, error) {
	env.Target = target
	check := CauseByID(cause).Check
	if pasted, _, _ := pastedApproach(env); hopCause(pasted.Server.FailedAt) == cause {
		check = joinCheck
	}
	result := check.Run(env)
	if result.Problem != nil {
		return plan.Plan{}, result.Problem
	}
	// A webhook's cause can show at more than one hop.
	if CauseByID(cause).Symptom == Webhook {
		result.findings = append(result.findings, worstOf(together(append(hopChecks(), aggregatedCheck), func(c *Check) Result { return c.Run(env) })).findings...)
	}
	for _, finding := range result.findings {
		if finding.Cause != cause || finding.Target != target {
			continue
		}
		for _, option := range options(env, finding) {
			if option.Remedy == remedy {
				return option.Plan, option.Err
			}
		}
	}
	if gap, has := result.unchecked(); has && gap.Problem != nil {
		return plan.Plan{}, gap.Problem
	} else if has && !gap.Detail.IsZero() {
		return plan.Plan{}, &msg.Error{Message: gap.Detail}
	}
	return plan.Plan{}, msg.Fail("refuse.no-longer")
}

// Verify runs the checks that a plan must leave passing, and reports whether they all do.
func Verify(env Env, p plan.Plan) ([]Result, bool) {
	env.Target = p.Target
	checks := slices.DeleteFunc(AllChecks(), func(c *Check) bool { return !slices.Contains(p.Verify, c.ID) })
	results := together(checks, func(c *Check) Result { return c.Run(env) })
	grouped := func(r Result) bool {
		return r.Status == Failed && slices.ContainsFunc(checks, func(c *Check) bool { return c.ID == r.Check && c.grouped })
	}
	// Detection itself can come up empty while a daemon restarts; that is no pass.
	holds := slices.ContainsFunc(results, func(r Result) bool { return r.Status == OK || grouped(r) })
	stopgap := slices.ContainsFunc(CauseByID(CauseID(p.Cause)).Remedies, func(r Remedy) bool { return r.ID == p.Remedy && r.leavesWarning })
	for _, r := range results {
		// An advisory check may have nothing to try; one that was prevented has a Problem.
		untried := r.Status == CouldNotCheck && r.Advisory && r.Problem == nil
		remains := !stopgap && slices.ContainsFunc(r.findings, func(f Finding) bool { return string(f.Cause) == p.Cause })
		holds = holds && !remains && (r.Status == OK || r.Status == NotApplicable || untried || grouped(r))
	}
	return results, holds
}
