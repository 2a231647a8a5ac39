package fixes

import (
	"context"

	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/plan"
)

// traces asks the node, not the journal, which steps took effect: a crash can
// fall between the two. It refuses where someone else has changed a thing since.
func (e *Engine) traces(ctx context.Context, record Record) ([]plan.Trace, error) {
	traces := make([]plan.Trace, len(record.Steps))
	filesChanged, dataChanged := false, false
	for i, entry := range record.Steps {
		step, trace := record.Plan.Steps[i], &traces[i]
		*trace = plan.Trace{Backup: entry.Backup, SHA256: entry.SHA256, Aside: entry.Aside, Was: entry.Was, Inode: entry.Inode, Owners: entry.Owners}
		var err error
		switch {
		case filesChanged && step.Rereads(), dataChanged && step.Release != nil:
			// Even if the fix never got this far, a reboot or a crash may have loaded the change since.
			trace.Happened = true
		case !entry.mayHaveActed():
		case len(entry.Kept) > 0:
			trace.Kept, err = e.changedSince(ctx, entry.Kept)
			trace.Happened = len(trace.Kept) > 0
		default:
			trace.Happened, err = e.inEffect(ctx, step, entry)
		}
		if err == nil && trace.Happened && step.Edit != nil {
			var now content
			now, err = e.read(ctx, step.Edit.File)
			if now.isOrPads(entry.SHA256) {
				trace.SHA256 = now.hash()
			}
		}
		if err != nil {
			return nil, err
		}
		dataChanged = dataChanged || trace.Happened && (step.Swap != nil || step.Own != nil || step.BeforeUndo != nil)
		if step.Edit != nil || step.MoveAside != nil || len(entry.Kept) > 0 {
			filesChanged = filesChanged || trace.Happened || entry.State == Finished
		}
	}
	return traces, nil
}

// inEffect reports whether the node shows a step's change. A step that leaves nothing
// to look at counts as having acted, since its inverse does no harm if it never did.
func (e *Engine) inEffect(ctx context.Context, step plan.Step, entry Entry) (bool, error) {
	switch {
	case step.Edit != nil:
		now, err := e.read(ctx, step.Edit.File)
		if err != nil || now.hash() == step.Edit.Before.SHA256 {
			return false, err
		}
		if !now.isOrPads(entry.SHA256) {
			if now.isOrPads(step.Edit.Before.SHA256) { // it was the undo that was cut short
				return false, nil
			}
			left, _ := step.Edit.After()
			return false, fileChanged(step.Edit.File, left, now)
		}
	case step.Scale != nil:
		now, err := e.Machine.Replicas(ctx, *step.Scale)
		if err != nil || now == step.Scale.From {
			return false, err
		}
		if now != step.Scale.To {
			return false, change.ReplicasChanged(*step.Scale, now)
		}
	case step.SetField != nil:
		now, err := e.Machine.Field(ctx, *step.SetField)
		if err != nil || plan.Holds(now, step.SetField.From) {
			return false, err
		}
		if !plan.Holds(now, step.SetField.To) {
			return false, change.FieldChanged(*step.SetField, now)
		}
	case step.Policy != nil:
		relaxed, err := e.Machine.Relaxed(ctx, *step.Policy)
		return relaxed == step.Policy.Relax, err
	case step.Delete != nil:
		saved, _ := e.savedObject(entry.Backup) // an undo that needs it will say that it is damaged
		return e.Machine.Deleted(ctx, *step.Delete, saved)
	case step.MoveAside != nil:
		return e.moved(*step.MoveAside, entry)
	case step.Control != nil && step.Control.Mounts():
		unit, err := e.Machine.Unit(ctx, step.Control.Service.Unit)
		return unit.Active == "active", err
	case step.Gate != nil:
		return entry.State == Finished, nil
	case step.Swap != nil:
		return e.Machine.Inode(step.Swap.Live) != entry.Inode, nil
	case step.Place != nil:
		return e.Machine.Exists(step.Place.To), nil
	case step.Sysctl != nil:
		return e.sysctlSet(*step.Sysctl, entry)
	case step.Run != nil && step.Run.Undo != nil && step.Run.Done != nil:
		return e.Machine.Shows(ctx, *step.Run.Done)
	}
	return true, nil
}
