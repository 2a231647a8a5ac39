package fixes

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/plan"
)

// begin journals that a step is about to act. A clean-up acts even if that fails.
func (r *run) begin(i int) error {
	r.record.Steps[i].State = Started
	if err := r.commit(); err != nil && !r.record.Plan.Steps[i].Always {
		r.record.Steps[i].NoEffect = true
		return err
	}
	return nil
}

func (r *run) step(ctx context.Context, i int) error {
	bounded, cancel := r.stepContext(ctx)
	defer cancel()
	// These have something to save before they begin.
	switch step := r.record.Plan.Steps[i]; {
	case step.Recovers():
		return r.etcdStep(ctx, i)
	case step.Edit != nil:
		return r.edit(bounded, i)
	case step.MoveAside != nil:
		return r.moveAside(i, step.MoveAside.Path)
	case step.PutBack != nil:
		return r.putBack(i, *step.PutBack)
	case step.Sysctl != nil:
		return r.sysctl(i, *step.Sysctl)
	case step.Run != nil:
		return r.command(bounded, i, *step.Run)
	case step.Restore != nil:
		return r.restoreKept(bounded, i, *step.Restore)
	case step.Truncate != nil:
		return r.truncate(i, *step.Truncate)
	case step.Object() != "":
		return r.changeObject(bounded, i)
	case step.Control != nil && (step.Control.Verb == plan.Mask || step.Control.Verb == plan.Unmask):
		unit, err := r.Machine.Unit(bounded, step.Control.Service.Unit)
		if err != nil {
			return err
		}
		r.record.Steps[i].NoEffect = unit.Masked == (step.Control.Verb == plan.Mask)
	}
	return r.act(ctx, i)
}

func (r *run) act(ctx context.Context, i int) error {
	step, entry := r.record.Plan.Steps[i], &r.record.Steps[i]
	if err := r.begin(i); err != nil {
		return err
	}
	bounded, cancel := r.stepContext(ctx)
	defer cancel()
	switch {
	case step.Control != nil:
		return r.Machine.Control(bounded, *step.Control)
	case step.Test != nil:
		return r.Machine.Test(bounded, *step.Test)
	case step.Await != nil:
		return r.await(ctx, *step.Await)
	case step.DeletePod != nil:
		return entry.answered(r.Machine.DeletePod(bounded, *step.DeletePod))
	case step.Safeguard != nil:
		return r.safeguard(r.cancellable(ctx, i), *step.Safeguard, entry)
	}
	return errors.New("a step of an unknown kind")
}

func (e *Engine) safeguardDir(s plan.Safeguard) string {
	if s.Into != "" {
		return e.Machine.Path(filepath.Join(s.Into, s.Folder()))
	}
	return filepath.Join(e.StateDir, s.Folder())
}

// newCopyDir is named after the fix, and never after an earlier copy.
func (r *run) newCopyDir(s plan.Safeguard) string {
	first := filepath.Join(r.safeguardDir(s), r.record.ID)
	dir := first
	for n := 2; ; n++ {
		if _, err := os.Lstat(dir); err != nil {
			return dir
		}
		dir = first + "-" + strconv.Itoa(n)
	}
}

func (r *run) safeguard(ctx context.Context, s plan.Safeguard, entry *Entry) error {
	change.DiscardPartials(r.safeguardDir(s))
	dest := r.newCopyDir(s)
	err := r.Machine.Safeguard(ctx, s, dest, r.meter(entry))
	if err == nil {
		entry.Copy = dest
	}
	return orCancelled(ctx, err)
}

func (r *run) edit(ctx context.Context, i int) error {
	edit, entry := *r.record.Plan.Steps[i].Edit, &r.record.Steps[i]
	before, after, err := r.prepare(ctx, edit, r.secrets)
	if err != nil {
		return err
	}
	if before.exists {
		if entry.Backup, err = r.store("backup-"+strconv.Itoa(i+1), before.bytes); err != nil {
			return err
		}
	}
	entry.SHA256 = after.hash()
	if err := r.begin(i); err != nil {
		return err
	}
	// Syncing the backup and the journal can take long on a sick disk, so look once more.
	if _, _, err := r.prepare(ctx, edit, r.secrets); err != nil {
		entry.NoEffect = true
		return err
	}
	return r.write(ctx, edit.File, after, edit.NewFileMode())
}
