package fixes

import (
	"context"
	"errors"
	"slices"

	"k8s-wizard/internal/plan"
)

// rollBack puts edited and moved files back at once, and starts what was held for them: a bad file must not
// lie in wait, nor etcd stay stopped for a change that was never made. It needs no journal, which may be what failed.
// It does nothing once a program has been told to read a change, or data has been exchanged.
func (r *run) rollBack(ctx context.Context) (done bool) {
	ctx, cancel := r.stepContext(ctx)
	defer cancel()
	if !r.changedNothingForGood(ctx) {
		return false
	}
	traces, err := r.traces(ctx, r.record)
	if err != nil {
		return false
	}
	steps := r.record.Plan.Undo(r.record.ID, traces).Steps
	for _, step := range steps {
		switch {
		case step.Edit != nil:
			err = errors.Join(err, r.revert(ctx, *step.Edit))
		case step.PutBack != nil:
			err = errors.Join(err, r.Machine.PutBack(step.PutBack.From, step.PutBack.Path))
		}
	}
	for i, step := range r.record.Plan.Steps {
		if err == nil && reloadsUnits(step) && r.record.Steps[i].mayHaveActed() {
			err = r.Machine.Control(ctx, *step.Control)
		}
	}
	for _, step := range steps {
		if err == nil && step.Release != nil {
			err = r.Machine.Release(ctx, *step.Release)
		}
	}
	return err == nil
}

func reloadsUnits(step plan.Step) bool {
	return step.Control != nil && step.Control.Verb == plan.ReloadUnits
}

func (r *run) changedNothingForGood(ctx context.Context) bool {
	holds := slices.ContainsFunc(r.record.Plan.Steps, func(s plan.Step) bool { return s.Hold != nil })
	for i, step := range r.record.Plan.Steps {
		entry := r.record.Steps[i]
		onlyReads := step.Test != nil || step.Await != nil || step.Safeguard != nil || step.Gate != nil || step.Rebuild != nil || step.Run != nil && step.Run.Evidence
		switch {
		case !entry.mayHaveActed(), onlyReads, step.Edit != nil, step.MoveAside != nil, step.Hold != nil, holds && reloadsUnits(step):
		case holds && (step.Swap != nil || step.BeforeUndo != nil) && entry.State == StepFailed:
			// An exchange or a mount that failed has, as a rule, not happened. The node says for sure.
			if happened, err := r.inEffect(ctx, step, entry); happened || err != nil {
				return false
			}
		default:
			return false
		}
	}
	return true
}
