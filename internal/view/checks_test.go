package view

import (
	"testing"

	"k8s-wizard/internal/flows"
	"k8s-wizard/locales"
)

func TestEveryCheckTitleFitsItsColumn(t *testing.T) {
	var visit func(steps []flows.Step, depth int)
	visit = func(steps []flows.Step, depth int) {
		for _, step := range steps {
			for _, language := range locales.Languages() {
				row := View{Language: language}.Check(flows.Result{Check: step.Check.ID, Depth: depth})
				if over := Width(row.Text) + 2 - titleWidth; over > 0 {
					t.Errorf("check.%s is %d cells too long at depth %d: %s", step.Check.ID, over, depth, row.Text)
				}
			}
			visit(step.IfOK, depth+1)
			visit(step.IfNot, depth+1)
		}
	}
	for _, symptom := range append(flows.Symptoms(), flows.NotSure) {
		visit(symptom.Tree(), 0)
	}
}
