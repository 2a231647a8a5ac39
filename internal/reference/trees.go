package main

import (
	"slices"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/msg"
	"k8s-wizard/locales"
)

func treesPage(language locales.Language) string {
	catalog := flows.Catalog()
	p := newPage(language, "trees", msg.New("reference.trees"),
		msg.New("reference.trees-about", "causes", fileName("causes", language)))
	for _, symptom := range catalog.Symptoms() {
		p.line("\n## ", p.prose(symptom.Title()), "\n")
		p.line("```mermaid\nflowchart LR")
		p.line(`  symptom(["--symptom `, string(symptom), `"])`)
		entries := catalog.Entries(symptom)
		for _, id := range catalog.Reachable(symptom) {
			p.check(catalog.Check(id))
		}
		for _, id := range entries {
			if slices.Contains(catalog.Flow(symptom).Start, id) {
				p.line("  symptom ==> ", box(id))
			}
			p.line("  style ", box(id), " stroke-width:3px")
		}
		p.line("```")
	}
	return p.String()
}

func box(id diagnosis.CheckID) string { return "check_" + strings.ReplaceAll(string(id), "-", "_") }

// check draws a box, and an arrow to each check beneath it.
func (p *page) check(check *diagnosis.Check) {
	p.line("  ", box(check.ID), `["`, p.label(check), `"]`)
	for _, beneath := range check.DependsOn {
		p.line("  ", box(check.ID), " --> ", box(beneath))
	}
	if check.Requires != "" {
		p.line("  ", box(check.ID), ` -.->|"`, p.Say(msg.New("reference.requires")), `"| `, box(check.Requires))
	}
}

func (p *page) label(check *diagnosis.Check) string {
	label := "<b>" + mermaidMarkup.Replace(p.Say(check.ID.Title())) + "</b>"
	for _, cause := range flows.Catalog().Causes() {
		if cause.Check == check.ID {
			label += "<br>" + string(cause.ID)
		}
	}
	return label
}

var mermaidMarkup = strings.NewReplacer(`"`, "#quot;", "<", "#lt;", ">", "#gt;")
