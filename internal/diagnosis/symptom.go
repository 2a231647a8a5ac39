package diagnosis

import (
	"k8s-wizard/internal/msg"
)

// Symptom is what the operator came with.
type Symptom string

// NotSure checks everything.
const NotSure Symptom = "all"

// Title names the symptom as an operator would.
func (s Symptom) Title() msg.Message { return msg.New("symptom." + string(s)) }

// Flow says how a symptom is diagnosed. Its walk also runs the check of every cause that has this symptom.
type Flow struct {
	Symptom Symptom
	// Start lists the outcomes that the operator misses. The walk goes down from those that fail.
	Start []CheckID
	// Also lists checks that run even while those pass, because they warn of this symptom.
	Also []CheckID
	// Redirect says which machine to try, if this one cannot answer for the symptom.
	Redirect func(Env) []Instruction
	// Onward gives more steps for a report, after those of Redirect.
	Onward func(Env) []Instruction
}

func (f Flow) redirect(env Env) []Instruction {
	if f.Redirect == nil {
		return nil
	}
	return f.Redirect(env)
}
