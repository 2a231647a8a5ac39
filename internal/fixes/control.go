package fixes

import (
	"context"

	"k8s-wizard/internal/plan"
)

type controlStep struct{ *plan.Control }

func (controlStep) rehearse(context.Context, rehearsal) error { return nil }

func (s controlStep) apply(ctx context.Context, r *run, i int) error {
	if err := s.noteMask(ctx, r, &r.record.Steps[i]); err != nil {
		return err
	}
	if err := r.begin(i); err != nil {
		return err
	}
	ctx, cancel := r.stepContext(ctx)
	defer cancel()
	return r.Machine.Control(ctx, *s.Control)
}

func (s controlStep) inEffect(ctx context.Context, e *Engine, _ Entry) (bool, error) {
	if !s.Mounts() {
		return assumeActed()
	}
	unit, err := e.Machine.Unit(ctx, s.Service.Unit)
	return unit.Active == "active", err
}

func (controlStep) repeatable() bool { return true }

// noteMask keeps the undo from changing a mask that was as wanted already.
func (s controlStep) noteMask(ctx context.Context, r *run, entry *Entry) error {
	if s.Verb != plan.Mask && s.Verb != plan.Unmask {
		return nil
	}
	ctx, cancel := r.stepContext(ctx)
	defer cancel()
	unit, err := r.Machine.Unit(ctx, s.Service.Unit)
	if err == nil {
		entry.NoEffect = unit.Masked == (s.Verb == plan.Mask)
	}
	return err
}

type testStep struct{ *plan.Test }

func (testStep) rehearse(context.Context, rehearsal) error { return nil }

func (s testStep) apply(ctx context.Context, r *run, i int) error {
	if err := r.begin(i); err != nil {
		return err
	}
	ctx, cancel := r.stepContext(ctx)
	defer cancel()
	return r.Machine.Test(ctx, *s.Test)
}

func (testStep) inEffect(context.Context, *Engine, Entry) (bool, error) { return assumeActed() }

func (testStep) repeatable() bool { return true }
