package fixes

import (
	"context"
	"time"

	"k8s-wizard/internal/plan"
)

type holdStep struct{ *plan.Hold }

func (holdStep) rehearse(context.Context, rehearsal) error { return nil }

func (s holdStep) apply(ctx context.Context, r *run, i int) error {
	ctx, cancel := r.stepContext(ctx)
	defer cancel()
	if entry := &r.record.Steps[i]; entry.State == Pending { // only the first attempt sees it as it was
		var err error
		if entry.NoEffect, err = r.Machine.Held(ctx, *s.Hold); err != nil {
			return err
		}
	}
	if err := r.begin(i); err != nil {
		return err
	}
	return r.Machine.Hold(ctx, *s.Hold)
}

func (holdStep) inEffect(context.Context, *Engine, Entry) (bool, error) { return assumeActed() }

func (holdStep) repeatable() bool { return true }

type releaseStep struct{ *plan.Release }

func (releaseStep) rehearse(context.Context, rehearsal) error { return nil }

func (s releaseStep) apply(ctx context.Context, r *run, i int) error {
	if err := r.begin(i); err != nil {
		return err
	}
	ctx, cancel := r.stepContext(ctx)
	defer cancel()
	return r.Machine.Release(ctx, plan.Hold(*s.Release))
}

func (releaseStep) inEffect(context.Context, *Engine, Entry) (bool, error) { return assumeActed() }

func (releaseStep) repeatable() bool { return true }

type gateStep struct{ *plan.Gate }

func (gateStep) rehearse(context.Context, rehearsal) error { return nil }

func (s gateStep) apply(ctx context.Context, r *run, i int) error {
	if err := r.begin(i); err != nil {
		return err
	}
	ctx, cancel := r.stepContext(ctx)
	defer cancel()
	if s.Closed != "" {
		return r.Machine.ClosedBeneath(s.Closed)
	}
	for {
		err := r.checkPreconditions(ctx, *s.Gate)
		if err == nil || s.Gone == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Second):
		}
	}
}

func (gateStep) inEffect(_ context.Context, _ *Engine, entry Entry) (bool, error) {
	return entry.State == Finished, nil
}

func (gateStep) repeatable() bool { return true }
