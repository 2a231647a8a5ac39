package fixes

import (
	"context"

	"k8s-wizard/internal/plan"
)

// rehearsal is what a step knows while it is worked out.
type rehearsal struct {
	*Engine
	// steps are the whole plan's, and earlier those that will have run by then.
	steps, earlier []plan.Step
	secrets        secrets
}

// rehearse works out every step before the first one acts, so that a thing which
// has changed cannot stop the plan half way.
func (e *Engine) rehearse(ctx context.Context, p plan.Plan, secrets secrets) error {
	ctx, cancel := context.WithTimeout(ctx, e.StepTimeout)
	defer cancel()
	for i, step := range p.Steps {
		if err := executorOf(step).rehearse(ctx, rehearsal{e, p.Steps, p.Steps[:i], secrets}); err != nil {
			return err
		}
	}
	return nil
}
