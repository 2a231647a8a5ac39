package logfiles

import (
	"bufio"
	"context"
	"errors"
	"io"
	"time"
)

// Unpack hands read the file at path or, if that is compressed or an archive, each file in it, within
// the same limits as a scan.
// It goes on past a file that read fails on, and reports the first failure only if no file was read.
func Unpack(ctx context.Context, path string, read func(name string, content io.Reader) error) error {
	var done bool
	var failure error
	v := visit{ctx: ctx, now: time.Now(), budget: budget{limits: statedLimits}}
	v.leaf = func(s source, r *bufio.Reader) error {
		if err := read(s.name, r); err == nil {
			done = true
		} else if failure == nil {
			failure = err
		}
		// If it was the reading that failed, that is the reason to give.
		if _, err := r.Peek(1); !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	}
	switch err := v.file(path); {
	case err != nil || done:
		return err
	case len(v.Unread) > 0:
		return v.Unread[0]
	}
	return failure
}
