package etcdfiles

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
)

// ErrUnsealed means that a snapshot has no checksum: it is cut short, or a database copied as it lay.
const ErrUnsealed = Damage("no checksum at its end")

// Snapshot is a saved database and its checksum, plain or in a zip.
type Snapshot struct {
	// Size is that of both, unzipped.
	Size int64
	// Archive is nil for a plain file, and Entry is the database's place in it.
	Archive *zip.Reader
	Entry   *zip.File

	file io.ReaderAt
}

// OpenSnapshot goes by the content, so that a zip which has lost its extension is still one.
func OpenSnapshot(file io.ReaderAt, size int64) (Snapshot, error) {
	var magic [2]byte
	if _, err := file.ReadAt(magic[:], 0); err != nil || string(magic[:]) != "PK" {
		return Snapshot{Size: size, file: file}, ofContent(err)
	}
	archive, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // RKE's entry names begin with a slash
		return Snapshot{}, ofContent(err)
	}
	i := slices.IndexFunc(archive.File, func(f *zip.File) bool {
		return !strings.HasSuffix(f.Name, ".rkestate") && !f.FileInfo().IsDir()
	})
	if i < 0 {
		return Snapshot{}, Damage("zip: no database inside")
	}
	return Snapshot{Size: int64(archive.File[i].UncompressedSize64), Archive: archive, Entry: archive.File[i]}, nil
}

// ofContent tells a bad archive from a bad disk.
func ofContent(err error) error {
	_, badStream := errors.AsType[flate.CorruptInputError](err)
	_, fromDisk := errors.AsType[*fs.PathError](err)
	for _, known := range []error{zip.ErrFormat, zip.ErrChecksum, zip.ErrAlgorithm, io.ErrUnexpectedEOF, io.EOF} {
		if badStream || errors.Is(err, known) && !fromDisk {
			return Damage(err.Error())
		}
	}
	return err
}

func (s Snapshot) open() (io.Reader, error) {
	if s.Entry == nil {
		return io.NewSectionReader(s.file, 0, s.Size), nil
	}
	return s.Entry.Open() // closing it would release nothing
}

// HoldsDatabase looks only at how it begins.
func (s Snapshot) HoldsDatabase() bool {
	head, err := s.head()
	return err == nil && isDatabase(head)
}

// beginsOtherwise is false for a file that cannot be read.
func (s Snapshot) beginsOtherwise() bool {
	head, err := s.head()
	return (err == nil || errors.Is(err, io.EOF)) && !isDatabase(head)
}

func (s Snapshot) head() ([]byte, error) {
	head := make([]byte, 2*headerSize)
	_, err := (&rewinder{open: s.open}).ReadAt(head, 0)
	return head, err
}

// Sealed reports whether its size leaves room for a checksum, which is how etcd tells.
func (s Snapshot) Sealed() bool { return s.Size%sector == sha256.Size }

// Verify applies etcd's rule: whole pages, then their SHA-256, which it returns. All that it reads goes to tee.
func (s Snapshot) Verify(ctx context.Context, tee io.Writer) (string, error) {
	// A file with just a snapshot's size may be one whose first page is damaged.
	const usualPage = 4096
	switch {
	case s.Size > 0 && s.Size%usualPage != sha256.Size && s.beginsOtherwise():
		return "", Damage(facts.NoDatabase)
	case s.Size <= sha256.Size:
		return "", ofContent(io.ErrUnexpectedEOF)
	case !s.Sealed():
		return "", ErrUnsealed
	}
	content, err := s.open()
	if err != nil {
		return "", ofContent(err)
	}
	content = io.TeeReader(cancellable{ctx, content}, tee)
	hash := sha256.New()
	if _, err := io.CopyBuffer(hash, io.LimitReader(content, s.Size-sha256.Size), make([]byte, 1<<18)); err != nil {
		return "", ofContent(err)
	}
	trailer, err := io.ReadAll(content) // reading to the end also checks a zip's CRC
	if err != nil {
		return "", ofContent(err)
	}
	if sum := hash.Sum(nil); !bytes.Equal(sum, trailer) {
		return "", Damage(fmt.Sprintf("sha256: expected %.6x, got %.6x", trailer, sum))
	}
	return hex.EncodeToString(trailer), nil
}

// Seal writes a bare database out as a snapshot.
func (s Snapshot) Seal(ctx context.Context, to io.Writer) error {
	content, err := s.open()
	hash := sha256.New()
	if err == nil {
		_, err = io.Copy(io.MultiWriter(to, hash), cancellable{ctx, content})
	}
	if err == nil {
		_, err = to.Write(hash.Sum(nil))
	}
	return ofContent(err)
}

// Contents reads the database inside.
func (s Snapshot) Contents(ctx context.Context) (Contents, error) {
	if s.Entry == nil {
		return ReadDatabase(ctx, s.file, s.Size)
	}
	return ReadDatabase(ctx, &rewinder{open: s.open}, s.Size)
}

type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}

// rewinder reads a stream at any offset, by starting over for one that it has passed.
type rewinder struct {
	open   func() (io.Reader, error)
	stream io.Reader
	offset int64
}

func (r *rewinder) ReadAt(p []byte, offset int64) (n int, err error) {
	if r.stream == nil || offset < r.offset {
		if r.stream, err = r.open(); err != nil {
			return 0, ofContent(err)
		}
		r.offset = 0
	}
	if _, err = io.CopyN(io.Discard, r.stream, offset-r.offset); err == nil {
		n, err = io.ReadFull(r.stream, p)
	}
	if r.offset = offset + int64(n); n > 0 && errors.Is(err, io.ErrUnexpectedEOF) {
		return n, io.EOF
	}
	return n, ofContent(err)
}
