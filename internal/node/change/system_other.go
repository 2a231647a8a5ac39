//go:build !linux

package change

import (
	"errors"
	"syscall"
)

func exchange(string, string) error { return errors.ErrUnsupported }

func endingWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
