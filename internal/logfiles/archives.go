package logfiles

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"math"
	"path"
	"time"

	"k8s-wizard/internal/msg"
)

func (s source) member(name string, modified time.Time) source {
	return source{
		name: s.name + ":" + displayName(path.Clean(name)), writer: writerOf(name), modified: modified, depth: s.depth,
	}
}

func (v *visit) tar(s source, r io.Reader) error {
	archive := tar.NewReader(r)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum of a .tar.gz comes after the last member.
			_, err = io.Copy(io.Discard, r)
			return err
		}
		// Nothing is written, so no path is insecure.
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return s.damaged(err)
		}
		if err := v.budget.enter(1, s.name); err != nil {
			return err
		}
		if !header.FileInfo().Mode().IsRegular() || header.Size == 0 {
			continue
		}
		// A sparse member grows as if it were compressed.
		content := v.meter(archive, func(n int) error {
			return v.budget.spend(&v.budget.untarred, n, s.name)
		}, s.damaged)
		if err := v.member(v.content(s.member(header.Name, header.ModTime), content)); err != nil {
			return err
		}
	}
}

func (v *visit) zip(s source, r io.Reader) error {
	whole := s.whole
	if whole != nil {
		_ = v.budget.earn(int(whole.Size())) // once, however often its members overlap
	} else {
		// A zip has its index at the end.
		held, err := v.budget.hold(r, s.name)
		if err != nil {
			return err
		}
		defer v.budget.release(held)
		whole = io.NewSectionReader(bytes.NewReader(held), 0, int64(len(held)))
	}
	index := &rationed{ReaderAt: whole, left: v.budget.zipIndex, exceeded: v.budget.tooMany(s.name)}
	archive, err := zip.NewReader(index, whole.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return s.damaged(err)
	}
	index.exceeded = nil
	if err := v.admit(s, archive.File); err != nil {
		return err
	}
	for _, file := range archive.File {
		if err := v.member(v.zipMember(s.member(file.Name, file.Modified), file)); err != nil {
			return err
		}
	}
	return nil
}

// admit refuses what a zip's index owns up to, before any of it is read.
func (v *visit) admit(s source, files []*zip.File) error {
	var declared uint64
	for _, file := range files {
		declared += min(file.UncompressedSize64, math.MaxInt64)
		if err := v.budget.afford(declared, s.name); err != nil {
			return err
		}
	}
	return v.budget.enter(len(files), s.name)
}

func (v *visit) zipMember(s source, file *zip.File) error {
	const encrypted = 1
	if !file.Mode().IsRegular() {
		return nil
	}
	content, err := file.Open()
	switch {
	case file.Flags&encrypted != 0, errors.Is(err, zip.ErrAlgorithm):
		return &leftOut{undecodable, msg.Fail("input.zip-locked", "path", s.name)}
	case err != nil:
		return s.damaged(err)
	}
	defer content.Close()
	return v.decompressed(s, content)
}
