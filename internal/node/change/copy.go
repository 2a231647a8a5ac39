package change

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// entry is one file, directory or symlink to copy.
type entry struct {
	source, copy string
	info         fs.FileInfo
}

func (e entry) duplicate(ctx context.Context, copied func(int)) error {
	err := os.MkdirAll(filepath.Dir(e.copy), 0o700)
	switch mode := e.info.Mode(); {
	case err != nil:
	case mode.IsDir():
		err = errors.Join(os.MkdirAll(e.copy, 0o700), os.Chmod(e.copy, mode.Perm()|0o700))
	case mode.IsRegular():
		err = e.copyFile(ctx, copied)
	case mode&fs.ModeSymlink != 0:
		var target string
		if target, err = os.Readlink(e.source); err == nil {
			err = os.Symlink(target, e.copy)
		}
	default:
		return nil // sockets and devices hold no data
	}
	if err != nil {
		return err
	}
	stat, _ := e.info.Sys().(*syscall.Stat_t)
	return os.Lchown(e.copy, int(stat.Uid), int(stat.Gid))
}

func (e entry) copyFile(ctx context.Context, copied func(int)) error {
	source, err := os.Open(e.source)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(e.copy, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer target.Close()
	original, onDisk := sha256.New(), sha256.New()
	// The limit keeps a growing file from taking more room than was found for it.
	size, err := io.Copy(io.MultiWriter(target, original, meter{ctx, copied}), io.LimitReader(source, e.info.Size()+1))
	if err != nil {
		return err
	}
	if size != e.info.Size() {
		return changedWhileCopying(e.source)
	}
	if err := errors.Join(target.Chmod(e.info.Mode().Perm()), target.Sync()); err != nil {
		return err
	}
	// Otherwise the read would come from memory, and prove nothing about the disk.
	dropFromCache(target)
	if _, err := io.Copy(io.MultiWriter(onDisk, meter{ctx, func(int) {}}),
		io.NewSectionReader(target, 0, size)); err != nil {
		return err
	}
	if !bytes.Equal(original.Sum(nil), onDisk.Sum(nil)) {
		return fmt.Errorf("the copy of %s does not match it", e.source)
	}
	return os.Chtimes(e.copy, e.info.ModTime(), e.info.ModTime())
}

// meter counts the bytes written, and stops the copy when it is cancelled.
type meter struct {
	ctx    context.Context
	copied func(int)
}

func (m meter) Write(p []byte) (int, error) {
	m.copied(len(p))
	return len(p), m.ctx.Err()
}

// readBack reads a file that was just written from the disk, and not from memory.
func readBack(name string, read func(file io.ReaderAt, size int64) error) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	dropFromCache(file)
	return read(file, info.Size())
}

func duplicateAll(ctx context.Context, entries []entry, total int64, progress func(done, total int64)) error {
	var done int64
	for _, e := range entries {
		if err := e.duplicate(ctx, func(n int) { done += int64(n); progress(done, total) }); err != nil {
			return err
		}
	}
	return nil
}
