package fixes

import (
	"context"
	"time"

	"k8s-wizard/internal/plan"
)

// maintenanceTimeout bounds a step that takes long, and must not be left half done.
const maintenanceTimeout = 20 * time.Minute

type resetStep struct{ *plan.Reset }

func (s resetStep) rehearse(ctx context.Context, r rehearsal) error {
	return r.Machine.CanReset(ctx, *s.Reset)
}

func (s resetStep) apply(ctx context.Context, r *run, i int) error {
	if err := r.begin(i); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), maintenanceTimeout)
	defer cancel()
	return r.Machine.Reset(ctx, *s.Reset)
}

func (resetStep) inEffect(context.Context, *Engine, Entry) (bool, error) { return assumeActed() }

func (resetStep) repeatable() bool { return true }

type orderStep struct{ *plan.Order }

func (orderStep) rehearse(context.Context, rehearsal) error { return nil }

func (s orderStep) apply(ctx context.Context, r *run, i int) error {
	if err := r.begin(i); err != nil {
		return err
	}
	timeout := maintenanceTimeout
	if s.Verb == plan.RemoveMember || s.Verb == plan.AddLearner {
		timeout = r.StepTimeout
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	return r.Machine.Order(ctx, *s.Order)
}

func (orderStep) inEffect(context.Context, *Engine, Entry) (bool, error) { return assumeActed() }

func (orderStep) repeatable() bool { return true }
