// Package fixes applies a plan, journals it, and plans its undo. Before each
// step acts, its backup and its journal entry are on disk.
package fixes

import (
	"context"
	"errors"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/plan"
)

// Engine changes one machine.
type Engine struct {
	Machine  change.Machine
	StateDir string
	// StepTimeout bounds every step but a safeguard, which takes as long as its data needs.
	StepTimeout time.Duration
	// Operator is how another wizard is told who is applying a fix.
	Operator string
}

// Hooks are what the engine needs from the session.
type Hooks struct {
	Session string
	// Recheck fails if the node is no longer as the preview saw it. For an undo
	// it is given the plan as the journal would derive it now.
	Recheck func(plan.Plan) error
	// Verify probes until the fault is gone or it gives up.
	Verify   func() State
	Progress func(Record)
	// Ready reports whether what a step waits for has come about.
	Ready func(context.Context, plan.Await) bool
	// CheckPreconditions fails unless what a gate asks for holds now.
	CheckPreconditions func(context.Context, plan.Gate) error
	// Secret gives the secret that a handle names, or nothing. It may be nil.
	Secret func(handle string) string
}

// Apply runs a confirmed plan. An error means that it was refused and nothing
// was touched; how a plan that began has ended is in the record.
func (e *Engine) Apply(ctx context.Context, p plan.Plan, hooks Hooks) (Record, error) {
	unlock, err := e.lock()
	if err != nil {
		return Record{}, err
	}
	defer unlock()
	r := &run{
		Engine: e, progress: hooks.Progress, secrets: hooks.Secret,
		ready: hooks.Ready, checkPreconditions: hooks.CheckPreconditions,
	}
	if r.record, err = e.recheck(ctx, p, hooks); err != nil {
		return Record{}, err
	}
	if p.Finishes == "" {
		err = e.open(&r.record)
	} else {
		r.record.Format, r.record.State, r.record.Failure = JournalFormat, Applying, nil
		err = e.save(r.record)
	}
	if err != nil {
		return Record{}, err
	}
	r.report()
	change.DiscardPartials(e.safeguardDir(plan.Safeguard{}))

	switch err := r.steps(ctx); {
	case err != nil:
		r.fail(ctx, err)
	case len(p.Verify) > 0:
		r.record.State = Unverified
		_ = r.commit() // the change is made, so it is verified whether or not that can be written down
		r.record.State = hooks.Verify()
	default:
		r.record.State = Done
	}
	r.noteKept(ctx)
	// This comes first, so that no crash leaves a finished undo beside a fix that still stands.
	if p.Undoes != "" && r.record.State == Done {
		err = e.markUndone(p.Undoes)
	}
	if err := errors.Join(err, r.commit()); err != nil && r.record.Failure == nil {
		r.record.Failure = facts.Explain(err)
	}
	r.bringHome()
	return r.record, nil
}

// recheck returns the record to go on with.
func (e *Engine) recheck(ctx context.Context, p plan.Plan, hooks Hooks) (record Record, err error) {
	record = NewRecord("", hooks.Session, p)
	switch {
	case p.Undoes != "":
		p, err = e.planUndo(ctx, e.settledJournals(), p.Undoes)
	case p.Finishes != "":
		record, err = e.unfinished(ctx, e.settledJournals(), p.Finishes)
		p = record.rest()
	default:
		err = e.rehearse(ctx, p, hooks.Secret)
	}
	if err == nil {
		err = hooks.Recheck(p)
	}
	if ctx.Err() != nil {
		return record, msg.Fail("refuse.cancelled")
	}
	return record, err
}
