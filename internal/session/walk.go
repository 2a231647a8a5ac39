package session

import (
	"context"
	"sync"

	"github.com/sourcegraph/conc"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows"
)

// Progress is a walk under way: the node, and the checks reached so far in tree order.
type Progress struct {
	Node   facts.Node
	Checks []flows.Result
	// Widened is set once the chosen tree has named no root cause and the others are tried.
	Widened bool
}

// Walk diagnoses a symptom on a fresh look, and records the report. It fails only if ctx ends.
func (s *Session) Walk(ctx context.Context, symptom flows.Symptom, observe func(Progress)) (flows.Report, error) {
	env := s.env(ctx)
	report := walk(env, symptom, observe)
	if symptom != flows.NotSure && !report.Settled() {
		own := report.Checks
		observe(Progress{Node: env.Node, Checks: own, Widened: true})
		report = report.Widen(walk(env, flows.NotSure, func(Progress) {}))
	}
	if err := ctx.Err(); err != nil {
		return flows.Report{}, err
	}
	s.record(Event{Report: &report})
	return report, nil
}

// Glance walks every tree without recording it, to suggest a symptom. It tells
// detected about the node first.
func (s *Session) Glance(ctx context.Context, detected func(facts.Node)) flows.Report {
	env := s.env(ctx)
	detected(env.Node)
	return walk(env, flows.NotSure, func(Progress) {})
}

// Detect only looks at what the node is.
func (s *Session) Detect(ctx context.Context) facts.Node { return s.env(ctx).Node }

// Snapshots verifies those in a place, or with none in all the usual ones.
func (s *Session) Snapshots(ctx context.Context, place string) ([]flows.Snapshot, error) {
	return flows.Snapshots(s.env(ctx), place)
}

// Exhaust puts to source every question that any check, guide or fix could ask,
// whatever the trees' gates say, so that its answers replay any walk.
func (s *Session) Exhaust(source facts.Source) {
	var ungated []flows.Step
	for _, check := range flows.NotSure.Checks() {
		ungated = append(ungated, flows.Step{Check: check})
	}
	env := s.envOf(source)
	report := flows.Conclude(env, flows.NotSure, newWalker(env, func(Progress) {}).run(ungated))
	for _, finding := range report.Findings {
		for _, option := range finding.Options {
			restartedRuns(env, option.Plan)
		}
	}
}

func walk(env flows.Env, symptom flows.Symptom, observe func(Progress)) flows.Report {
	return flows.Conclude(env, symptom, newWalker(env, observe).run(symptom.Tree()))
}

type walker struct {
	env     flows.Env
	observe func(Progress)
	tree    []flows.Step

	mu      sync.Mutex
	results map[*flows.Check]flows.Result
}

func newWalker(env flows.Env, observe func(Progress)) *walker {
	return &walker{env: env, observe: observe, results: make(map[*flows.Check]flows.Result)}
}

func (w *walker) run(tree []flows.Step) []flows.Result {
	w.tree = tree
	w.visit(tree)
	return w.path(tree, 0)
}

func (w *walker) visit(steps []flows.Step) {
	var running conc.WaitGroup
	for _, step := range steps {
		running.Go(func() {
			result := step.Check.Run(w.env)
			w.note(step.Check, result)
			w.visit(step.Next(result.Status))
		})
	}
	running.Wait()
}

func (w *walker) note(check *flows.Check, result flows.Result) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.results[check] = result
	w.observe(Progress{Node: w.env.Node, Checks: w.path(w.tree, 0)})
}

// path lists the checks reached so far; one without a result is still running.
func (w *walker) path(steps []flows.Step, depth int) []flows.Result {
	var path []flows.Result
	for _, step := range steps {
		result, done := w.results[step.Check]
		if !done {
			result = flows.Result{Check: step.Check.ID, Status: flows.Running}
		}
		result.Depth = depth
		path = append(append(path, result), w.path(step.Next(result.Status), depth+1)...)
	}
	return path
}
