package logfiles

import (
	"context"
	"errors"
	"io"

	"k8s-wizard/internal/msg"
)

// meter counts what passes, stops when the scan is cancelled, and words the errors of its own layer.
type meter struct {
	ctx     context.Context
	source  io.Reader
	count   func(n int) error
	explain func(error) error
	// err is final, so that a terminal is not asked for a second Ctrl-D.
	err error
}

func (v *visit) meter(r io.Reader, count func(n int) error, explain func(error) error) io.Reader {
	return &meter{ctx: v.ctx, source: r, count: count, explain: explain}
}

func (m *meter) Read(buffer []byte) (n int, err error) {
	if m.err == nil {
		m.err = m.ctx.Err()
	}
	if m.err != nil {
		return 0, m.err
	}
	n, m.err = m.source.Read(buffer)
	_, explained := errors.AsType[*msg.Error](m.err)
	if exceeded := m.count(n); exceeded != nil {
		m.err = exceeded
	} else if m.err != nil && !explained && !errors.Is(m.err, io.EOF) && m.ctx.Err() == nil {
		m.err = m.explain(m.err)
	}
	return n, m.err
}

// rationed fails once too much has been read, for as long as exceeded is set.
type rationed struct {
	io.ReaderAt
	left     int
	exceeded error
}

func (r *rationed) ReadAt(buffer []byte, offset int64) (int, error) {
	if r.left -= len(buffer); r.left < 0 && r.exceeded != nil {
		return 0, r.exceeded
	}
	return r.ReaderAt.ReadAt(buffer, offset)
}
