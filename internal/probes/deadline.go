package probes

import (
	"context"
	"encoding/json"
	"time"

	"k8s-wizard/internal/facts"
)

// deadline allows several timeouts to the probes that wait on others, or that read gigabytes.
func (l *Look) deadline(kind string) time.Duration {
	switch kind {
	case string(facts.ThisNode):
		return 4 * l.Timeout
	case string(facts.DryRun):
		return 3 * l.Timeout / 2
	case string(facts.SnapshotCheck), string(facts.SnapshotContents), string(facts.EtcdStore):
		return 6 * l.Timeout
	}
	return l.Timeout
}

// hurry is for a node whose systemd does not answer. Little else there will, and the waits would add up.
func (l *Look) hurry() { time.AfterFunc(l.Timeout*2/5, l.losePatience) }

// impatience is closed when a probe that starts now must give up because the look is hurried.
// One that starts after patience has run out still gets a moment.
func (l *Look) impatience() (over <-chan struct{}, stop func()) {
	if l.patience.Err() == nil {
		return l.patience.Done(), func() {}
	}
	brief, stop := context.WithTimeout(context.Background(), l.Timeout/20)
	return brief.Done(), stop
}

func (l *Look) probe(key facts.Key) facts.Answer {
	ctx, cancel := context.WithTimeout(l.ctx, l.deadline(key.Kind))
	defer cancel()
	impatience, stop := l.impatience()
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
			r.fact, err = l.handlers[key.Kind].Run(ctx, key.Query)
			return err
		})
		done <- r
	}()
	// A probe that watches ctx gets a moment to say what it was waiting for.
	const grace = 200 * time.Millisecond
	var r result
	select {
	case r = <-done:
	case <-impatience:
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
func (l *Look) part(ctx context.Context, share float64) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, time.Duration(share*float64(l.Timeout)))
}
