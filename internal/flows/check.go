package flows

import (
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// Env is all that a check may know.
type Env struct {
	facts.Source
	Node    facts.Node
	Answers map[string]string
	// Target narrows the checks that cover several objects to one of them.
	Target string
}

// settling reports whether the node booted so recently that a component may just not be up yet.
func (e Env) settling() bool { return e.Node.Uptime > 0 && e.Node.Uptime < 2*time.Minute }

// unlessSettling lowers the confidence of a fault that every boot passes through.
func (e Env) unlessSettling(confidence Confidence) Confidence {
	if e.settling() {
		return Possible
	}
	return confidence
}

// Status is how a check ended.
type Status string

const (
	Running       Status = "running"
	OK            Status = "ok"
	Failed        Status = "failed"
	NotApplicable Status = "not-applicable"
	CouldNotCheck Status = "could-not-check"
)

// Check is one question put to the node.
type Check struct {
	ID string
	// Advisory is set when not being able to run it leaves the verdict standing.
	Advisory bool
	// withoutKubernetes is set on a check that also runs where no Kubernetes is installed.
	withoutKubernetes bool
	// withoutKubelet is set on one that also runs on a host that has only etcd.
	withoutKubelet bool
	// needsAgent is set on one that does not run on a k3s server with disable-agent.
	needsAgent bool
	// grouped is set on one made with allOf. It may go on failing after a fix, over a cause that takes another.
	grouped bool
	run     func(Env) (Result, error)
}

// Result is what a check saw.
type Result struct {
	Check    string      `json:"check"`
	Status   Status      `json:"status"`
	Advisory bool        `json:"advisory,omitempty"`
	Detail   msg.Message `json:"detail,omitzero"`
	// Problem is why the check could not run.
	Problem *facts.Problem `json:"problem,omitempty"`
	// Evidence backs a result that names no cause.
	Evidence []Evidence `json:"evidence,omitempty"`
	// Warned is set on a check that passed with a warning.
	Warned bool `json:"warned,omitempty"`
	// Depth is the check's level in the tree as it was walked.
	Depth int `json:"depth,omitempty"`

	findings []Finding
	// gap is a part of the check that could not run, which a graver result hides.
	gap *Result
}

// Run never fails: a missing fact becomes "could not check".
func (c *Check) Run(env Env) Result {
	result := notApplicable()
	if c.runsOn(env.Node) {
		err := facts.Contain(func() (err error) {
			result, err = c.run(env)
			return err
		})
		if err != nil {
			result = Result{Status: CouldNotCheck, Problem: facts.ProblemOf(c.ID, err)}
		}
	}
	result.Check, result.Advisory = c.ID, result.Advisory || c.Advisory
	return result
}

func (c *Check) runsOn(node facts.Node) bool {
	switch node.Distribution {
	case facts.NoKubernetes:
		return c.withoutKubernetes
	case facts.EtcdAlone:
		return c.withoutKubelet
	default:
		return !c.needsAgent || !node.Layout.Agentless
	}
}

// Title says what holds when the check passes.
func (r Result) Title() msg.Message { return msg.New("check." + r.Check) }

func passed(detail msg.Message) Result { return Result{Status: OK, Detail: detail} }

func notApplicable() Result { return Result{Status: NotApplicable} }

func couldNotCheck(why msg.Message) Result { return Result{Status: CouldNotCheck, Detail: why} }

func failed(detail msg.Message, findings ...Finding) Result {
	return Result{Status: Failed, Detail: detail, findings: findings}
}

// failedWithoutCause shows a symptom, and leaves it to other checks to say why.
func failedWithoutCause(detail msg.Message, evidence ...Evidence) Result {
	return Result{Status: Failed, Detail: detail, Evidence: evidence}
}

// warned passes, with risks that break nothing yet.
func warned(detail msg.Message, findings ...Finding) Result {
	for i := range findings {
		findings[i].Warning = true
	}
	return Result{Status: OK, Warned: true, Detail: detail, findings: findings}
}

func checkIDs(checks ...*Check) []string {
	ids := make([]string, len(checks))
	for i, check := range checks {
		ids[i] = check.ID
	}
	return ids
}
