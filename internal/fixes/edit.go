package fixes

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strconv"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/redact"
)

type editStep struct{ *plan.Edit }

func (s editStep) rehearse(ctx context.Context, r rehearsal) error {
	_, _, err := r.prepare(ctx, r.beforeParking(*s.Edit), r.secrets)
	return err
}

func (s editStep) apply(ctx context.Context, r *run, i int) error {
	ctx, cancel := r.stepContext(ctx)
	defer cancel()
	edit, entry := *s.Edit, &r.record.Steps[i]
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

func (s editStep) inEffect(ctx context.Context, e *Engine, entry Entry) (bool, error) {
	now, err := e.read(ctx, s.File)
	switch {
	case err != nil || now.hash() == s.Before.SHA256:
		return false, err
	case now.isOrPads(entry.SHA256):
		return true, nil
	case now.isOrPads(s.Before.SHA256): // it was the undo that was cut short
		return false, nil
	}
	left, _ := s.After()
	return false, fileChanged(s.File, left, now)
}

func (editStep) repeatable() bool { return false }

// beforeParking is the edit of a manifest, where that still lies until an earlier step holds its pod.
func (r rehearsal) beforeParking(edit plan.Edit) plan.Edit {
	for _, hold := range plan.All[*plan.Hold](r.earlier) {
		for _, manifest := range hold.Manifests {
			if facts.Parked(manifest) == edit.File.Path && r.Machine.Exists(manifest) {
				edit.File.Path = manifest
			}
		}
	}
	return edit
}

// prepare works out an edit on the real bytes, provided they are still the ones previewed.
func (e *Engine) prepare(ctx context.Context, edit plan.Edit, secrets secrets) (before, after content, err error) {
	if before, err = e.read(ctx, edit.File); err != nil {
		return before, after, err
	}
	if before.hash() != edit.Before.SHA256 {
		return before, after, fileChanged(edit.File, edit.Before.Text, before)
	}
	switch replace := edit.Replace; {
	case replace != nil && replace.Absent && edit.File.Container == "":
		return before, content{}, nil
	case replace != nil && (replace.Absent || replace.SHA256 != ""):
		after, err = e.backup(*replace)
	default:
		after, err = edited(edit, before, secrets)
	}
	return before, after, err
}

// secrets gives the secret that a handle names.
type secrets func(handle string) string

func edited(edit plan.Edit, before content, secrets secrets) (content, error) {
	secret := ""
	if edit.Secret != "" && secrets != nil {
		secret = secrets(edit.Secret)
	}
	if edit.Secret != "" && secret == "" {
		return content{}, msg.Fail("refuse.secret-gone")
	}
	after, err := edit.Apply(before.bytes, secret)
	// The file is read again by later probes and diffs, which have only the mask to hide it.
	if err == nil && secret != "" && strings.Contains(redact.Secrets(string(after)), secret) {
		err = errors.New("the secret could not be masked there")
	}
	// A plan is made from masked facts, so a value in it may be a mask and not the real thing.
	if mask := []byte(redact.Mask); err == nil && bytes.Count(after, mask) > bytes.Count(before.bytes, mask) {
		err = errors.New("the edit would write " + redact.Mask + " into it")
	}
	if err != nil {
		return content{}, masked(msg.Fail("refuse.cannot-edit", "path", edit.File.String()).With(err.Error()))
	}
	return content{after, true}, nil
}

func (e *Engine) backup(wanted plan.Content) (content, error) {
	path := e.pathOf(wanted.Backup)
	data, err := os.ReadFile(path)
	saved := content{data, true}
	if err != nil || saved.hash() != wanted.SHA256 {
		return content{}, msg.Fail("refuse.backup-damaged", "path", path)
	}
	return saved, nil
}

func fileChanged(at facts.Location, expected string, now content) error {
	diff := plan.Diff(redact.Secrets(expected), redact.Secrets(string(now.bytes)))
	if diff == "" {
		return msg.Fail("refuse.file-changed-unseen", "path", at.String())
	}
	return msg.Fail("refuse.file-changed", "path", at.String()).With(diff)
}

// revert applies an edit that is not journalled itself, because it only takes one back.
func (e *Engine) revert(ctx context.Context, edit plan.Edit) error {
	_, after, err := e.prepare(ctx, edit, nil)
	if err != nil {
		return err
	}
	return e.write(ctx, edit.File, after, edit.NewFileMode())
}
