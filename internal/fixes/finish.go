package fixes

import (
	"context"
	"slices"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// Unfinished reports whether the fix was killed, or is a recovery that a failed step left half done.
func (r Record) Unfinished() bool {
	failedRecovery := r.State == Failed && slices.ContainsFunc(r.Plan.Steps, plan.Step.Recovers)
	return (r.State == Interrupted || failedRecovery) && r.Plan.Undoes == ""
}

// HalfUndone reports whether this is an undo that was killed. Undoing the fix again takes it to its end.
func (r Record) HalfUndone() bool { return r.State == Interrupted && r.Plan.Undoes != "" }

// LeftHalfDone is the first of a history, newest first, if that fix or undo stopped part of the way.
func LeftHalfDone(records []Record) (Record, bool) {
	if len(records) == 0 || !records[0].Unfinished() && !records[0].HalfUndone() {
		return Record{}, false
	}
	return records[0], true
}

// PlanFinish builds the plan that takes the newest fix to its end. An ID, if given, must be that fix's.
func (e *Engine) PlanFinish(ctx context.Context, id string) (plan.Plan, error) {
	record, err := e.unfinished(ctx, e.currentJournals(), id)
	return record.rest(), err
}

// unfinished is the record with only those steps marked finished that need not run again.
func (e *Engine) unfinished(ctx context.Context, journals []journal, id string) (Record, error) {
	switch {
	case id != "" && !slices.ContainsFunc(journals, func(j journal) bool { return j.id == id }):
		return Record{}, &UnknownFixError{ID: id}
	case len(journals) > 0 && journals[0].err != nil:
		return Record{}, journals[0].err
	case len(journals) == 0 || !journals[0].record.Unfinished() || id != "" && journals[0].id != id:
		return Record{}, msg.Fail("refuse.nothing-to-finish")
	}
	ctx, cancel := context.WithTimeout(ctx, e.StepTimeout)
	defer cancel()
	record := journals[0].record
	for i, step := range record.Plan.Steps {
		entry := &record.Steps[i]
		if entry.State != Finished && entry.NoEffect && !plan.Is[*plan.Hold](step) {
			*entry = Entry{State: Pending}
		}
		if entry.State == Finished || entry.State == Pending || executorOf(step).repeatable() {
			continue
		}
		// Only the node knows whether the step that was under way took effect.
		done, err := executorOf(step).inEffect(ctx, e, *entry)
		if err != nil {
			return Record{}, err
		}
		if entry.State = Finished; !done {
			*entry = Entry{State: Pending}
		}
	}
	record.repeatHolds()
	return record, nil
}

// repeatHolds has the steps that stopped etcd run again, unless it has been released:
// a reboot may since have started what was held, and a peer may have come back.
func (r *Record) repeatHolds() {
	release := slices.IndexFunc(r.Plan.Steps, plan.Is[*plan.Release])
	if release < 0 || r.Steps[release].State != Pending {
		return
	}
	for i, step := range r.Plan.Steps[:release] {
		gate := plan.As[*plan.Gate](step)
		if (plan.Is[*plan.Hold](step) || gate != nil && gate.Closed == "") && r.Steps[i].State == Finished {
			r.Steps[i].State = Started
		}
	}
}

// rest is the plan of the steps that are left. A clean-up is one of them if anything before it is.
func (r Record) rest() plan.Plan {
	p := r.Plan
	p.Finishes, p.Steps = r.ID, nil
	for i, step := range r.Plan.Steps {
		if r.Steps[i].State != Finished || step.Always && p.Steps != nil {
			p.Steps = append(p.Steps, step)
		}
	}
	return p
}
