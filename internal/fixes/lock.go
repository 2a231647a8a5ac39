package fixes

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"k8s-wizard/internal/msg"
)

// lockFile is outside the state directory, so that --state-dir cannot make two locks.
const lockFile = "/run/node-wizard.lock"

// lock admits one fix at a time. The kernel releases it if the wizard dies.
func (e *Engine) lock() (unlock func(), err error) {
	path := e.Machine.Path(lockFile)
	lock := flock.New(path)
	locked, err := lock.TryLock()
	if err != nil {
		return nil, msg.Fail("refuse.cannot-journal", "path", lockFile).With(err.Error())
	}
	if !locked {
		holder, _ := os.ReadFile(path)
		pid, operator, _ := strings.Cut(strings.TrimSpace(string(holder)), " ")
		return nil, msg.Fail("refuse.locked", "pid", cmp.Or(pid, "?")).With(operator)
	}
	_ = os.WriteFile(path, []byte(strconv.Itoa(os.Getpid())+" "+e.Operator), 0o600) // only names the holder to others
	return func() { _ = lock.Unlock() }, nil
}
