package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/session"
	"k8s-wizard/internal/ui"
	"k8s-wizard/internal/view"
)

// consentFlags confirm a plan without a terminal.
type consentFlags struct {
	dryRun, yes bool
	confirm     string
}

func (a *app) consentFlags(cmd *cobra.Command, into *consentFlags) {
	cmd.Flags().BoolVar(&into.dryRun, "dry-run", false, a.say(msg.New("flag.dry-run")))
	cmd.Flags().BoolVar(&into.yes, "yes", false, a.say(msg.New("flag.yes")))
	cmd.Flags().StringVar(&into.confirm, "confirm", "", a.say(msg.New("flag.confirm")))
}

// carryOut previews a plan, has it confirmed, applies it and prints how it ended.
func (a *app) carryOut(s *session.Session, p plan.Plan, flags consentFlags, finding diagnosis.Finding) error {
	defer a.warnUnsaved(s)
	preview := view.Sections([]view.Line{{Style: view.Heading, Text: a.view.PlanTitle(p)}}, a.view.Preview(p))
	preview = append(preview, view.Line{})
	switch {
	case flags.dryRun && a.wantsJSON():
		return a.printUnapplied(p, view.Previewed, nil)
	case flags.dryRun:
		a.print(append(preview, a.view.Line(view.Muted, msg.New("outcome.dry-run")))...)
		return nil
	case a.wantsJSON() || !isTerminal(a.Stdout) && !flags.yes && isTerminal(a.Stderr):
		a.warn(preview...) // whoever is asked must see it
	default:
		a.print(preview...)
	}
	if refusal := a.consent(p, flags); refusal != nil {
		s.Decline(p)
		a.exit = exitFault
		if a.warn(a.view.Failure(refusal)...); a.wantsJSON() {
			return a.printUnapplied(p, view.Declined, refusal)
		}
		return nil
	}

	progress := ui.Progress{Out: a.Stderr, Width: terminalWidth(a.Stderr)}
	progress.Print([]view.Line{a.view.Line(view.Muted, msg.New("fix.rechecking"))})
	_, attached := a.keyboard()
	s.MarkInteractive()
	repair, err := s.ApplyWatched(a.ctx, p, func(r session.Repair) {
		r.Checks = nil // they come and go while the node recovers; the outcome has the last word
		progress.Print(append(a.view.Progress(r), a.view.Waiting(r)...))
	})
	s.Close(a.stillThere(attached))
	if err != nil {
		return a.refuse(p, err)
	}
	record := repair.Record
	if !record.State.Succeeded() {
		a.exit = exitFault
	}
	if a.wantsJSON() {
		return printJSON(a, a.view.FixJSON(repair))
	}
	onward := a.waysOn(record)
	if p.OnlyCopies() {
		onward = a.view.NextSteps(finding)
	}
	a.print(append([]view.Line{{}}, view.Sections(a.view.Outcome(repair), onward)...)...)
	return nil
}

// consent returns why the plan is not confirmed, or nil.
func (a *app) consent(p plan.Plan, flags consentFlags) *msg.Error {
	needed := session.ConsentFor(p)
	switch {
	case flags.confirm != "" && !strings.EqualFold(flags.confirm, p.Node):
		return msg.Fail("refuse.wrong-node", "given", flags.confirm, "name", p.Node)
	case flags.yes && p.Risk == plan.Destructive && flags.confirm == "":
		return msg.Fail("refuse.needs-confirm", "name", p.Node)
	case flags.yes:
		return nil
	case p.Risk == plan.Safe:
		needed = session.Consent{Word: "y", Prompt: msg.New("confirm.safe")}
	}
	if _, attached := a.keyboard(); !attached {
		return msg.Fail("refuse.needs-yes")
	}
	typed, answered := a.lines(a.Stderr).Confirm(needed.Prompt)
	if answered && (needed.GivenBy(typed) || p.Risk == plan.Safe && session.Consent{Word: "yes"}.GivenBy(typed)) {
		return nil
	}
	return msg.Fail("outcome.declined")
}

// refuse ends a fix that was not begun.
func (a *app) refuse(p plan.Plan, err error) error {
	a.exit = exitFault
	a.warn(append(a.view.Failure(err), a.view.Line(view.Muted, msg.New("outcome.untouched")))...)
	if a.wantsJSON() {
		return a.printUnapplied(p, view.Refused, facts.Explain(err))
	}
	return nil
}

func (a *app) printUnapplied(p plan.Plan, state fixes.State, reason *msg.Error) error {
	document := a.view.FixJSON(session.Repair{Record: fixes.Record{State: state, Plan: p, Failure: reason}})
	return printJSON(a, document)
}
