package fixes

import (
	"context"
	"errors"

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
		switch action := step.Action.(type) {
		case *plan.Edit:
			err = errors.Join(err, r.revert(ctx, *action))
		case *plan.PutBack:
			err = errors.Join(err, r.Machine.PutBack(action.From, action.Path))
		}
	}
	for i, step := range r.record.Plan.Steps {
		if err == nil && reloadsUnits(step) && r.record.Steps[i].mayHaveActed() {
			err = r.Machine.Control(ctx, *plan.As[*plan.Control](step))
		}
	}
	for _, release := range plan.All[*plan.Release](steps) {
		if err == nil {
			err = r.Machine.Release(ctx, plan.Hold(*release))
		}
	}
	return err == nil
}

func reloadsUnits(step plan.Step) bool {
	control := plan.As[*plan.Control](step)
	return control != nil && control.Verb == plan.ReloadUnits
}

// rolledBack reports whether rollBack takes a step of this kind back. For any other, the operator is offered the undo.
func rolledBack(step plan.Step) bool {
	switch step.Action.(type) {
	case *plan.Edit, *plan.MoveAside, *plan.Hold:
		return true
	}
	return false
}

func (r *run) changedNothingForGood(ctx context.Context) bool {
	holds := plan.Has[*plan.Hold](r.record.Plan.Steps)
	for i, step := range r.record.Plan.Steps {
		entry := r.record.Steps[i]
		harmless := step.Scope() == plan.ReadsOnly || step.Scope() == plan.WritesCopy && !step.Reversible()
		switch {
		case !entry.mayHaveActed(), harmless, rolledBack(step), holds && reloadsUnits(step):
		case holds && (plan.Is[*plan.Swap](step) || step.BeforeUndo != nil) && entry.State == StepFailed:
			// An exchange or a mount that failed has, as a rule, not happened. The node says for sure.
			if happened, err := executorOf(step).inEffect(ctx, r.Engine, entry); happened || err != nil {
				return false
			}
		default:
			return false
		}
	}
	return true
}
