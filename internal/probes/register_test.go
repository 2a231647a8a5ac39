package probes

import (
	"testing"

	"k8s-wizard/internal/facts"
)

func TestEveryKindHasAProbe(t *testing.T) {
	kinds := facts.Declarations()
	for _, kind := range kinds {
		if probes[kind.Name] == nil {
			t.Errorf("no probe answers %s: call register in the init of its probe's file", kind.Name)
		}
	}
	if len(kinds) == 0 || len(kinds) != len(probes) {
		t.Errorf("%d kinds are declared, and %d probes registered", len(kinds), len(probes))
	}
}
