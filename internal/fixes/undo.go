package fixes

import (
	"context"
	"errors"
	"slices"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/plan"
)

// PlanUndo builds the plan that reverses a fix; with no ID, the newest that still stands.
func (e *Engine) PlanUndo(ctx context.Context, id string) (plan.Plan, error) {
	return e.planUndo(ctx, e.currentJournals(), id)
}

// Pick finds the record to undo in a history, newest first.
func Pick(records []Record, id string) (int, error) {
	i := slices.IndexFunc(records, func(r Record) bool { return r.ID == id || id == "" && r.Undoable() })
	switch {
	case i < 0 && id == "":
		return i, msg.Fail("refuse.nothing-to-undo")
	case i < 0:
		return i, &UnknownFixError{ID: id}
	case !records[i].Undoable():
		return i, msg.Fail("refuse.not-undoable", "id", id)
	}
	return i, nil
}

// UnknownFixError is an ID that no fix has.
type UnknownFixError struct{ ID string }

func (e *UnknownFixError) Error() string { return "no fix " + e.ID }

func (e *Engine) planUndo(ctx context.Context, journals []journal, id string) (plan.Plan, error) {
	// An unreadable journal may be of a fix that must be undone first, unless it is older.
	wanted := func(j journal) bool { return j.id == id || id == "" && j.record.Undoable() }
	if at := slices.IndexFunc(journals, wanted); at >= 0 {
		journals = journals[:at+1]
	}
	records, err := readable(journals)
	if err != nil {
		return plan.Plan{}, err
	}
	i, err := Pick(records, id)
	if err != nil {
		return plan.Plan{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, e.StepTimeout)
	defer cancel()
	for _, newer := range records[:i] {
		if !newer.Undoable() {
			continue
		}
		// One that can never be undone, being overwritten or without its backup, must not bar the way.
		_, err := e.reversal(ctx, newer)
		if _, refused := errors.AsType[*msg.Error](err); !refused && !node.IsNotFound(err) {
			return plan.Plan{}, msg.Fail("refuse.newer-first", "id", newer.ID)
		}
	}
	return e.reversal(ctx, records[i])
}

func (e *Engine) reversal(ctx context.Context, record Record) (plan.Plan, error) {
	traces, err := e.traces(ctx, record)
	if err != nil {
		return plan.Plan{}, err
	}
	undo := record.Plan.Undo(record.ID, traces)
	if slices.ContainsFunc(undo.Steps, plan.Step.Recovers) { // a disk that turned out empty has nothing to copy
		undo.Steps = slices.DeleteFunc(undo.Steps, func(s plan.Step) bool {
			safeguard := plan.As[*plan.Safeguard](s)
			return safeguard != nil && !e.Machine.Exists(safeguard.Closed)
		})
	}
	if err := e.rehearse(ctx, undo, nil); err != nil {
		return plan.Plan{}, err
	}
	return undo, nil
}

func (e *Engine) markUndone(id string) error {
	record, err := e.load(id)
	if err != nil {
		return err
	}
	record.State = Undone
	return e.save(record)
}
