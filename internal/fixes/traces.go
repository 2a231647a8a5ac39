package fixes

import (
	"context"

	"k8s-wizard/internal/plan"
)

// traces asks the node, not the journal, which steps took effect: a crash can
// fall between the two. It refuses where someone else has changed a thing since.
func (e *Engine) traces(ctx context.Context, record Record) ([]plan.Trace, error) {
	traces := make([]plan.Trace, len(record.Steps))
	filesChanged, dataChanged := false, false
	for i, entry := range record.Steps {
		step, trace := record.Plan.Steps[i], &traces[i]
		*trace = plan.Trace{
			Backup: entry.Backup, SHA256: entry.SHA256, Aside: entry.Aside,
			Was: entry.Was, Inode: entry.Inode, Owners: entry.Owners,
		}
		var err error
		switch {
		case filesChanged && step.Rereads(), dataChanged && plan.Is[*plan.Release](step):
			// Even if the fix never got this far, a reboot or a crash may have loaded the change since.
			trace.Happened = true
		case !entry.mayHaveActed():
		case len(entry.Kept) > 0:
			trace.Kept, err = e.changedSince(ctx, entry.Kept)
			trace.Happened = len(trace.Kept) > 0
		default:
			trace.Happened, err = executorOf(step).inEffect(ctx, e, entry)
		}
		if edit := plan.As[*plan.Edit](step); err == nil && trace.Happened && edit != nil {
			var now content
			now, err = e.read(ctx, edit.File)
			if now.isOrPads(entry.SHA256) {
				trace.SHA256 = now.hash()
			}
		}
		if err != nil {
			return nil, err
		}
		changesData := plan.Is[*plan.Swap](step) || plan.Is[*plan.Own](step) || step.BeforeUndo != nil
		dataChanged = dataChanged || trace.Happened && changesData
		if plan.Is[*plan.Edit](step) || plan.Is[*plan.MoveAside](step) || len(entry.Kept) > 0 {
			filesChanged = filesChanged || trace.Happened || entry.State == Finished
		}
	}
	return traces, nil
}
