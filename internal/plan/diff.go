package plan

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"k8s-wizard/internal/redact"
)

// Diff is the edit as unified diff hunks, over the masked text.
func (e Edit) Diff() (string, error) {
	edited, err := e.After()
	if err != nil {
		return "", err
	}
	// A bundle may have been saved by a release that knew fewer secrets.
	return Diff(redact.Secrets(e.Before.Text), redact.Secrets(edited)), nil
}

// Diff compares two texts as unified diff hunks, without the file header.
func Diff(before, after string) string {
	unified := udiff.Unified("before", "after", before, after)
	if start := strings.Index(unified, "@@"); start >= 0 {
		return unified[start:]
	}
	return ""
}
