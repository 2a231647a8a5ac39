package fixes

import (
	"context"
	"time"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

type deletePodStep struct{ *plan.DeletePod }

func (deletePodStep) rehearse(context.Context, rehearsal) error { return nil }

func (s deletePodStep) apply(ctx context.Context, r *run, i int) error {
	if err := r.begin(i); err != nil {
		return err
	}
	ctx, cancel := r.stepContext(ctx)
	defer cancel()
	return r.record.Steps[i].answered(r.Machine.DeletePod(ctx, *s.DeletePod))
}

func (deletePodStep) inEffect(context.Context, *Engine, Entry) (bool, error) { return assumeActed() }

func (deletePodStep) repeatable() bool { return true }

type awaitStep struct{ *plan.Await }

func (awaitStep) rehearse(context.Context, rehearsal) error { return nil }

func (s awaitStep) apply(ctx context.Context, r *run, i int) error {
	if err := r.begin(i); err != nil {
		return err
	}
	return r.await(ctx, *s.Await)
}

func (awaitStep) inEffect(context.Context, *Engine, Entry) (bool, error) { return assumeActed() }

func (awaitStep) repeatable() bool { return true }

// await changes nothing that lasts, so it can be cancelled; the clean-ups after it still run.
func (r *run) await(ctx context.Context, a plan.Await) error {
	const poll, pollsPerWake = time.Second, 10
	bounded, cancel := context.WithTimeout(ctx, r.StepTimeout)
	defer cancel()
	for polls := 0; !r.ready(bounded, a); polls++ {
		if a.Retry != "" && polls%pollsPerWake == 1 {
			uncut, cancel := r.stepContext(ctx)
			_ = r.Machine.Wake(uncut, a.Credentials, a.Retry) // it may still try by itself
			cancel()
		}
		select {
		case <-time.After(poll):
		case <-bounded.Done():
			if ctx.Err() != nil {
				return msg.Fail("refuse.cancelled")
			}
			return msg.Fail("refuse.never-ready", "service", a.Service.String())
		}
	}
	return nil
}
