package main

import (
	"strings"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/msg"
	"k8s-wizard/locales"
)

func treesPage(language locales.Language) string {
	p := newPage(language, "trees", msg.New("reference.trees"), msg.New("reference.trees-about", "causes", fileName("causes", language)))
	for _, symptom := range flows.Symptoms() {
		p.line("\n## ", p.prose(symptom.Title()), "\n")
		p.line("```mermaid\nflowchart LR")
		p.line(`  symptom(["--symptom `, string(symptom), `"])`)
		p.branches("symptom -->", symptom.Tree())
		p.line("```")
	}
	return p.String()
}

// branches draws each step at the end of an arrow, and then what hangs from it.
func (p *page) branches(arrow string, steps []flows.Step) {
	for _, step := range steps {
		box := "check_" + strings.ReplaceAll(step.Check.ID, "-", "_")
		p.line("  ", arrow, " ", box, `["`, p.label(step.Check), `"]`)
		p.branches(box+` -->|"`+p.Say(msg.New("reference.if-ok"))+`"|`, step.IfOK)
		p.branches(box+` -->|"`+p.Say(msg.New("reference.if-not"))+`"|`, step.IfNot)
	}
}

func (p *page) label(check *flows.Check) string {
	label := "<b>" + mermaidMarkup.Replace(p.Say(flows.Result{Check: check.ID}.Title())) + "</b>"
	for _, cause := range flows.Causes() {
		if cause.Check == check {
			label += "<br>" + string(cause.ID)
		}
	}
	return label
}

var mermaidMarkup = strings.NewReplacer(`"`, "#quot;", "<", "#lt;", ">", "#gt;")
