package fixes

import (
	"context"
	"io/fs"
	"slices"
	"time"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/plan"
)

// dataTimeout bounds a step whose time grows with the database.
const dataTimeout = time.Hour

// etcdStep runs the steps of a recovery. Each can be run again after a crash.
func (r *run) etcdStep(ctx context.Context, i int) error {
	step, entry := r.record.Plan.Steps[i], &r.record.Steps[i]
	again := entry.State != Pending
	bounded, cancel := r.stepContext(ctx)
	defer cancel()
	if err := r.noteBefore(bounded, step, entry); err != nil {
		return err
	}
	if err := r.begin(i); err != nil {
		return err
	}
	long, cancel := context.WithTimeout(r.cancellable(ctx, i), dataTimeout)
	defer cancel()
	switch {
	case step.Hold != nil:
		return r.Machine.Hold(bounded, *step.Hold)
	case step.Release != nil:
		return r.Machine.Release(bounded, *step.Release)
	case step.Gate != nil:
		return r.gate(bounded, *step.Gate)
	case step.Rebuild != nil:
		if again {
			if err := r.Machine.Discard(*step.Rebuild); err != nil {
				return err
			}
		}
		return orCancelled(long, r.Machine.Rebuild(long, *step.Rebuild, r.meter(entry)))
	case step.Swap != nil:
		return r.swap(*step.Swap, entry)
	case step.Own != nil:
		return r.Machine.Own(*step.Own)
	case step.Place != nil && again && r.Machine.Exists(step.Place.To):
		return nil
	case step.Place != nil:
		return orCancelled(long, r.Machine.Place(long, *step.Place, r.meter(entry)))
	}
	// These must not be left half done.
	long, cancel = context.WithTimeout(context.WithoutCancel(ctx), dataTimeout/3)
	defer cancel()
	switch {
	case step.Reset != nil:
		return r.Machine.Reset(long, *step.Reset)
	case step.Order.Verb == plan.RemoveMember, step.Order.Verb == plan.AddLearner:
		return r.Machine.Order(bounded, *step.Order)
	}
	return r.Machine.Order(long, *step.Order)
}

// noteBefore keeps what the undo needs. Only the first attempt sees it as it was.
func (r *run) noteBefore(ctx context.Context, step plan.Step, entry *Entry) (err error) {
	switch {
	case entry.State != Pending:
	case step.Hold != nil:
		entry.NoEffect, err = r.Machine.Held(ctx, *step.Hold)
	case step.Own != nil:
		entry.Owners, err = r.Machine.Owners(step.Own.Dir)
	case step.Swap != nil:
		entry.Inode, entry.Wanted = r.Machine.Inode(step.Swap.Live), r.Machine.Inode(step.Swap.Spare)
		switch rebuilt := slices.ContainsFunc(r.record.Plan.Steps, func(s plan.Step) bool { return s.Rebuild != nil }); {
		case step.Swap.Back != nil:
			entry.Wanted = *step.Swap.Back
		case rebuilt && entry.Wanted == 0:
			err = msg.Fail("refuse.backup-damaged", "path", step.Swap.Spare)
		case !rebuilt && entry.Wanted != 0: // it is not this fix's
			err = &fs.PathError{Op: "move to", Path: step.Swap.Spare, Err: fs.ErrExist}
		}
	}
	return err
}

func (r *run) swap(swap plan.Swap, entry *Entry) error {
	for _, step := range r.record.Plan.Steps {
		if step.Rebuild != nil {
			if err := r.Machine.Entrust(*step.Rebuild); err != nil {
				return err
			}
		}
	}
	err := r.Machine.Swap(swap, entry.Wanted)
	if err == nil && r.Machine.Inode(swap.Spare) != 0 {
		entry.Aside = r.Machine.Path(swap.Spare)
	}
	return err
}

// canRebuild counts the safeguard's room too, where both go to one disk.
func (e *Engine) canRebuild(ctx context.Context, p plan.Plan, rebuild plan.Rebuild) error {
	if rebuild.Tool != nil {
		if program := change.ToolProgram(*rebuild.Tool); program != "" {
			if err := e.installed(program); err != nil {
				return err
			}
		}
	}
	need, err := e.Machine.RebuildNeeds(rebuild)
	workspace := e.Machine.Path(rebuild.Workspace)
	for _, step := range p.Steps {
		if s := step.Safeguard; err == nil && s != nil && change.SameDisk(workspace, e.safeguardDir(*s)) {
			var copied int64
			copied, err = e.Machine.SafeguardNeeds(ctx, *s)
			need += copied
		}
	}
	if err != nil {
		return err
	}
	return e.Machine.EnsureRoom(workspace, need, rebuild.KeepFree)
}
