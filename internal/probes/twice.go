package probes

import (
	"context"
	"time"
)

// moment outlasts an election in etcd, and the time for which an API server repeats its last failed check.
const moment = 2 * time.Second

// twice asks again after a moment if a server says that it is ailing, as a busy one does now and then.
// The first answer stands unless a second comes in time. On a frozen node it does not wait.
func twice[Answer any](
	ctx context.Context, run *Run, ailing func(Answer) bool, ask func(context.Context) (Answer, error),
) (Answer, error) {
	first, err := ask(ctx)
	if err != nil || !ailing(first) {
		return first, err
	}
	select {
	case <-time.After(min(moment, run.Timeout/5)):
	case <-run.shortDeadline.Done():
		return first, nil
	case <-ctx.Done():
		return first, nil
	}
	brief, cancel := run.part(ctx, 0.25)
	defer cancel()
	if second, err := ask(brief); err == nil && brief.Err() == nil {
		return second, nil
	}
	return first, nil
}
