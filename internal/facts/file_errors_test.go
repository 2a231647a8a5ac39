package facts_test

import (
	"io/fs"
	"testing"

	"k8s-wizard/internal/facts"
)

func TestAPathIsNamedOnce(t *testing.T) {
	for failed, want := range map[string]string{
		"post.md": "permission denied",
		"/shared": "open /shared: permission denied",
	} {
		err := &fs.PathError{Op: "open", Path: failed, Err: fs.ErrPermission}
		if read, written := facts.CannotRead("post.md", err), facts.CannotWrite("post.md", err); read.Detail != want || written.Detail != want {
			t.Errorf("failing on %s gives %q and %q, want %q", failed, read.Detail, written.Detail, want)
		}
	}
}
