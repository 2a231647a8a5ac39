package change

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const failOpen, failClosed = `"Ignore"`, `"Fail"`

func policyField(webhook string) facts.Field {
	return append(facts.Webhook{Name: webhook}.Entry(), "failurePolicy")
}

func marked(configuration json.RawMessage) []string {
	return strings.FieldsFunc(MetadataOf(configuration).Annotations[facts.RelaxedMark], func(r rune) bool {
		return r == ','
	})
}

// Relaxed reports whether any of the step's webhooks fails open because the wizard made it.
func (m Machine) Relaxed(ctx context.Context, p plan.Policy) (bool, error) {
	content, err := m.Object(ctx, p.Credentials, p.Object)
	return slices.ContainsFunc(p.Webhooks, func(name string) bool {
		now, _ := policyField(name).In(content)
		return now == failOpen && slices.Contains(marked(content), name)
	}), err
}

// SetPolicy never tightens a webhook that it did not relax. One that has been put back already, as
// rancher-webhook does when it starts, only loses its mark.
func (m Machine) SetPolicy(ctx context.Context, p plan.Policy) error {
	return m.update(ctx, p.Credentials, p.Object, func(content json.RawMessage) (json.RawMessage, error) {
		marks := marked(content)
		for _, name := range p.Webhooks {
			now, err := policyField(name).In(content)
			ours := slices.Contains(marks, name)
			marks = slices.DeleteFunc(marks, func(mark string) bool { return mark == name })
			switch {
			case err != nil:
			case p.Relax && now != failClosed && !ours:
				err = msg.Fail("refuse.field-changed",
					"field", plan.SetField{Object: p.Object, Field: policyField(name)}.Name()).With(now)
			case p.Relax:
				content, err = policyField(name).Set(content, failOpen, nil)
				marks = append(marks, name)
			case ours && now == failOpen:
				content, err = policyField(name).Set(content, failClosed, nil)
			}
			if err != nil {
				return nil, err
			}
		}
		return facts.Field{"metadata", "annotations", facts.RelaxedMark}.Set(content,
			quotedOrAbsent(strings.Join(marks, ",")), nil)
	})
}
