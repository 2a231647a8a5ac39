// Package probes answers questions about a live node. A probe changes nothing,
// has a deadline, and returns facts: no prose and no verdicts.
package probes

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/logs"
	"k8s-wizard/internal/node"
)

// Prober knows how to ask a host.
type Prober struct {
	Host       *node.Host
	Signatures []logs.Signature
	// Timeout is the deadline of each probe.
	Timeout time.Duration
	// Kubeconfig, if set, replaces the node's own administrator credentials.
	Kubeconfig string
	// StateDir is where safety copies go.
	StateDir string

	// versions outlives a Look, because starting a kubelet to ask it is slow.
	versions  sync.Map
	compiling sync.Once
	compiled  *logs.Set
}

// Look is one look at the node: each question is probed once and then remembered.
type Look struct {
	*Prober
	ctx context.Context
	// shortDeadline ends only on a node that is frozen.
	shortDeadline       context.Context
	cancelShortDeadline context.CancelFunc

	launch kubeletLaunch
	shared shared

	mu       sync.Mutex
	pending  map[facts.Key]func() facts.Answer
	answered map[facts.Key]facts.Answer
}

// Look starts afresh. Its probes stop when ctx ends.
func (p *Prober) Look(ctx context.Context) *Look {
	l := &Look{
		Prober: p, ctx: ctx,
		pending:  make(map[facts.Key]func() facts.Answer),
		answered: make(map[facts.Key]facts.Answer),
	}
	l.shortDeadline, l.cancelShortDeadline = context.WithCancel(context.Background())
	return l
}

// Answer probes, or waits for the probe that is already running.
func (l *Look) Answer(key facts.Key) facts.Answer {
	l.mu.Lock()
	await, started := l.pending[key]
	if !started {
		await = sync.OnceValue(func() facts.Answer {
			answer := masked(l.probe(key))
			l.mu.Lock()
			defer l.mu.Unlock()
			l.answered[key] = answer
			return answer
		})
		l.pending[key] = await
	}
	l.mu.Unlock()
	return await()
}

// Facts returns all that has been answered so far.
func (l *Look) Facts() map[facts.Key]facts.Answer {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.answered)
}
