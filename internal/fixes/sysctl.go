package fixes

import (
	"context"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

type sysctlStep struct{ *plan.Sysctl }

func (s sysctlStep) rehearse(_ context.Context, r rehearsal) error {
	_, err := r.sysctlNow(*s.Sysctl)
	return err
}

func (s sysctlStep) apply(_ context.Context, r *run, i int) error {
	entry := &r.record.Steps[i]
	now, err := r.sysctlNow(*s.Sysctl)
	if err != nil {
		return err
	}
	entry.Was, entry.NoEffect = now, now == s.To || now == ""
	if err := r.begin(i); err != nil {
		return err
	}
	return r.Machine.SetSysctl(s.Key, s.To)
}

func (s sysctlStep) inEffect(_ context.Context, e *Engine, entry Entry) (bool, error) {
	// A reboot may have reset the key, or taken it away with its module.
	now, err := e.Machine.Sysctl(s.Key)
	if err == nil && now != "" && now != entry.Was && now != s.To {
		err = msg.Fail("refuse.sysctl-changed", "key", s.Key, "value", now)
	}
	return now == s.To, err
}

func (sysctlStep) repeatable() bool { return false }

// sysctlNow reads the key, and refuses a value that the preview did not show.
func (e *Engine) sysctlNow(s plan.Sysctl) (string, error) {
	now, err := e.Machine.Sysctl(s.Key)
	if err == nil && s.From != "" && now != s.From && now != s.To {
		err = msg.Fail("refuse.sysctl-changed", "key", s.Key, "value", now)
	}
	return now, err
}
