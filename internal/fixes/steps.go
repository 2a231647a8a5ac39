package fixes

import (
	"context"
	"errors"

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

// cancellable lets a copy be cancelled only while nothing is held for it:
// a dropped connection must not leave etcd stopped.
func (r *run) cancellable(ctx context.Context, i int) context.Context {
	if plan.Has[*plan.Hold](r.record.Plan.Steps[:i]) {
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
