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

type scaleStep struct{ *plan.Scale }

func (scaleStep) rehearse(context.Context, rehearsal) error { return nil }

func (s scaleStep) apply(ctx context.Context, r *run, i int) error {
	ctx, cancel := r.stepContext(ctx)
	defer cancel()
	return r.changeObject(ctx, i, s.Credentials, s.Object(), func(json.RawMessage) error {
		return r.Machine.Scale(ctx, *s.Scale)
	})
}

func (s scaleStep) inEffect(ctx context.Context, e *Engine, _ Entry) (bool, error) {
	now, err := e.Machine.Replicas(ctx, *s.Scale)
	switch {
	case err != nil || now == s.From:
		return false, err
	case now != s.To:
		return false, change.ReplicasChanged(*s.Scale, now)
	}
	return true, nil
}

func (scaleStep) repeatable() bool { return false }

type setFieldStep struct{ *plan.SetField }

func (s setFieldStep) rehearse(ctx context.Context, r rehearsal) error {
	_, _, err := r.fieldValue(ctx, *s.SetField)
	return err
}

func (s setFieldStep) apply(ctx context.Context, r *run, i int) error {
	ctx, cancel := r.stepContext(ctx)
	defer cancel()
	return r.changeObject(ctx, i, s.Credentials, s.Object, func(json.RawMessage) error {
		value, earlier, err := r.fieldValue(ctx, *s.SetField)
		if err != nil {
			return err
		}
		return r.Machine.SetField(ctx, *s.SetField, value, earlier)
	})
}

func (s setFieldStep) inEffect(ctx context.Context, e *Engine, _ Entry) (bool, error) {
	now, err := e.Machine.Field(ctx, *s.SetField)
	switch {
	case err != nil || plan.ValueMatches(now, s.From):
		return false, err
	case !plan.ValueMatches(now, s.To):
		return false, change.FieldChanged(*s.SetField, now)
	}
	return true, nil
}

func (setFieldStep) repeatable() bool { return false }

type policyStep struct{ *plan.Policy }

func (policyStep) rehearse(context.Context, rehearsal) error { return nil }

func (s policyStep) apply(ctx context.Context, r *run, i int) error {
	ctx, cancel := r.stepContext(ctx)
	defer cancel()
	return r.changeObject(ctx, i, s.Credentials, s.Object, func(json.RawMessage) error {
		return r.Machine.SetPolicy(ctx, *s.Policy)
	})
}

func (s policyStep) inEffect(ctx context.Context, e *Engine, _ Entry) (bool, error) {
	relaxed, err := e.Machine.Relaxed(ctx, *s.Policy)
	return relaxed == s.Relax, err
}

func (policyStep) repeatable() bool { return false }

type deleteStep struct{ *plan.Delete }

func (deleteStep) rehearse(context.Context, rehearsal) error { return nil }

func (s deleteStep) apply(ctx context.Context, r *run, i int) error {
	ctx, cancel := r.stepContext(ctx)
	defer cancel()
	return r.changeObject(ctx, i, s.Credentials, s.Object, func(before json.RawMessage) error {
		return r.Machine.Delete(ctx, *s.Delete, change.MetadataOf(before).ResourceVersion)
	})
}

func (s deleteStep) inEffect(ctx context.Context, e *Engine, entry Entry) (bool, error) {
	saved, _ := e.savedObject(entry.Backup) // an undo that needs it will say that it is damaged
	return e.Machine.Deleted(ctx, *s.Delete, saved)
}

func (deleteStep) repeatable() bool { return false }

type recreateStep struct{ *plan.Recreate }

func (s recreateStep) rehearse(_ context.Context, r rehearsal) error {
	_, err := r.savedObject(s.Backup)
	return err
}

func (s recreateStep) apply(ctx context.Context, r *run, i int) error {
	ctx, cancel := r.stepContext(ctx)
	defer cancel()
	return r.changeObject(ctx, i, s.Credentials, s.Object, func(before json.RawMessage) error {
		saved, err := r.savedObject(s.Backup)
		if err != nil {
			return err
		}
		return r.Machine.Recreate(ctx, *s.Recreate, saved, before)
	})
}

func (recreateStep) inEffect(context.Context, *Engine, Entry) (bool, error) { return assumeActed() }

func (recreateStep) repeatable() bool { return false }

// changeObject saves an API object, and then has write change it.
func (r *run) changeObject(
	ctx context.Context, i int, credentials facts.Credentials, object string, write func(before json.RawMessage) error,
) error {
	step, entry := r.record.Plan.Steps[i], &r.record.Steps[i]
	before, err := r.Machine.Object(ctx, credentials, object)
	if err == nil {
		entry.Backup, err = r.store("object-"+strconv.Itoa(i+1)+".json", before)
	}
	absent := plan.Is[*plan.Recreate](step) && node.IsNotFound(err)
	// A full disk must not keep a webhook relaxed.
	if err != nil && !step.Always && !absent {
		return err
	}
	if err := r.begin(i); err != nil {
		return err
	}
	return entry.answered(write(before))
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
func (e *Engine) fieldValue(ctx context.Context, s plan.SetField) (string, json.RawMessage, error) {
	var value string
	var earlier json.RawMessage
	var err error
	switch {
	case s.Source != nil:
		source := plan.SetField{Credentials: s.Credentials, Object: s.Source.Object, Field: s.Source.Field}
		value, err = e.Machine.Field(ctx, source)
	case facts.IsDigest(s.To):
		if earlier, err = e.savedObject(s.Backup); err == nil {
			value, err = s.Field.In(earlier)
		}
	default:
		return s.To, nil, nil
	}
	if err == nil && !plan.ValueMatches(value, s.To) {
		err = msg.Fail("refuse.changed")
	}
	return value, earlier, err
}
