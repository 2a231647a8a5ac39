package vm

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// rebootArgs are for every boot but the first.
// aesni_intel needs an instruction that this processor lacks, and once a kubelet runs, its oops is a panic.
const rebootArgs = "modprobe.blacklist=aesni_intel"

const bootID = "cat /proc/sys/kernel/random/boot_id"

// Reboot restarts the guest in good order and returns once its next boot answers over ssh.
func (m *Machine) Reboot(ctx context.Context) error { return m.RebootBy(ctx, "systemctl reboot") }

// RebootBy does the same for any command that ends in a reset.
func (m *Machine) RebootBy(ctx context.Context, command string) error {
	before, err := m.Output(ctx, bootID)
	if err != nil {
		return err
	}
	// Until now a reset would have ended QEMU.
	if _, err := m.monitor.execute("set-action", arguments{Reboot: "reset"}); err != nil {
		return err
	}
	// The delay lets this command report back before sshd stops.
	if _, err := m.Output(ctx, "systemd-run --quiet --on-active=1 --timer-property=AccuracySec=100ms "+command); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*bootTimeout)
	defer cancel()
	for {
		_ = m.client.Close() // the guest may have closed it first
		if err := m.connect(ctx); err != nil {
			return fmt.Errorf("reboot: %w\n%s", err, m.console())
		}
		// The boot that is ending may still answer, or fall silent halfway.
		attempt, stop := context.WithTimeout(ctx, handshakeTimeout)
		now, err := m.Output(attempt, bootID)
		stop()
		if err == nil && now != before {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("reboot: %w\n%s", errors.Join(ctx.Err(), err), m.console())
		case <-time.After(2 * time.Second):
		}
	}
}
