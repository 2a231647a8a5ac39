package fixes

import (
	"context"
	"io/fs"
	"time"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/plan"
)

// dataTimeout bounds a step whose time grows with the database.
const dataTimeout = time.Hour

type rebuildStep struct{ *plan.Rebuild }

func (s rebuildStep) rehearse(ctx context.Context, r rehearsal) error {
	if s.Tool != nil {
		if program := change.ToolProgram(*s.Tool); program != "" {
			if err := r.installed(program); err != nil {
				return err
			}
		}
	}
	need, err := r.Machine.RebuildNeeds(*s.Rebuild)
	workspace := r.Machine.Path(s.Workspace)
	// A safeguard's room counts too, where both go to one disk.
	for _, safeguard := range plan.All[*plan.Safeguard](r.steps) {
		if err == nil && change.SameDisk(workspace, r.safeguardDir(*safeguard)) {
			var copied int64
			copied, err = r.Machine.SafeguardNeeds(ctx, *safeguard)
			need += copied
		}
	}
	if err != nil {
		return err
	}
	return r.Machine.EnsureRoom(workspace, need, s.KeepFree)
}

func (s rebuildStep) apply(ctx context.Context, r *run, i int) error {
	entry := &r.record.Steps[i]
	again := entry.State != Pending
	if err := r.begin(i); err != nil {
		return err
	}
	if again {
		if err := r.Machine.Discard(*s.Rebuild); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(r.cancellable(ctx, i), dataTimeout)
	defer cancel()
	return orCancelled(ctx, r.Machine.Rebuild(ctx, *s.Rebuild, r.meter(entry)))
}

func (rebuildStep) inEffect(context.Context, *Engine, Entry) (bool, error) { return assumeActed() }

func (rebuildStep) repeatable() bool { return true }

type swapStep struct{ *plan.Swap }

func (s swapStep) rehearse(_ context.Context, r rehearsal) error {
	if s.Back == nil {
		return nil
	}
	return r.Machine.CanSwap(*s.Swap, *s.Back)
}

func (s swapStep) apply(_ context.Context, r *run, i int) error {
	entry, rebuilds := &r.record.Steps[i], plan.All[*plan.Rebuild](r.record.Plan.Steps)
	if entry.State == Pending { // only the first attempt sees them as they were
		entry.Inode, entry.Wanted = r.Machine.Inode(s.Live), r.Machine.Inode(s.Spare)
		switch {
		case s.Back != nil:
			entry.Wanted = *s.Back
		case len(rebuilds) > 0 && entry.Wanted == 0:
			return msg.Fail("refuse.backup-damaged", "path", s.Spare)
		case len(rebuilds) == 0 && entry.Wanted != 0: // it is not this fix's
			return &fs.PathError{Op: "move to", Path: s.Spare, Err: fs.ErrExist}
		}
	}
	if err := r.begin(i); err != nil {
		return err
	}
	for _, rebuild := range rebuilds {
		if err := r.Machine.Entrust(*rebuild); err != nil {
			return err
		}
	}
	err := r.Machine.Swap(*s.Swap, entry.Wanted)
	if err == nil && r.Machine.Inode(s.Spare) != 0 {
		entry.Aside = r.Machine.Path(s.Spare)
	}
	return err
}

func (s swapStep) inEffect(_ context.Context, e *Engine, entry Entry) (bool, error) {
	return e.Machine.Inode(s.Live) != entry.Inode, nil
}

func (swapStep) repeatable() bool { return true }

type ownStep struct{ *plan.Own }

func (ownStep) rehearse(context.Context, rehearsal) error { return nil }

func (s ownStep) apply(_ context.Context, r *run, i int) error {
	if entry := &r.record.Steps[i]; entry.State == Pending { // only the first attempt sees it as it was
		var err error
		if entry.Owners, err = r.Machine.Owners(s.Dir); err != nil {
			return err
		}
	}
	if err := r.begin(i); err != nil {
		return err
	}
	return r.Machine.Own(*s.Own)
}

func (ownStep) inEffect(context.Context, *Engine, Entry) (bool, error) { return assumeActed() }

func (ownStep) repeatable() bool { return true }

type placeStep struct{ *plan.Place }

func (placeStep) rehearse(context.Context, rehearsal) error { return nil }

func (s placeStep) apply(ctx context.Context, r *run, i int) error {
	entry := &r.record.Steps[i]
	again := entry.State != Pending
	if err := r.begin(i); err != nil {
		return err
	}
	if again && r.Machine.Exists(s.To) {
		return nil
	}
	ctx, cancel := context.WithTimeout(r.cancellable(ctx, i), dataTimeout)
	defer cancel()
	return orCancelled(ctx, r.Machine.Place(ctx, *s.Place, r.meter(entry)))
}

func (s placeStep) inEffect(_ context.Context, e *Engine, _ Entry) (bool, error) {
	return e.Machine.Exists(s.To), nil
}

func (placeStep) repeatable() bool { return true }
