package fixes

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/plan"
)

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

func (e *Engine) canSafeguard(ctx context.Context, s plan.Safeguard) error {
	need, err := e.Machine.SafeguardNeeds(ctx, s)
	if err != nil {
		return err
	}
	return e.Machine.EnsureRoom(e.safeguardDir(s), need, s.KeepFree)
}
