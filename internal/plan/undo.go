package plan

import (
	"cmp"
	"slices"

	"k8s-wizard/internal/facts"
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
		if inverse, reversible := step.inverse(traces[i]); reversible {
			reversals = slices.Insert(reversals, 0, inverse)
			if step.BeforeUndo != nil {
				reversals = slices.Insert(reversals, 0, Step{Safeguard: step.BeforeUndo})
			}
		} else if step.Rereads() {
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

var opposites = map[Verb]Verb{Start: Stop, Stop: Start, Enable: Disable, Disable: Enable, Mask: Unmask, Unmask: Mask}

func (s Step) inverse(trace Trace) (Step, bool) {
	switch {
	case s.Edit != nil:
		// The preview applied the same edit to the same text, so this cannot fail.
		edited, _ := s.Edit.After()
		before := s.Edit.Before
		return Step{Edit: &Edit{
			File:    s.Edit.File,
			Before:  facts.File{Text: edited, SHA256: trace.SHA256, LinksTo: before.LinksTo},
			Replace: &Content{Text: before.Text, Backup: trace.Backup, SHA256: before.SHA256, Absent: before.SHA256 == ""},
		}}, true
	case s.MoveAside != nil:
		return Step{PutBack: &PutBack{Path: s.MoveAside.Path, From: trace.Aside, Displaces: s.MoveAside.Regenerated}}, true
	case s.Sysctl != nil:
		return Step{Sysctl: &Sysctl{Key: s.Sysctl.Key, From: s.Sysctl.To, To: cmp.Or(trace.Was, s.Sysctl.From)}}, true
	case s.Run != nil:
		return s.Run.inverse(trace)
	case s.Scale != nil:
		back := *s.Scale
		back.From, back.To = back.To, back.From
		return Step{Scale: &back}, true
	case s.SetField != nil:
		back := *s.SetField
		back.From, back.To, back.Source, back.Backup = back.To, back.From, nil, trace.Backup
		return Step{SetField: &back}, true
	case s.Policy != nil && !s.Always:
		back := *s.Policy
		back.Relax = !back.Relax
		return Step{Policy: &back}, true
	case s.Delete != nil:
		return Step{Recreate: &Recreate{Credentials: s.Delete.Credentials, Object: s.Delete.Object, Backup: trace.Backup, Displaces: s.Delete.Regenerated}}, true
	case s.Control != nil && opposites[s.Control.Verb] != "":
		return Do(opposites[s.Control.Verb], s.Control.Service), true
	}
	return s.inverseOnEtcd(trace)
}
