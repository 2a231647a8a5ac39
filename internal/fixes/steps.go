package fixes

import (
	"context"
	"errors"
	"slices"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// begin journals that a step is about to act. A clean-up acts even if that fails.
func (r *run) begin(i int) error {
	r.record.Steps[i].State = Started
	if err := r.commit(); err != nil && !r.record.Plan.Steps[i].Always {
		r.record.Steps[i].NoEffect = true
		return err
	}
	return nil
}

func (r *run) step(ctx context.Context, i int) error {
	bounded, cancel := r.stepContext(ctx)
	defer cancel()
	// These have something to save before they begin.
	switch step := r.record.Plan.Steps[i]; {
	case step.Recovers():
		return r.etcdStep(ctx, i)
	case step.Edit != nil:
		return r.edit(bounded, i)
	case step.MoveAside != nil:
		return r.moveAside(i, step.MoveAside.Path)
	case step.PutBack != nil:
		return r.putBack(i, *step.PutBack)
	case step.Sysctl != nil:
		return r.sysctl(i, *step.Sysctl)
	case step.Run != nil:
		return r.command(bounded, i, *step.Run)
	case step.Restore != nil:
		return r.restoreKept(bounded, i, *step.Restore)
	case step.Truncate != nil:
		return r.truncate(i, *step.Truncate)
	case step.Object() != "":
		return r.changeObject(bounded, i)
	case step.Control != nil && (step.Control.Verb == plan.Mask || step.Control.Verb == plan.Unmask):
		unit, err := r.Machine.Unit(bounded, step.Control.Service.Unit)
		if err != nil {
			return err
		}
		r.record.Steps[i].NoEffect = unit.Masked == (step.Control.Verb == plan.Mask)
	}
	return r.act(ctx, i)
}

// act runs a step that has nothing to save first.
func (r *run) act(ctx context.Context, i int) error {
	step, entry := r.record.Plan.Steps[i], &r.record.Steps[i]
	if err := r.begin(i); err != nil {
		return err
	}
	bounded, cancel := r.stepContext(ctx)
	defer cancel()
	switch {
	case step.Control != nil:
		return r.Machine.Control(bounded, *step.Control)
	case step.Test != nil:
		return r.Machine.Test(bounded, *step.Test)
	case step.Await != nil:
		return r.await(ctx, *step.Await)
	case step.Rotate != nil:
		return r.rotate(ctx, *step.Rotate)
	case step.DeletePod != nil:
		return entry.answered(r.Machine.DeletePod(bounded, *step.DeletePod))
	case step.Safeguard != nil:
		return r.safeguard(r.cancellable(ctx, i), *step.Safeguard, entry)
	}
	return errors.New("a step of an unknown kind")
}

// cancellable lets a copy be cancelled only while nothing is held for it: a dropped connection must not leave etcd stopped.
func (r *run) cancellable(ctx context.Context, i int) context.Context {
	if slices.ContainsFunc(r.record.Plan.Steps[:i], func(s plan.Step) bool { return s.Hold != nil }) {
		return context.WithoutCancel(ctx)
	}
	return ctx
}

func orCancelled(ctx context.Context, err error) error {
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return msg.Fail("refuse.cancelled")
	}
	return err
}

func (r *run) meter(entry *Entry) func(done, total int64) {
	return func(done, total int64) {
		if percent := int(min(100*done/max(total, 1), 100)); percent != entry.Percent {
			entry.Percent = percent
			r.report()
		}
	}
}
