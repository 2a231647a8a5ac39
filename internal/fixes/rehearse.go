package fixes

import (
	"context"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/plan"
)

// rehearse works out every step before the first one acts, so that a thing which
// has changed cannot stop the plan half way.
func (e *Engine) rehearse(ctx context.Context, p plan.Plan, secrets secrets) error {
	ctx, cancel := context.WithTimeout(ctx, e.StepTimeout)
	defer cancel()
	for i, step := range p.Steps {
		var err error
		switch {
		case step.Edit != nil:
			_, _, err = e.prepare(ctx, e.beforeParking(*step.Edit, p.Steps[:i]), secrets)
		case step.MoveAside != nil && stopsFirst(p.Steps[:i]): // what holds it open may yet end
		case step.MoveAside != nil:
			err = e.Machine.CanMove(step.MoveAside.Path)
		case step.PutBack != nil:
			err = e.canPutBack(*step.PutBack)
		case step.Sysctl != nil:
			_, err = e.sysctlNow(*step.Sysctl)
		case step.Run != nil:
			err = e.canRun(*step.Run)
		case step.SetField != nil:
			_, _, err = e.fieldValue(ctx, *step.SetField)
		case step.Recreate != nil:
			_, err = e.savedObject(step.Recreate.Backup)
		case step.Truncate != nil:
			err = e.canTruncate(*step.Truncate)
		case step.Safeguard != nil && i > 0: // nothing is stopped for a copy that would be refused
			err = e.canSafeguard(ctx, *step.Safeguard)
		case step.Rebuild != nil:
			err = e.canRebuild(ctx, p, *step.Rebuild)
		case step.Reset != nil:
			err = e.Machine.CanReset(ctx, *step.Reset)
		case step.Swap != nil && step.Swap.Back != nil:
			err = e.Machine.CanSwap(*step.Swap, *step.Swap.Back)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// beforeParking is the edit of a manifest, where that still lies until an earlier step holds its pod.
func (e *Engine) beforeParking(edit plan.Edit, earlier []plan.Step) plan.Edit {
	for _, step := range earlier {
		if step.Hold == nil {
			continue
		}
		for _, manifest := range step.Hold.Manifests {
			if facts.Parked(manifest) == edit.File.Path && e.Machine.Exists(manifest) {
				edit.File.Path = manifest
			}
		}
	}
	return edit
}

func stopsFirst(earlier []plan.Step) bool {
	return slices.ContainsFunc(earlier, func(s plan.Step) bool { return s.Hold != nil || s.Control != nil && s.Control.Verb == plan.Stop })
}
