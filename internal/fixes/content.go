package fixes

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"

	"k8s-wizard/internal/facts"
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
