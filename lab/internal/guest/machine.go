// Package guest is what the lab's two back ends share: a running node, reached over ssh.
package guest

import (
	"context"
	"io"
)

// Machine is a running node. A Login gives it all but RebootBy.
type Machine interface {
	Connect(ctx context.Context) error
	Run(ctx context.Context, command string, stdin io.Reader) (Result, error)
	Output(ctx context.Context, command string) (string, error)
	Unpack(ctx context.Context, files *Archive) error
	SSH(options ...string) []string
	// RebootBy runs a command that ends in a reset, and returns once the next boot answers over ssh.
	RebootBy(ctx context.Context, command string) error
}

// Delayed is a command line that runs command a second later, so that it can report back before sshd stops.
func Delayed(command string) string {
	return "systemd-run --quiet --on-active=1 --timer-property=AccuracySec=100ms " + command
}
