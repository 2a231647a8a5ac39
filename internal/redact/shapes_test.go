package redact

import (
	"testing"
)

func TestEveryShapeCompilesAndCapturesItsSecret(t *testing.T) {
	t.Parallel()
	for _, s := range shapes {
		if pattern := s.pattern(); pattern.NumSubexp() == 0 {
			t.Errorf("%s has no group", pattern)
		}
	}
}
