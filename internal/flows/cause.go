package flows

import (
	"slices"

	"k8s-wizard/internal/msg"
)

// CauseID is public and stable.
type CauseID string

// Title names the cause in one line.
func (id CauseID) Title() msg.Message { return msg.New("cause." + string(id) + ".title") }

// Explanation says what it means, whatever the node.
func (id CauseID) Explanation() msg.Message { return msg.New("cause." + string(id) + ".explanation") }

// Cause is everything the wizard knows about one fault.
type Cause struct {
	ID CauseID
	// Symptom is the tree to suggest when this cause turns up.
	Symptom Symptom
	// Check proves or refutes it on a live node; nil if only a log can show it.
	Check *Check
	// Explains lists the causes that are mere symptoms when this one is present.
	Explains []CauseID
	// Remedies are tried in order; the first that applies is recommended.
	Remedies []Remedy

	// signatures are the log lines that point to it.
	signatures lines
	// inspect is a command that changes nothing and goes with the cause's advice.
	inspect []string
	// guide gives steps with this node's own values; without any, the advice is given.
	guide func(Env, Finding) []Instruction
}

// Advice says what to check or do next, knowing nothing of the node.
func (c *Cause) Advice() Instruction {
	return advise(msg.New("cause."+string(c.ID)+".next"), c.inspect...)
}

// ShowsInLogs reports whether any log line points to the cause.
func (c *Cause) ShowsInLogs() bool { return len(c.signatures) > 0 }

func (c *Cause) steps(env Env, f Finding) []Instruction {
	if c.guide != nil {
		if steps := c.guide(env, f); len(steps) > 0 {
			return steps
		}
	}
	return []Instruction{c.Advice()}
}

// CauseByID returns nil for an unknown ID.
func CauseByID(id CauseID) *Cause {
	causes := Causes()
	if i := slices.IndexFunc(causes, func(c *Cause) bool { return c.ID == id }); i >= 0 {
		return causes[i]
	}
	return nil
}

// IsRoot reports whether no other cause can explain this one.
func (id CauseID) IsRoot() bool {
	return !slices.ContainsFunc(Causes(), func(c *Cause) bool { return slices.Contains(c.Explains, id) })
}
