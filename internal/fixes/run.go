package fixes

import (
	"context"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/redact"
)

// run is one fix under way.
type run struct {
	*Engine
	record             Record
	progress           func(Record)
	secrets            secrets
	ready              func(context.Context, plan.Await) bool
	checkPreconditions func(context.Context, plan.Gate) error
}

func (r *run) report() {
	snapshot := r.record
	snapshot.Steps = slices.Clone(r.record.Steps)
	for i := range snapshot.Steps {
		snapshot.Steps[i].Kept = slices.Clone(snapshot.Steps[i].Kept)
	}
	r.progress(snapshot)
}

// commit saves before it reports: a stalled terminal must not hold the journal back.
func (r *run) commit() error {
	defer r.report()
	return r.save(r.record)
}

// steps runs to the end even if ctx is cancelled: half a fix is worse than a whole one.
func (r *run) steps(ctx context.Context) error {
	var failure error
	begun := false
	for i, step := range r.record.Plan.Steps {
		entry := &r.record.Steps[i]
		if (failure != nil || entry.State == Finished) && (!step.Always || !begun) {
			continue
		}
		begun = true
		// The clean-ups must run after a bug too.
		err := facts.Contain(func() error { return executorOf(step).apply(ctx, r, i) })
		if err == nil {
			entry.State = Finished
			continue
		}
		entry.NoEffect = !entry.mayHaveActed()
		entry.State = StepFailed
		if failure == nil { // a clean-up's failure shows in its entry, and must not hide the first
			failure = err
		}
	}
	return failure
}

func (r *run) fail(ctx context.Context, cause error) {
	r.record.Failure, r.record.State = masked(cause), Failed
	if r.rollBack(ctx) {
		r.record.State = RolledBack
	}
}

func (e *Engine) stepContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), e.StepTimeout)
}

// masked explains an error whose detail may quote a file or a program's output.
func masked(err error) *msg.Error {
	failure := facts.Explain(err)
	return failure.With(redact.Secrets(failure.Detail))
}
