package transcript

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// Save is Create for content that is at hand.
func Save(path string, content []byte) error {
	return Create(path, func(file io.Writer) error {
		_, err := file.Write(content)
		return err
	})
}

// Create writes a new private file, and never over one that exists. Under sudo it
// belongs to the user who logged in, who will be the one to fetch it.
func Create(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return errors.Join(msg.Fail("error.exists", "path", path), err)
	} else if err != nil {
		return facts.CannotWrite(path, err)
	}
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	if uidErr == nil && gidErr == nil {
		_ = file.Chown(uid, gid) // root can still read it
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		_ = os.Remove(path) // half a post would pass for a whole one
		if explained, is := errors.AsType[*msg.Error](err); is {
			return explained
		}
		return facts.CannotWrite(path, err)
	}
	return nil
}

// SaveBeside saves under path or, if that is taken, the next free numbered name, which it returns.
func SaveBeside(path string, content []byte) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	extension := filepath.Ext(path)
	stem := strings.TrimSuffix(path, extension)
	for n := 2; ; n++ {
		if err := Save(path, content); !errors.Is(err, fs.ErrExist) {
			return path, err
		}
		path = stem + "-" + strconv.Itoa(n) + extension
	}
}

// SaveFull saves the uncut post beside path, where the post is or would be.
func (p Post) SaveFull(path string) (string, error) {
	return SaveBeside(strings.TrimSuffix(path, filepath.Ext(path))+".full.md", []byte(p.Full))
}

// SaveAll saves the post under path or beside it, and then the uncut one if there is one. It lists what it saved.
func (p Post) SaveAll(path string) ([]string, error) {
	path, err := SaveBeside(path, []byte(p.Text))
	if err != nil {
		return nil, err
	} else if p.Full == "" {
		return []string{path}, nil
	}
	full, err := p.SaveFull(path)
	if err != nil {
		return []string{path}, err
	}
	return []string{path, full}, nil
}
