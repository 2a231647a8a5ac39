package plan

import (
	"slices"

	"k8s-wizard/internal/msg"
)

// Trace is what applying a step left behind, as far as its undo needs it.
type Trace struct {
	// Happened is false for a step that never took effect.
	Happened bool
	// Backup is the handle of an edited file's earlier bytes, or of an API object's.
	Backup string
	// SHA256 is the edited file's hash after the edit.
	SHA256 string
	// Aside is where a moved file lies.
	Aside string
	// Was is a sysctl's earlier value.
	Was string
	// Kept are the files that a command changed.
	Kept []KeptFile
	// Inode is that of the directory which a swap took out of use, and Owners are who had its files.
	Inode  uint64
	Owners []Ownership

	// cleanUp is the step's Always.
	cleanUp bool
}

// Undo builds the plan that reverses fix id. There is one trace for each step.
// What changed is put back, newest first; then the services that had picked the
// change up are restarted again.
func (p Plan) Undo(id string, traces []Trace) Plan {
	var reversals, restarts []Step
	for i, step := range p.Steps {
		if !traces[i].Happened {
			continue
		}
		if undo := step.undo(traces[i]); undo.action != nil {
			reversals = slices.Insert(reversals, 0, Step{Action: undo.action})
			if step.BeforeUndo != nil {
				reversals = slices.Insert(reversals, 0, Step{Action: step.BeforeUndo})
			}
		} else if undo.repeat {
			restarts = append(restarts, step)
		}
	}
	undo := Plan{
		Cause: p.Cause, Remedy: p.Remedy, Target: p.Target, Node: p.Node, Undoes: id,
		Title: p.Title, Why: msg.New("undo.why"), Risk: p.Risk.AtLeast(p.UndoRisk),
		Steps: slices.Concat(reversals, restarts),
	}
	if len(undo.Steps) == 0 {
		undo.Risk = Safe // it only closes the record of a fix that never took effect
		return undo
	}
	undo.Steps = slices.Concat(p.BeforeUndo, undo.Steps)
	undo.RestartsPods = p.RestartsPods && len(restarts) > 0
	if undo.Effects = slices.Clone(p.UndoEffects); undo.RestartsPods {
		undo.Effects = append(undo.Effects, msg.New("effect.pods-recreated"))
	}
	return undo
}

// inverse is how a step is undone.
type inverse struct {
	// action takes the step back. It is nil if none does.
	action Action
	// repeat is set when the step only makes a program pick up its files, so the undo runs it again.
	repeat bool
	// final is set when something is lost for good, which the preview then says.
	final bool
}

// notUndone is for a step that leaves nothing to take back, is itself part of an undo,
// or comes only at or after its plan's point of no return.
var notUndone inverse

func undoneBy(action Action) inverse { return inverse{action: action} }

func (s Step) undo(trace Trace) inverse {
	trace.cleanUp = s.Always
	return s.inverse(trace)
}
