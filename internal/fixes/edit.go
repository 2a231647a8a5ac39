package fixes

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/redact"
)

// content is a file's real bytes, or its absence.
type content struct {
	bytes  []byte
	exists bool
}

func (c content) hash() string {
	if !c.exists {
		return ""
	}
	sum := sha256.Sum256(c.bytes)
	return hex.EncodeToString(sum[:])
}

// isOrPads also accepts the blank lines that a write in place leaves if it is cut short.
func (c content) isOrPads(hash string) bool {
	sum := sha256.New()
	end := len(bytes.TrimRight(c.bytes, "\n"))
	for sum.Write(c.bytes[:end]); end < len(c.bytes); end++ {
		if hex.EncodeToString(sum.Sum(nil)) == hash {
			return true
		}
		sum.Write(c.bytes[end : end+1])
	}
	return c.hash() == hash
}

func (e *Engine) read(ctx context.Context, at facts.Location) (content, error) {
	data, err := e.Machine.ReadAt(ctx, at)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return content{}, facts.ProblemOf(at.String(), err)
	}
	return content{data, err == nil}, nil
}

func (e *Engine) write(ctx context.Context, at facts.Location, c content, mode fs.FileMode) error {
	if !c.exists {
		return e.Machine.Remove(at.Path)
	}
	return e.Machine.Write(ctx, at, c.bytes, mode)
}

// prepare works out an edit on the real bytes, provided they are still the ones previewed.
func (e *Engine) prepare(ctx context.Context, edit plan.Edit, secrets secrets) (before, after content, err error) {
	if before, err = e.read(ctx, edit.File); err != nil {
		return before, after, err
	}
	if before.hash() != edit.Before.SHA256 {
		return before, after, fileChanged(edit.File, edit.Before.Text, before)
	}
	switch replace := edit.Replace; {
	case replace != nil && replace.Absent && edit.File.Container == "":
		return before, content{}, nil
	case replace != nil && (replace.Absent || replace.SHA256 != ""):
		after, err = e.backup(*replace)
	default:
		after, err = edited(edit, before, secrets)
	}
	return before, after, err
}

// secrets gives the secret that a handle names.
type secrets func(handle string) string

func edited(edit plan.Edit, before content, secrets secrets) (content, error) {
	secret := ""
	if edit.Secret != "" && secrets != nil {
		secret = secrets(edit.Secret)
	}
	if edit.Secret != "" && secret == "" {
		return content{}, msg.Fail("refuse.secret-gone")
	}
	after, err := edit.Apply(before.bytes, secret)
	// The file is read again by later probes and diffs, which have only the mask to hide it.
	if err == nil && secret != "" && strings.Contains(redact.Secrets(string(after)), secret) {
		err = errors.New("the secret could not be masked there")
	}
	// A plan is made from masked facts, so a value in it may be a mask and not the real thing.
	if mask := []byte(redact.Mask); err == nil && bytes.Count(after, mask) > bytes.Count(before.bytes, mask) {
		err = errors.New("the edit would write " + redact.Mask + " into it")
	}
	if err != nil {
		return content{}, masked(msg.Fail("refuse.cannot-edit", "path", edit.File.String()).With(err.Error()))
	}
	return content{after, true}, nil
}

func (e *Engine) backup(wanted plan.Content) (content, error) {
	path := e.pathOf(wanted.Backup)
	data, err := os.ReadFile(path)
	saved := content{data, true}
	if err != nil || saved.hash() != wanted.SHA256 {
		return content{}, msg.Fail("refuse.backup-damaged", "path", path)
	}
	return saved, nil
}

func fileChanged(at facts.Location, expected string, now content) error {
	diff := plan.Diff(redact.Secrets(expected), redact.Secrets(string(now.bytes)))
	if diff == "" {
		return msg.Fail("refuse.file-changed-unseen", "path", at.String())
	}
	return msg.Fail("refuse.file-changed", "path", at.String()).With(diff)
}

// revert applies an edit that is not journalled itself, because it only takes one back.
func (e *Engine) revert(ctx context.Context, edit plan.Edit) error {
	_, after, err := e.prepare(ctx, edit, nil)
	if err != nil {
		return err
	}
	return e.write(ctx, edit.File, after, edit.NewFileMode())
}

func (r *run) edit(ctx context.Context, i int) error {
	edit, entry := *r.record.Plan.Steps[i].Edit, &r.record.Steps[i]
	before, after, err := r.prepare(ctx, edit, r.secrets)
	if err != nil {
		return err
	}
	if before.exists {
		if entry.Backup, err = r.store("backup-"+strconv.Itoa(i+1), before.bytes); err != nil {
			return err
		}
	}
	entry.SHA256 = after.hash()
	if err := r.begin(i); err != nil {
		return err
	}
	// Syncing the backup and the journal can take long on a sick disk, so look once more.
	if _, _, err := r.prepare(ctx, edit, r.secrets); err != nil {
		entry.NoEffect = true
		return err
	}
	return r.write(ctx, edit.File, after, edit.NewFileMode())
}
