package facts

import (
	"errors"
	"io/fs"

	"k8s-wizard/internal/msg"
)

// CannotRead is the failure to read a file that the operator named or the wizard keeps.
func CannotRead(path string, err error) *msg.Error {
	return msg.Fail("error.unreadable", "path", path).With(withoutPath(path, err))
}

// CannotWrite is the failure to write one.
func CannotWrite(path string, err error) *msg.Error {
	return msg.Fail("error.cannot-write", "path", path).With(withoutPath(path, err))
}

// withoutPath leaves out a path that the message has just given.
func withoutPath(path string, err error) string {
	if onPath, hasPath := errors.AsType[*fs.PathError](err); hasPath && onPath.Path == path {
		return onPath.Err.Error()
	}
	return err.Error()
}
