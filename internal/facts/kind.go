// Package facts declares what can be asked about a node and the shape of each
// answer. Every answer passes through JSON, so a saved set of them replays
// exactly as the live node answered.
package facts

import (
	"context"
	"encoding/json"
	"fmt"
)

// Key identifies one question: its kind and its query as JSON.
type Key struct {
	Kind  string
	Query string
}

// Answer is a fact, or the reason there is none.
type Answer struct {
	Fact    json.RawMessage `json:"fact,omitempty"`
	Problem *Problem        `json:"problem,omitempty"`
}

// Source answers questions, from a live node or from a recording.
type Source interface {
	Answer(Key) Answer
}

// Kind ties a query type to its fact type. It is made by declare, and its value is the declared name.
type Kind[Query, Fact any] string

// None is the query of a kind that takes no argument.
type None struct{}

// Ask gets one fact. The error, if any, is a *Problem.
func (k Kind[Query, Fact]) Ask(source Source, query Query) (Fact, error) {
	var fact Fact
	encoded, err := json.Marshal(query)
	if err != nil {
		return fact, Because(Failed, string(k), err)
	}
	answer := source.Answer(Key{Kind: string(k), Query: string(encoded)})
	if answer.Problem != nil {
		return fact, answer.Problem
	}
	if err := json.Unmarshal(answer.Fact, &fact); err != nil {
		return fact, Because(Malformed, string(k), err)
	}
	return fact, nil
}

// Handler is a probe with its types erased.
type Handler struct {
	Kind string
	Run  func(ctx context.Context, query string) (json.RawMessage, error)
}

// Handle makes probe the handler for this kind.
func (k Kind[Query, Fact]) Handle(probe func(context.Context, Query) (Fact, error)) Handler {
	run := func(ctx context.Context, encoded string) (json.RawMessage, error) {
		var query Query
		if err := json.Unmarshal([]byte(encoded), &query); err != nil {
			return nil, fmt.Errorf("decode %s query: %w", k, err)
		}
		fact, err := probe(ctx, query)
		if err != nil {
			return nil, err
		}
		return json.Marshal(fact)
	}
	return Handler{Kind: string(k), Run: run}
}
