package fixes

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/plan"
)

type safeguardStep struct{ *plan.Safeguard }

func (s safeguardStep) rehearse(ctx context.Context, r rehearsal) error {
	// Nothing is stopped for a copy that would be refused. As the first step, the copy finds out by itself.
	if len(r.earlier) == 0 {
		return nil
	}
	need, err := r.Machine.SafeguardNeeds(ctx, *s.Safeguard)
	if err != nil {
		return err
	}
	return r.Machine.EnsureRoom(r.safeguardDir(*s.Safeguard), need, s.KeepFree)
}

func (s safeguardStep) apply(ctx context.Context, r *run, i int) error {
	if err := r.begin(i); err != nil {
		return err
	}
	ctx, entry := r.cancellable(ctx, i), &r.record.Steps[i]
	change.DiscardPartials(r.safeguardDir(*s.Safeguard))
	dest := r.newCopyDir(*s.Safeguard)
	err := r.Machine.Safeguard(ctx, *s.Safeguard, dest, r.meter(entry))
	if err == nil {
		entry.Copy = dest
	}
	return orCancelled(ctx, err)
}

func (safeguardStep) inEffect(context.Context, *Engine, Entry) (bool, error) { return assumeActed() }

func (safeguardStep) repeatable() bool { return true }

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
