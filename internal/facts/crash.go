package facts

import (
	"fmt"

	"github.com/sourcegraph/conc/panics"
)

// CrashError is a bug in the wizard, caught before it could end the process.
type CrashError struct {
	Reason string
	Stack  string
}

func (c *CrashError) Error() string { return "panic: " + c.Reason }

// Contain returns work's error, or a CrashError if it panics.
func Contain(work func() error) (err error) {
	crash := panics.Try(func() { err = work() })
	if crash == nil {
		return err
	}
	// A group of goroutines passes its member's panic on, wrapped.
	for inner, wraps := crash, true; wraps; inner, wraps = crash.Value.(*panics.Recovered) {
		crash = inner
	}
	return &CrashError{Reason: fmt.Sprint(crash.Value), Stack: string(crash.Stack)}
}
