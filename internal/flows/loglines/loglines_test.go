package loglines_test

import (
	"maps"
	"slices"
	"testing"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/flows/flowtest"
)

func TestEverySharedLineHasASampleAndANearMiss(t *testing.T) {
	t.Parallel()
	unused := flowtest.ReadSamples(t, "testdata/lines.txt")
	for _, signature := range flows.Catalog().Signatures() {
		if sample := unused[signature.ID]; sample != nil {
			flowtest.WantMatches(t, signature, sample)
			flowtest.WantOwnWritersOnly(t, signature.ID, sample)
			delete(unused, signature.ID)
		}
	}
	if len(unused) > 0 {
		t.Errorf("samples of no signature: %v", slices.Sorted(maps.Keys(unused)))
	}
	all := flowtest.ReadSamples(t, "testdata/lines.txt")
	for _, marker := range flows.Definition().Markers.Matchers() {
		if all[marker.ID] == nil {
			t.Errorf("%s needs a line and a near miss in testdata/lines.txt", marker.ID)
		}
	}
}
