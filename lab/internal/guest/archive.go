package guest

import (
	"archive/tar"
	"bytes"
	"context"
	"io/fs"
	"os"
	"path"
)

// Archive is a tar file of things to put in the guest. Equal contents give equal bytes.
type Archive struct {
	data bytes.Buffer
}

// Add stores one file under its absolute guest path. Scripts and programs are made executable.
func (a *Archive) Add(name string, content []byte) error {
	header := &tar.Header{Name: path.Join(".", name), Mode: 0o644, Size: int64(len(content))}
	if bytes.HasPrefix(content, []byte("#!")) || bytes.HasPrefix(content, []byte("\x7fELF")) {
		header.Mode = 0o755
	}
	w := tar.NewWriter(&a.data)
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	if _, err := w.Write(content); err != nil {
		return err
	}
	return w.Flush()
}

// AddFile stores a file of the host.
func (a *Archive) AddFile(name, source string) error {
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	return a.Add(name, content)
}

// AddTree stores the files below dir in the guest directory target.
func (a *Archive) AddTree(files fs.FS, dir, target string) error {
	tree, err := fs.Sub(files, dir)
	if err != nil {
		return err
	}
	return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		return a.Add(path.Join(target, name), content)
	})
}

// Bytes is the archive so far.
func (a *Archive) Bytes() []byte { return a.data.Bytes() }

// Unpack copies an archive's files into the guest.
func (l *Login) Unpack(ctx context.Context, a *Archive) error {
	_, err := l.feed(ctx, "tar --extract --touch --directory /", bytes.NewReader(a.Bytes()))
	return err
}
