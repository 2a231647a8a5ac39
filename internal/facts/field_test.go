package facts_test

import (
	"encoding/json"
	"testing"

	"k8s-wizard/internal/facts"
)

func TestAFieldIsSetAndRemovedWithoutTouchingTheRest(t *testing.T) {
	const object = `{"big":12345678901234567890,"hooks":[{"name":"a","on":true},{"name":"b.c"}]}`
	for _, c := range []struct {
		field       facts.Field
		value, want string
	}{
		{facts.Field{"hooks", facts.Named("b.c"), "on"}, "false", `{"big":12345678901234567890,"hooks":[{"name":"a","on":true},{"name":"b.c","on":false}]}`},
		{facts.Field{"hooks", facts.Named("a")}, facts.Absent, `{"big":12345678901234567890,"hooks":[{"name":"b.c"}]}`},
		{facts.Field{"hooks"}, facts.Absent, `{"big":12345678901234567890}`},
	} {
		was, _ := c.field.In(json.RawMessage(object))
		changed, err := c.field.Set(json.RawMessage(object), c.value, nil)
		if err != nil || string(changed) != c.want {
			t.Errorf("%s: got %s, %v", c.field, changed, err)
		}
		if back, err := c.field.Set(changed, was, json.RawMessage(object)); err != nil || string(back) != object {
			t.Errorf("%s: put back as %s, %v", c.field, back, err)
		}
	}
	if _, err := (facts.Field{"hooks", facts.Named("gone"), "on"}).Set(json.RawMessage(object), "true", nil); err == nil {
		t.Error("a field was set in an item that is not there")
	}
}
