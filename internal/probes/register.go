package probes

import (
	"context"

	"k8s-wizard/internal/facts"
)

// probes has each kind's probe by name. Only init functions write it.
var probes = map[string]func(*Look) facts.Handler{}

// register makes probe the one that answers a kind. Each file registers its own.
func register[Query, Fact any](kind facts.Kind[Query, Fact], probe func(*Look, context.Context, Query) (Fact, error)) {
	if probes[string(kind)] != nil {
		panic("two probes answer " + string(kind))
	}
	probes[string(kind)] = func(l *Look) facts.Handler {
		return kind.Handle(func(ctx context.Context, query Query) (Fact, error) { return probe(l, ctx, query) })
	}
}
