package diagnosis

import (
	"sync"

	"k8s-wizard/internal/facts"
)

// Need asks for a fact whose absence must not be read as "no", where an error cannot be returned.
// If the probe fails, the running check cannot pass and the plan being made is refused.
func Need[Query, Fact any](env Env, kind facts.Kind[Query, Fact], query Query) Fact {
	fact, err := kind.Ask(env, query)
	env.Unanswered(err)
	return fact
}

// Optional asks for a fact that only adds detail, or whose zero value is the cautious answer.
func Optional[Query, Fact any](env Env, kind facts.Kind[Query, Fact], query Query) Fact {
	fact, _ := kind.Ask(env, query)
	return fact
}

// Unanswered gives a probe's error the effect that it has in Need. That a thing is missing,
// down or unsupported is an answer, and a bundle is not blamed for being older than a question.
func (e Env) Unanswered(err error) {
	if err == nil || e.unanswered == nil {
		return
	}
	for _, answer := range []facts.Reason{facts.Missing, facts.Down, facts.Unsupported, facts.NotRecorded} {
		if facts.Is(err, answer) {
			return
		}
	}
	e.unanswered.add(facts.ProblemOf("", err))
}

type unanswered struct {
	mu      sync.Mutex
	problem *facts.Problem
}

// add keeps the same one of several in whatever order they come, so that a replay agrees with the live run.
func (u *unanswered) add(problem *facts.Problem) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.problem == nil || problem.Error() < u.problem.Error() {
		u.problem = problem
	}
}

// collecting runs work, and returns what it needed and could not get.
func (e Env) collecting(work func(Env)) *facts.Problem {
	e.unanswered = new(unanswered)
	work(e)
	return e.unanswered.problem
}
