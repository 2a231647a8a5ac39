package ui

import (
	"slices"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/view"
)

func (d *Dialogue) history() {
	records, err := d.Session.History()
	standing := slices.DeleteFunc(records, func(r fixes.Record) bool { return !r.Undoable() })
	page := Page{Title: says(msg.New("choice.history")), Body: func(v view.View) []view.Line {
		lines := []view.Line{v.Line(view.Plain, msg.New("history.newest-first"))}
		if err != nil {
			lines = append(lines, v.Failure(err)...)
		}
		return lines
	}}
	for _, record := range standing[:min(len(standing), 8)] {
		page.Choices = append(page.Choices, Choice{Label: func(v view.View) string { return v.FixRow(record) }})
	}
	page.Choices = append(page.Choices, labelled(msg.New("choice.back")))
	if reply := d.ask(page); reply.Intent == Choose && reply.Index < len(page.Choices)-1 {
		d.checkAfter(d.undo(standing[reply.Index].ID))
	}
}

// checkAfter goes on from a fix that no walk led to.
func (d *Dialogue) checkAfter(to next) {
	if to == walkAgain {
		d.investigate(diagnosis.NotSure)
	}
}
