package probes

import (
	"context"
	"encoding/json"
	"time"

	"k8s-wizard/internal/facts"
)

// shortenDeadlines is for a node whose systemd does not answer. Little else there will, and the waits would add up.
func (run *Run) shortenDeadlines() { time.AfterFunc(run.Timeout*2/5, run.cancelShortDeadline) }

// cutOff is closed when a probe that starts now must give up because the deadlines were shortened.
// One that starts after the short deadline still gets a moment.
func (run *Run) cutOff() (over <-chan struct{}, stop func()) {
	if run.shortDeadline.Err() == nil {
		return run.shortDeadline.Done(), func() {}
	}
	brief, stop := context.WithTimeout(context.Background(), run.Timeout/20)
	return brief.Done(), stop
}

func (run *Run) probe(key facts.Key) facts.Answer {
	ctx, cancel := context.WithTimeout(run.ctx, facts.Declared(key.Kind).Deadline(run.Timeout))
	defer cancel()
	cutOff, stop := run.cutOff()
	defer stop()
	type result struct {
		fact json.RawMessage
		err  error
	}
	// A read on a hung mount cannot be interrupted, only left behind.
	done := make(chan result, 1)
	go func() {
		var r result
		r.err = facts.Contain(func() (err error) {
			r.fact, err = probes[key.Kind](run).Run(ctx, key.Query)
			return err
		})
		done <- r
	}()
	// A probe that watches ctx gets a moment to say what it was waiting for.
	const grace = 200 * time.Millisecond
	var r result
	select {
	case r = <-done:
	case <-cutOff:
		r.err = context.DeadlineExceeded // so short a silence proves nothing, whatever the probe makes of it
	case <-ctx.Done():
		select {
		case r = <-done:
		case <-time.After(grace):
			r.err = ctx.Err()
		}
	}
	if r.err != nil {
		return facts.Answer{Problem: facts.ProblemOf(key.Kind, r.err)}
	}
	return facts.Answer{Fact: r.fact}
}

// part returns a context that ends when that share of a probe's time is up, for
// a wait whose silence is itself the answer.
func (run *Run) part(ctx context.Context, share float64) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, time.Duration(share*float64(run.Timeout)))
}
