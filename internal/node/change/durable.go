package change

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteAtomic leaves either the old file or the whole new one, even after a power cut.
func WriteAtomic(path string, content []byte, mode fs.FileMode) error {
	return replace(path, content, func(temp *os.File) error { return temp.Chmod(mode) })
}

func replace(path string, content []byte, prepare func(*os.File) error) error {
	// The leading dot and the suffix keep daemons that watch the directory from loading it.
	temp, err := os.CreateTemp(filepath.Dir(path), ".wizard-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name()) // already gone after the rename
	_, err = temp.Write(content)
	if err := errors.Join(err, prepare(temp), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// SyncDir makes a directory's entries durable.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// writeNew makes a private file, durably.
func writeNew(name string, write func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := write(file); err != nil {
		file.Close()
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// syncAll makes every file and directory under root durable, whoever wrote it.
func syncAll(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() && !entry.Type().IsRegular() {
			return err
		}
		return SyncDir(path)
	})
}

func move(from, to string, parentMode fs.FileMode) error {
	if _, err := os.Lstat(to); err == nil {
		return &fs.PathError{Op: "move to", Path: to, Err: fs.ErrExist}
	}
	if err := makeDirs(filepath.Dir(to), parentMode); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(SyncDir(filepath.Dir(to)), SyncDir(filepath.Dir(from)))
}

// makeDirs makes a directory and its parents, durably and whatever the umask.
func makeDirs(dir string, mode fs.FileMode) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDirs(filepath.Dir(dir), mode); err != nil {
		return err
	}
	if err := os.Mkdir(dir, mode); err != nil {
		return err
	}
	return errors.Join(os.Chmod(dir, mode), SyncDir(filepath.Dir(dir)))
}
