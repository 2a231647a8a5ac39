package flows

import (
	"errors"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// Remedy is one way to fix a cause.
type Remedy struct {
	ID string
	// plan returns errDoesNotApply where this remedy is not the way.
	plan func(Env, Finding) (plan.Plan, error)
	// leavesWarning is set on a stopgap, after which the cause still shows as a warning.
	leavesWarning bool
	lastResort    bool
}

var errDoesNotApply = errors.New("the remedy does not apply")

// Question is the error of a remedy that needs the operator's answer.
type Question struct {
	Key string
	// Choices is empty when the answer is typed.
	Choices []string
	// Notes, if any, describe each choice. Open is set when another answer may be typed.
	Notes []msg.Message
	Open  bool
	// Because, if set, says why it is asked.
	Because msg.Message
}

func (q *Question) Error() string { return "an answer is needed: " + q.Key }

// Prompt puts the question.
func (q *Question) Prompt() msg.Message { return msg.New("question." + q.Key) }

// Option is a remedy that applies here: its plan, or why there is none yet.
type Option struct {
	Remedy string
	Title  msg.Message
	Plan   plan.Plan
	// LastResort is set on one that cures nothing and gives up a protection.
	LastResort bool
	// Err is a *Question, a refusal (*msg.Error) or a *facts.Problem.
	Err error
}

// Refusal is why the remedy cannot be applied; nil if it can, perhaps after a question.
func (o Option) Refusal() *msg.Error {
	if _, asks := errors.AsType[*Question](o.Err); asks || o.Err == nil {
		return nil
	}
	return facts.Explain(o.Err)
}

// options plans each remedy of a finding, the recommended one first.
func options(env Env, finding Finding) []Option {
	if finding.Elsewhere || finding.Reported {
		return nil // nothing is changed on the word of a log alone
	}
	var list []Option
	for _, remedy := range CauseByID(finding.Cause).Remedies {
		p, err := remedy.plan(env, finding)
		if errors.Is(err, errDoesNotApply) {
			continue
		}
		p.Cause, p.Remedy, p.Target = string(finding.Cause), remedy.ID, finding.Target
		p.Title = RemedyTitle(remedy.ID)
		if err == nil {
			p, err = Guard(env, forgettingRestarts(env, p))
		}
		list = append(list, Option{Remedy: remedy.ID, Title: p.Title, Plan: p, LastResort: remedy.lastResort, Err: err})
	}
	return list
}

// Replan proves the cause again and plans the same remedy, on the facts of a new look.
func Replan(env Env, cause CauseID, target, remedy string) (plan.Plan, error) {
	env.Target = target
	check := CauseByID(cause).Check
	if pasted, _, _ := pastedApproach(env); hopCause(pasted.Server.FailedAt) == cause {
		check = joinCheck
	}
	result := check.Run(env)
	if result.Problem != nil {
		return plan.Plan{}, result.Problem
	}
	// A webhook's cause can show at more than one hop.
	if CauseByID(cause).Symptom == Webhook {
		result.findings = append(result.findings, worstOf(together(append(hopChecks(), aggregatedCheck), func(c *Check) Result { return c.Run(env) })).findings...)
	}
	for _, finding := range result.findings {
		if finding.Cause != cause || finding.Target != target {
			continue
		}
		for _, option := range options(env, finding) {
			if option.Remedy == remedy {
				return option.Plan, option.Err
			}
		}
	}
	return plan.Plan{}, msg.Fail("refuse.no-longer")
}

// Verify runs the checks that a plan must leave passing, and reports whether they all do.
func Verify(env Env, p plan.Plan) ([]Result, bool) {
	env.Target = p.Target
	checks := slices.DeleteFunc(AllChecks(), func(c *Check) bool { return !slices.Contains(p.Verify, c.ID) })
	results := together(checks, func(c *Check) Result { return c.Run(env) })
	// A check of several causes may go on failing over another, which takes a fix of its own.
	grouped := func(r Result) bool {
		return r.Status == Failed && (r.Check == kernelCheck.ID || r.Check == kubeletConfigCheck.ID)
	}
	// Detection itself can come up empty while a daemon restarts; that is no pass.
	holds := slices.ContainsFunc(results, func(r Result) bool { return r.Status == OK || grouped(r) })
	stopgap := slices.ContainsFunc(CauseByID(CauseID(p.Cause)).Remedies, func(r Remedy) bool { return r.ID == p.Remedy && r.leavesWarning })
	for _, r := range results {
		// An advisory check may have nothing to try; one that was prevented has a Problem.
		untried := r.Status == CouldNotCheck && r.Advisory && r.Problem == nil
		remains := !stopgap && slices.ContainsFunc(r.findings, func(f Finding) bool { return string(f.Cause) == p.Cause })
		holds = holds && !remains && (r.Status == OK || r.Status == NotApplicable || untried || grouped(r))
	}
	return results, holds
}

// RemedyTitle names a remedy in one line.
func RemedyTitle(id string) msg.Message { return msg.New("remedy." + id) }

func checkIDs(checks ...*Check) []string {
	ids := make([]string, len(checks))
	for i, check := range checks {
		ids[i] = check.ID
	}
	return ids
}
