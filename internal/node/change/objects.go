package change

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"path"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/plan"
)

// Field reads what the step's field holds now.
func (m Machine) Field(ctx context.Context, s plan.SetField) (string, error) {
	content, err := m.Object(ctx, s.Credentials, s.Object)
	if err != nil {
		return "", err
	}
	return s.Field.In(content)
}

// SetField gives the field that value. earlier, which may be nil, is the object as it was when it last had it.
func (m Machine) SetField(ctx context.Context, s plan.SetField, value string, earlier json.RawMessage) error {
	return m.update(ctx, s.Credentials, s.Object, func(content json.RawMessage) (json.RawMessage, error) {
		now, err := s.Field.In(content)
		if err != nil {
			return nil, err
		} else if !plan.ValueMatches(now, s.From) {
			return nil, FieldChanged(s, now)
		}
		return s.Field.Set(content, value, earlier)
	})
}

// FieldChanged is the refusal to overwrite a value that someone else has set.
func FieldChanged(s plan.SetField, now string) error {
	return msg.Fail("refuse.field-changed", "field", s.Name()).With(facts.Brief(now))
}

// Delete deletes that very object, with its own grace period. version, if set, is the resourceVersion that was saved.
func (m Machine) Delete(ctx context.Context, d plan.Delete, version string) error {
	options := metav1.DeleteOptions{
		TypeMeta:      metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		Preconditions: &metav1.Preconditions{UID: new(types.UID(d.UID))},
	}
	if version != "" {
		options.Preconditions.ResourceVersion = &version
	}
	body, err := json.Marshal(options)
	if err != nil {
		return err
	}
	switch err = despiteConflicts(func() error {
		_, err := m.send(ctx, d.Credentials, http.MethodDelete, d.Object, body)
		return err
	}); {
	case node.IsNotFound(err):
		return nil // gone already, which is all that was asked
	case isConflict(err):
		return msg.Fail("refuse.changed").With(facts.Explain(err).Detail) // another has taken its name
	}
	return err
}

// Deleted reports whether the object is gone. It refuses if another stands there that
// neither its program made, nor an undo from the saved one.
func (m Machine) Deleted(ctx context.Context, d plan.Delete, saved json.RawMessage) (bool, error) {
	now, err := m.Object(ctx, d.Credentials, d.Object)
	switch {
	case node.IsNotFound(err):
		return true, nil
	case err != nil || string(MetadataOf(now).UID) == d.UID:
		return false, err
	case d.Regenerated:
		return true, nil
	case sameContent(now, saved):
		return false, nil
	}
	return false, msg.Fail("refuse.object-replaced", "object", plan.ObjectName(d.Object))
}

// sameContent ignores the parts of an object that the server writes.
func sameContent(a, b json.RawMessage) bool {
	content := func(object json.RawMessage) []byte {
		for _, key := range []string{"metadata", "status"} {
			object, _ = facts.Field{key}.Set(object, facts.Absent, nil) // nil for what is no object
		}
		return object
	}
	first := content(a)
	return first != nil && bytes.Equal(first, content(b))
}

// Recreate stores a saved object again, over the one that is there now if there is one.
func (m Machine) Recreate(ctx context.Context, r plan.Recreate, saved, now json.RawMessage) (err error) {
	method, at, current := http.MethodPost, path.Dir(r.Object), MetadataOf(now)
	if now != nil && !r.Displaces {
		return msg.Fail("refuse.object-replaced", "object", plan.ObjectName(r.Object))
	} else if now != nil {
		method, at = http.MethodPut, r.Object
	}
	for key, value := range map[string]string{
		"uid": string(current.UID), "resourceVersion": current.ResourceVersion, "creationTimestamp": "",
	} {
		if saved, err = (facts.Field{"metadata", key}).Set(saved, quotedOrAbsent(value), nil); err != nil {
			return err
		}
	}
	_, err = m.send(ctx, r.Credentials, method, at, saved)
	return err
}

func quotedOrAbsent(value string) string {
	if value == "" {
		return facts.Absent
	}
	quoted, _ := json.Marshal(value) // a string always encodes
	return string(quoted)
}

// Wake has a controller act now, by putting an annotation on it and taking it off again.
func (m Machine) Wake(ctx context.Context, credentials facts.Credentials, object string) (err error) {
	for _, value := range []string{strconv.FormatInt(time.Now().Unix(), 10), ""} {
		patch := `{"metadata":{"annotations":{"node-wizard/retry":` + quotedOrAbsent(value) + `}}}`
		_, failure := m.send(ctx, credentials, http.MethodPatch, object, []byte(patch))
		err = cmp.Or(err, failure)
	}
	return err
}
