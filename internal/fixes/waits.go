package fixes

import (
	"context"
	"time"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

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

func (r *run) gate(ctx context.Context, gate plan.Gate) error {
	if gate.Closed != "" {
		return r.Machine.ClosedBeneath(gate.Closed)
	}
	for {
		err := r.gateOpen(ctx, gate)
		if err == nil || gate.Gone == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Second):
		}
	}
}
