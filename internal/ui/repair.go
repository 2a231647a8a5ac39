package ui

import (
	"context"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/session"
	"k8s-wizard/internal/view"
)

// addFixesAnd adds a harmless choice too. It goes first when there is no cure, so that Enter never opens a last resort.
func (d *Dialogue) addFixesAnd(m *menu[next], f diagnosis.Finding, harmless Choice, action func() next) {
	if len(f.Cures()) == 0 {
		m.add(harmless, action)
		d.addFixes(m, f)
		return
	}
	d.addFixes(m, f)
	m.add(harmless, action)
}

func (d *Dialogue) addFixes(m *menu[next], f diagnosis.Finding) {
	for i, option := range f.Options {
		choice := Choice{Label: says(option.Title)}
		switch {
		case option.Refusal() != nil:
			choice.Note = says(msg.New("choice.refused"))
		case option.Err == nil && i == 0 && len(f.Options) > 1 && !option.LastResort:
			choice.Note = func(v view.View) string {
				return v.Say(msg.New("choice.recommended", "stakes", v.Stakes(option.Plan)))
			}
		case option.Err == nil:
			choice.Note = func(v view.View) string { return v.Stakes(option.Plan) }
		}
		m.add(choice, func() next { return d.fix(f, option) })
	}
}

func (d *Dialogue) fix(f diagnosis.Finding, option diagnosis.Option) next {
	defer func() {
		for _, key := range ids.AskedEachTime() {
			d.Session.Answer(key, "")
		}
	}()
	p, ready := d.prepare(says(option.Title), func(ctx context.Context) (plan.Plan, error) {
		return d.Session.Plan(ctx, f, option.Remedy)
	})
	if !ready {
		return stay
	}
	return d.carryOut(p, f)
}

func (d *Dialogue) finish(id string) next {
	return d.followUp(msg.New("choice.finish", "id", id), id, d.Session.PlanFinish)
}

func (d *Dialogue) undo(id string) next {
	return d.followUp(msg.New("choice.undo"), id, d.Session.PlanUndo)
}

// followUp carries out a plan that comes from an earlier fix's journal.
func (d *Dialogue) followUp(
	title msg.Message, id string, planner func(context.Context, string) (plan.Plan, error),
) next {
	p, ready := d.prepare(says(title), func(ctx context.Context) (plan.Plan, error) { return planner(ctx, id) })
	if !ready {
		return stay
	}
	return d.carryOut(p, diagnosis.Finding{})
}

// carryOut takes a plan through confirmation to its outcome.
func (d *Dialogue) carryOut(p plan.Plan, f diagnosis.Finding) next {
	title := func(v view.View) string { return v.PlanTitle(p) }
	if reason := d.Session.ReadOnly(); !reason.IsZero() {
		d.read(title, func(v view.View) []view.Line {
			return view.Sections([]view.Line{v.Line(view.Caution, reason)}, v.Preview(p))
		})
		return stay
	}
	if !d.confirm(title, p) {
		d.Session.Decline(p)
		return stay
	}
	var repair session.Repair
	var err error
	d.work(waiting(title, msg.New("fix.rechecking")), func(ctx context.Context, show func(Page)) {
		repair, err = d.Session.ApplyWatched(ctx, p, func(r session.Repair) {
			show(Page{Title: title, Body: func(v view.View) []view.Line {
				return view.Sections(v.Progress(r), v.Waiting(r))
			}})
		})
	})
	if err != nil {
		d.explain(title, err)
		return walkAgain
	}
	d.Outcomes = append(d.Outcomes, repair.Record)
	d.Verdict = diagnosis.Fault
	if repair.Record.State == fixes.Verified {
		d.Verdict = diagnosis.Healthy
	}
	return d.outcome(title, repair, f)
}

func (d *Dialogue) confirm(title Phrase, p plan.Plan) bool {
	page := Page{Title: title, Body: func(v view.View) []view.Line { return v.Preview(p) }, Confirms: true}
	consent := session.ConsentFor(p)
	if p.Risk == plan.Safe {
		page.Choices = []Choice{
			{Label: says(msg.New("choice.cancel")), Words: []string{"n", "no", "cancel"}},
			{Label: says(msg.New("choice.apply")), Words: []string{"y", "yes", "apply"}},
		}
		reply := d.ask(page)
		return reply.Intent == Choose && reply.Index == 1
	}
	return d.typedOut(page, consent, msg.New("confirm.retype", "word", consent.Word))
}

// typedOut asks until the word is typed, or nothing is.
func (d *Dialogue) typedOut(page Page, consent session.Consent, again msg.Message) bool {
	page.Input, page.Confirms = &Input{Prompt: consent.Prompt}, true
	for {
		reply := d.ask(page)
		if reply.Intent != Submit || reply.Text == "" || consent.GivenBy(reply.Text) {
			return reply.Intent == Submit && reply.Text != ""
		}
		page.Input = &Input{Prompt: again}
	}
}

func (d *Dialogue) outcome(title Phrase, repair session.Repair, f diagnosis.Finding) next {
	record := repair.Record
	var m menu[next]
	undo := func() {
		if record.Undoable() {
			m.add(labelled(msg.New("choice.undo")), func() next { return d.undo(record.ID) })
		}
	}
	if record.Unfinished() {
		m.add(labelled(msg.New("choice.finish", "id", record.ID)), func() next { return d.finish(record.ID) })
	}
	if !record.State.Succeeded() {
		undo()
	}
	m.add(labelled(msg.New("choice.again")), going(walkAgain))
	m.add(labelled(msg.New("choice.export")), staying(d.export))
	if record.State.Succeeded() {
		undo()
	}
	m.add(labelled(msg.New("choice.quit")), staying(d.quit))
	return d.offer(Page{Title: title, Body: func(v view.View) []view.Line {
		if record.Plan.OnlyCopies() {
			return view.Sections(v.Result(record), v.NextSteps(f))
		}
		return v.Outcome(repair)
	}}, m, walkAgain)
}
