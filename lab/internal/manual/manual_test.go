package main

import (
	"os"
	"testing"
)

func TestTheTablesAreCurrent(t *testing.T) {
	pages, err := render(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for file, want := range pages {
		if got, err := os.ReadFile(file); err != nil || string(got) != want {
			t.Errorf(`%s is out of date (%v): run "go -C lab generate ./..."`, file, err)
		}
	}
}

func TestAFixThatTheWizardLacksIsRefused(t *testing.T) {
	if _, err := fixTable([]string{"scale-up"}); err == nil {
		t.Error("the scenarios' other fixes were accepted")
	}
}
