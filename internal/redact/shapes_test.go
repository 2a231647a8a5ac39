package redact

import (
	"slices"
	"testing"
)

func TestEveryShapeCompilesAndCapturesItsSecret(t *testing.T) {
	t.Parallel()
	for _, s := range slices.Concat(tokenShapes, commandShapes) {
		if pattern := s.pattern(); pattern.NumSubexp() == 0 {
			t.Errorf("%s has no group", pattern)
		}
	}
}
