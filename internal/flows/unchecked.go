package flows

import "slices"

// unchecked is the result itself if the check could not run, or else a part of it that could not.
func (r Result) unchecked() (Result, bool) {
	if r.Status != CouldNotCheck && r.gap != nil {
		return *r.gap, true
	}
	return r, r.Status == CouldNotCheck
}

// Unchecked is what kept the walk from ruling a cause out: its check could not run,
// in whole or in part, or lies behind one that did not pass.
func (r Report) Unchecked(cause *Cause) (Result, bool) {
	if cause.Check == nil {
		return Result{}, false
	}
	steps := cause.Symptom.Tree()
	for {
		i := slices.IndexFunc(steps, func(s Step) bool { return slices.Contains(flatten([]Step{s}), cause.Check) })
		step := steps[i]
		at := slices.IndexFunc(r.Checks, func(c Result) bool { return c.Check == step.Check.ID })
		if at < 0 {
			return Result{}, false
		}
		result := r.Checks[at]
		steps = step.Next(result.Status)
		switch {
		case result.Status == NotApplicable && len(r.Node.Gaps) > 0:
			// What detection could not see may be just what the check applies to.
			return Result{Check: result.Check, Status: CouldNotCheck, Problem: &r.Node.Gaps[0]}, true
		case step.Check == cause.Check:
			gap, has := result.unchecked()
			gap.Check = result.Check
			return gap, has
		case !slices.Contains(flatten(steps), cause.Check):
			return result, result.Status == Failed || result.Status == CouldNotCheck
		}
	}
}
