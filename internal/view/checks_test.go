package view

import (
	"testing"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows"
	"k8s-wizard/locales"
)

// A check that stands beneath a failing one is indented, and then moves its detail to the right.
func TestEveryCheckTitleFitsItsColumn(t *testing.T) {
	for _, check := range flows.Catalog().Checks() {
		for _, language := range locales.Languages() {
			row := View{Language: language}.Check(diagnosis.Result{Check: string(check.ID)})
			if over := Width(row.Text) + 2 - titleWidth; over > 0 {
				t.Errorf("check.%s is %d cells too long: %s", check.ID, over, row.Text)
			}
		}
	}
}
