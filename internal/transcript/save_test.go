package transcript

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"k8s-wizard/internal/facts"
)

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q, want %q (%v)", path, got, want, err)
	}
}

func wantFailure(t *testing.T, err error, id string) {
	t.Helper()
	if err == nil || facts.Explain(err).Message.ID != id {
		t.Errorf("got %v, want %s", err, id)
	}
}

func TestSaveIsPrivateAndNeverOverwrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "post.md")
	if err := Save(path, []byte("first")); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("it is %v (%v)", info, err)
	}
	wantFailure(t, Save(path, []byte("second")), "error.exists")
	wantFile(t, path, "first")
}

func TestSaveFollowsNoSymlink(t *testing.T) {
	dir := t.TempDir()
	link, target := filepath.Join(dir, "post.md"), filepath.Join(dir, "target")
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, Save(link, []byte("post")), "error.exists")
	if _, err := os.Stat(target); err == nil {
		t.Error("it wrote through the link")
	}
}

func TestSaveBesideTakesTheNextFreeName(t *testing.T) {
	dir := t.TempDir()
	names := []string{"post.md", "post-2.md", "post-3.md"}
	for _, name := range names {
		if path, err := SaveBeside(filepath.Join(dir, "post.md"), []byte(name)); err != nil || path != filepath.Join(dir, name) {
			t.Errorf("it saved %s, want %s (%v)", path, name, err)
		}
	}
	for _, name := range names {
		wantFile(t, filepath.Join(dir, name), name)
	}
	_, err := SaveBeside(filepath.Join(dir, "missing", "post.md"), nil)
	wantFailure(t, err, "error.cannot-write")
}

func TestUnderSudoTheFileIsTheUsers(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	t.Setenv("SUDO_UID", "1234")
	t.Setenv("SUDO_GID", "5678")
	paths, err := Post{Text: "cut", Full: "whole"}.SaveAll(filepath.Join(t.TempDir(), "post.md"))
	if err != nil || len(paths) != 2 {
		t.Fatalf("saved %v (%v)", paths, err)
	}
	wantFile(t, paths[1], "whole")
	for _, path := range paths {
		info, _ := os.Stat(path)
		if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 1234 || owner.Gid != 5678 || info.Mode() != 0o600 {
			t.Errorf("%s is %v and belongs to %d:%d", path, info.Mode(), owner.Uid, owner.Gid)
		}
	}
}
