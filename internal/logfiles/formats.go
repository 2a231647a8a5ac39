package logfiles

import (
	"archive/tar"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"strconv"

	"github.com/gabriel-vasile/mimetype"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"k8s-wizard/internal/msg"
)

// unpacker reads one layer of archive or compression.
type unpacker func(source, io.Reader) error

// unpackerFor is nil for what is not packed.
func (v *visit) unpackerFor(head []byte) unpacker {
	if _, err := tar.NewReader(bytes.NewReader(head)).Next(); err == nil || errors.Is(err, tar.ErrInsecurePath) {
		return v.tar
	}
	// Given more, mimetype may name a PDF that lies uncompressed inside.
	const magicSize = 8
	switch mimetype.Detect(head[:min(len(head), magicSize)]).Extension() {
	case ".gz":
		return v.gzip
	case ".bz2":
		return func(s source, r io.Reader) error { return v.decompressed(s, bzip2.NewReader(r)) }
	case ".xz":
		return v.xz
	case ".zst":
		return v.zstd
	case ".zip":
		return v.zip
	case ".7z":
		return unpackFirst("7z")
	case ".rar":
		return unpackFirst("unrar")
	case ".lz":
		return unpackFirst("lzip")
	}
	if bytes.HasPrefix(head, []byte("\x04\x22\x4d\x18")) { // which mimetype does not know
		return unpackFirst("lz4")
	}
	return nil
}

func unpackFirst(tool string) unpacker {
	return func(s source, _ io.Reader) error {
		return &leftOut{undecodable, msg.Fail("input.unpack-first", "path", s.name, "tool", tool)}
	}
}

func (v *visit) gzip(s source, r io.Reader) error {
	if s.whole != nil {
		if err := v.budget.foresee(s.whole, s.name); err != nil {
			return err
		}
	}
	inflated, err := gzip.NewReader(r)
	if err != nil {
		return s.damaged(err)
	}
	return v.decompressed(s, inflated)
}

func (v *visit) xz(s source, r io.Reader) error {
	if !v.budget.openWindow() {
		return s.needsMemory()
	}
	defer v.budget.closeWindow()
	inflated, err := xz.NewReader(r, windowBytes)
	if err != nil {
		return s.damaged(err)
	}
	return v.decompressed(s, inflated)
}

func (v *visit) zstd(s source, r io.Reader) error {
	if !v.budget.openWindow() {
		return s.needsMemory()
	}
	defer v.budget.closeWindow()
	inflated, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(windowBytes), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return s.damaged(err)
	}
	defer inflated.Close()
	return v.decompressed(s, inflated)
}

func (v *visit) decompressed(s source, r io.Reader) error {
	s.whole = nil
	return v.content(s, v.meter(r, func(n int) error {
		return v.budget.spend(&v.budget.inflated, n, s.name)
	}, s.damaged))
}

// damaged words an error of this layer, and passes on those of the layers around it.
func (s source) damaged(err error) error {
	if _, explained := errors.AsType[*msg.Error](err); explained {
		return err
	}
	if errors.Is(err, xz.ErrMemlimit) || errors.Is(err, zstd.ErrWindowSizeExceeded) ||
		errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return s.needsMemory()
	}
	return &leftOut{undecodable, msg.Fail("input.damaged", "path", s.name).With(err.Error())}
}

func (s source) needsMemory() error {
	return &leftOut{
		undecodable, msg.Fail("input.needs-memory", "path", s.name, "most", strconv.Itoa(windowBytes/mebibyte)),
	}
}
