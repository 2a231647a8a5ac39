package fixes

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/plan"
)

// changeObject saves an API object, and then changes it.
func (r *run) changeObject(ctx context.Context, i int) error {
	step, entry := r.record.Plan.Steps[i], &r.record.Steps[i]
	object, credentials := step.Where()
	before, err := r.Machine.Object(ctx, credentials, object)
	if err == nil {
		entry.Backup, err = r.store("object-"+strconv.Itoa(i+1)+".json", before)
	}
	// A full disk must not keep a webhook relaxed.
	if err != nil && !step.Always && (step.Recreate == nil || !node.IsNotFound(err)) {
		return err
	}
	if err := r.begin(i); err != nil {
		return err
	}
	return entry.answered(r.writeObject(ctx, step, before))
}

func (r *run) writeObject(ctx context.Context, step plan.Step, before json.RawMessage) error {
	switch {
	case step.Scale != nil:
		return r.Machine.Scale(ctx, *step.Scale)
	case step.Policy != nil:
		return r.Machine.SetPolicy(ctx, *step.Policy)
	case step.Delete != nil:
		return r.Machine.Delete(ctx, *step.Delete, change.MetadataOf(before).ResourceVersion)
	case step.Recreate != nil:
		saved, err := r.savedObject(step.Recreate.Backup)
		if err != nil {
			return err
		}
		return r.Machine.Recreate(ctx, *step.Recreate, saved, before)
	}
	value, earlier, err := r.fieldValue(ctx, *step.SetField)
	if err != nil {
		return err
	}
	return r.Machine.SetField(ctx, *step.SetField, value, earlier)
}

// answered notes a write that the cluster declined, so that no undo takes someone
// else's change for this step's.
func (e *Entry) answered(err error) error {
	e.NoEffect = change.Declined(err)
	return err
}

func (e *Engine) savedObject(handle string) (json.RawMessage, error) {
	path := e.pathOf(handle)
	content, err := os.ReadFile(path)
	if err != nil || !filepath.IsLocal(handle) || !json.Valid(content) {
		return nil, msg.Fail("refuse.backup-damaged", "path", path)
	}
	return content, nil
}

// fieldValue finds the value that a step names, and the saved object if there is one.
func (e *Engine) fieldValue(ctx context.Context, s plan.SetField) (value string, earlier json.RawMessage, err error) {
	switch {
	case s.Source != nil:
		value, err = e.Machine.Field(ctx, plan.SetField{Credentials: s.Credentials, Object: s.Source.Object, Field: s.Source.Field})
	case facts.IsDigest(s.To):
		if earlier, err = e.savedObject(s.Backup); err == nil {
			value, err = s.Field.In(earlier)
		}
	default:
		return s.To, nil, nil
	}
	if err == nil && !plan.Holds(value, s.To) {
		err = msg.Fail("refuse.changed")
	}
	return value, earlier, err
}
