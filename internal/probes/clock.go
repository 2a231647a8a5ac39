package probes

import (
	"context"
	"time"

	"k8s-wizard/internal/facts"
)

func init() { register(facts.TimeSync, (*Run).timeSync) }

func (run *Run) timeSync(ctx context.Context, _ facts.None) (facts.Timekeeping, error) {
	// Debian's chronyd.service and ntp.service are aliases, which cannot be enabled; the real names come first.
	names := []string{
		"chrony.service", "chronyd.service", "ntpsec.service",
		"ntpd.service", "ntp.service", "systemd-timesyncd.service",
	}
	units, err := run.units(ctx, names...)
	keeping := facts.Timekeeping{Synchronised: run.Host.ClockSynchronised != nil && run.Host.ClockSynchronised()}
	best := unseen
	for _, name := range names {
		if unit := units[name]; !unit.Masked && unitSighting(unit) > best {
			best = unitSighting(unit)
			keeping.Unit, keeping.Running, keeping.Enabled = name, best == running, unit.Enabled
		}
	}
	return keeping, err
}

// asAge is never negative, though another machine's clock may have written the earlier time.
func asAge(elapsed time.Duration) time.Duration { return max(elapsed, 0).Round(time.Second) }

func ago(then time.Time) time.Duration { return asAge(time.Since(then)) }

// age is how long ago the machine had been up for that long.
func (run *Run) age(sinceBoot time.Duration) time.Duration {
	return asAge(run.Host.Uptime() - sinceBoot)
}
