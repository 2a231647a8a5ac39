package fixes

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/plan"
)

type moveAsideStep struct{ *plan.MoveAside }

func (s moveAsideStep) rehearse(_ context.Context, r rehearsal) error {
	stops := func(c *plan.Control) bool { return c.Verb == plan.Stop }
	if plan.Has[*plan.Hold](r.earlier) || plan.Any(r.earlier, stops) { // what holds it open may yet end
		return nil
	}
	return r.Machine.CanMove(s.Path)
}

func (s moveAsideStep) apply(_ context.Context, r *run, i int) error { return r.moveAside(i, s.Path) }

func (s moveAsideStep) inEffect(_ context.Context, e *Engine, entry Entry) (bool, error) {
	if isThere(entry.Aside) {
		return true, nil
	}
	if !isThere(e.Machine.Path(s.Path)) {
		return false, msg.Fail("refuse.backup-damaged", "path", entry.Aside)
	}
	return false, nil
}

func (moveAsideStep) repeatable() bool { return false }

type putBackStep struct{ *plan.PutBack }

func (s putBackStep) rehearse(_ context.Context, r rehearsal) error { return r.canPutBack(*s.PutBack) }

func (s putBackStep) apply(_ context.Context, r *run, i int) error {
	if err := r.canPutBack(*s.PutBack); err != nil {
		return err
	}
	var err error
	if r.Machine.Occupied(s.Path) {
		err = r.moveAside(i, s.Path)
	} else {
		err = r.begin(i)
	}
	if err != nil {
		return err
	}
	return r.Machine.PutBack(s.From, s.Path)
}

func (putBackStep) inEffect(context.Context, *Engine, Entry) (bool, error) { return assumeActed() }

func (putBackStep) repeatable() bool { return true }

// moveAside tries the state directory, and then a hidden directory beside the
// path, which is on its own disk. Daemons skip both dot names and subdirectories.
func (r *run) moveAside(i int, path string) error {
	entry := &r.record.Steps[i]
	var err error
	for _, dest := range []string{
		filepath.Join(r.StateDir, "aside", r.record.ID, path),
		r.Machine.Path(filepath.Join(filepath.Dir(path), ".wizard-aside-"+r.record.ID, filepath.Base(path))),
	} {
		if isThere(dest) { // from a state directory since removed, and not to be taken for this fix's
			return &fs.PathError{Op: "move to", Path: dest, Err: fs.ErrExist}
		}
		entry.Aside = dest
		if err := r.begin(i); err != nil {
			return err
		}
		if err = r.Machine.CanMove(path); err == nil {
			err = r.Machine.MoveAside(path, dest)
		}
		if !change.OnAnotherDisk(err) {
			break
		}
	}
	if !isThere(entry.Aside) {
		entry.Aside, entry.NoEffect = "", true
	}
	return err
}

func (e *Engine) canPutBack(back plan.PutBack) error {
	if !back.Displaces && e.Machine.Occupied(back.Path) {
		return msg.Fail("refuse.place-taken", "path", back.Path, "aside", back.From)
	}
	return nil
}

func isThere(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
