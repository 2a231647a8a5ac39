package probes

import (
	"context"

	"k8s-wizard/internal/facts"
)

// probes has each kind's probe by name. Only init functions write it.
var probes = map[string]func(*Run) facts.Handler{}

// register makes probe the one that answers a kind. Each file registers its own.
func register[Query, Fact any](kind facts.Kind[Query, Fact], probe func(*Run, context.Context, Query) (Fact, error)) {
	if probes[string(kind)] != nil {
		panic("two probes answer " + string(kind))
	}
	probes[string(kind)] = func(run *Run) facts.Handler {
		return kind.Handle(func(ctx context.Context, query Query) (Fact, error) { return probe(run, ctx, query) })
	}
}
