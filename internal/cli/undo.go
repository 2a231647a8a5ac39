package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/session"
	"k8s-wizard/internal/view"
)

func (a *app) undoCommand() *cobra.Command {
	return a.sequelCommand("undo [ID]", msg.New("command.undo"), (*session.Session).PlanUndo)
}

func (a *app) finishCommand() *cobra.Command {
	return a.sequelCommand("finish [ID]", msg.New("command.finish"), (*session.Session).PlanFinish)
}

// sequelCommand carries out a plan that follows from an earlier fix's journal.
func (a *app) sequelCommand(
	use string, short msg.Message, planner func(*session.Session, context.Context, string) (plan.Plan, error),
) *cobra.Command {
	var consent consentFlags
	cmd := &cobra.Command{Use: use, Short: a.say(short), Args: arguments(0, 1)}
	a.consentFlags(cmd, &consent)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		s, err := a.session(false)
		if err != nil {
			return err
		}
		if reason := s.ReadOnly(); !reason.IsZero() {
			return a.refuse(plan.Plan{}, &msg.Error{Message: reason})
		}
		p, err := planner(s, a.ctx, optional(args))
		if unknown, isUnknown := errors.AsType[*fixes.UnknownFixError](err); isUnknown {
			return msg.Fail("error.no-such-fix", "id", unknown.ID)
		} else if err != nil {
			return a.refuse(p, facts.Explain(err))
		}
		a.joinSessionOf(s, cmp.Or(p.Undoes, p.Finishes))
		return a.carryOut(s, p, consent, diagnosis.Finding{})
	}
	return cmd
}

// joinSessionOf files what follows a fix with it, so that one export tells the whole story.
func (a *app) joinSessionOf(s *session.Session, fixID string) {
	records, _ := s.History() // the plan was made from these
	for _, record := range records {
		if record.ID != fixID {
			continue
		}
		if log, err := a.store().Load(record.Session); err == nil {
			s.Resume(log)
		}
	}
}

// waysOn are the commands that finish a fix or take it back.
func (a *app) waysOn(record fixes.Record) (lines []view.Line) {
	if record.Unfinished() {
		lines = append(lines,
			a.view.Line(view.Plain, msg.New("outcome.finish-with", "command", a.view.Wizard("finish", record.ID))))
	}
	if record.HalfUndone() {
		lines = append(lines, a.view.Line(view.Plain,
			msg.New("outcome.finish-with", "command", a.view.Wizard("undo", record.Plan.Undoes))))
	}
	if record.Undoable() {
		lines = append(lines,
			a.view.Line(view.Plain, msg.New("outcome.undo-with", "command", a.view.Wizard("undo", record.ID))))
	}
	return lines
}
