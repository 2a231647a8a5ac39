package vm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s-wizard/lab/internal/guest"
)

// rebootArgs are for every boot but the first.
// aesni_intel needs an instruction that this processor lacks, and once a kubelet runs, its oops is a panic.
const rebootArgs = "modprobe.blacklist=aesni_intel"

const bootID = "cat /proc/sys/kernel/random/boot_id"

// RebootBy runs a command that ends in a reset, and returns once the next boot answers over ssh.
func (m *Machine) RebootBy(ctx context.Context, command string) error {
	before, err := m.Output(ctx, bootID)
	if err != nil {
		return err
	}
	// Until now a reset would have ended QEMU.
	if _, err := m.monitor.execute("set-action", arguments{Reboot: "reset"}); err != nil {
		return err
	}
	if _, err := m.Output(ctx, guest.Delayed(command)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*bootTimeout)
	defer cancel()
	for {
		if err := m.Connect(ctx); err != nil {
			return fmt.Errorf("reboot: %w\n%s", err, m.console())
		}
		// The boot that is ending may still answer, or fall silent halfway.
		attempt, stop := context.WithTimeout(ctx, guest.HandshakeTimeout)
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
