package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s-wizard/internal/flows"
	"k8s-wizard/locales"
)

func TestGeneratedPagesAreCurrent(t *testing.T) {
	for name, want := range pages() {
		if got, err := os.ReadFile(filepath.Join(docs, name)); string(got) != want {
			t.Errorf("docs/%s is out of date (%v): run go generate ./internal/reference", name, err)
		}
		if strings.Contains(want, locales.Untranslated) {
			t.Errorf("docs/%s has a message that does not render", name)
		}
	}
}

func TestEveryCauseIsListedAndDrawn(t *testing.T) {
	causes, trees := causesPage(locales.English), treesPage(locales.English)
	for _, cause := range flows.Catalog().Causes() {
		if strings.Count(causes, "\n### "+string(cause.ID)+"\n") != 1 {
			t.Errorf("%s is not listed once", cause.ID)
		}
		if cause.Check != "" && !strings.Contains(trees, "<br>"+string(cause.ID)) {
			t.Errorf("%s is in no tree", cause.ID)
		}
	}
}
