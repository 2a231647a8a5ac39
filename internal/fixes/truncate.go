package fixes

import (
	"context"

	"k8s-wizard/internal/plan"
)

type truncateStep struct{ *plan.Truncate }

func (s truncateStep) rehearse(_ context.Context, r rehearsal) error {
	log, err := r.Machine.OpenLog(*s.Truncate)
	if err != nil {
		return err
	}
	return log.Close()
}

func (s truncateStep) apply(_ context.Context, r *run, i int) error {
	log, err := r.Machine.OpenLog(*s.Truncate)
	if err != nil {
		return err
	}
	defer log.Close()
	tail, err := log.Tail()
	if err != nil {
		return err
	}
	if err := r.saveEvidence(i, tail); err != nil {
		return err
	}
	if err := r.begin(i); err != nil {
		return err
	}
	return log.Empty()
}

func (truncateStep) inEffect(context.Context, *Engine, Entry) (bool, error) { return assumeActed() }

func (truncateStep) repeatable() bool { return true }
