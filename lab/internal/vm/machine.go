// Package vm runs emulated machines, cut off from every network but each other, and reaches them over ssh.
package vm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"k8s-wizard/lab/internal/guest"
	"k8s-wizard/lab/internal/host"
)

// Hardware is the emulated computer. A saved memory state loads only on the hardware it was saved on.
var Hardware = []string{
	"-nodefaults", "-display", "none", "-no-reboot",
	"-accel", "tcg,thread=multi,tb-size=1024",
	"-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+aes",
	"-smp", "2", "-m", "3072",
	"-device", "virtio-rng-pci",
	"-append", kernelArgs,
}

// Docker starts no container in this guest while AppArmor is on. The kernel's AES driver takes
// PCLMULQDQ for granted beside AES, and dies of an invalid opcode on this processor.
const kernelArgs = "root=/dev/vda rw console=ttyS0 quiet apparmor=0 mitigations=off module_blacklist=aesni_intel"

const (
	diskFile   = "disk.qcow2"
	memoryFile = "memory"

	bootTimeout = 5 * time.Minute
)

// Snapshot names the read-only files that a machine starts from.
type Snapshot struct {
	// System holds vmlinuz, initrd.img, disk.img and the ssh key pairs "client" and "server".
	System string
	// Saved is the directory of a machine that was saved. Empty boots System afresh.
	Saved string
	Options
}

// Options are what a machine may have beyond Hardware. A saved one can gain them, but not lose them.
type Options struct {
	// KernelArgs take effect at the next boot.
	KernelArgs string
	// LANHost, if not zero, is the last byte of the MAC address of a second card, whose cable can lead to another machine.
	LANHost byte
}

// Machine is a running guest. Everything it writes goes to its own directory.
type Machine struct {
	guest.Login
	from    Snapshot
	dir     string
	cable   cable
	qemu    *exec.Cmd
	stderr  bytes.Buffer
	monitor *monitor
}

// Start runs a machine in the new directory dir and returns once it answers over ssh.
func Start(ctx context.Context, from Snapshot, dir string) (*Machine, error) {
	return start(ctx, &Machine{from: from, dir: dir})
}

func start(ctx context.Context, m *Machine) (*Machine, error) {
	if err := m.createDisk(ctx); err != nil {
		return nil, err
	}
	if err := m.launch(ctx); err != nil {
		return nil, err
	}
	if err := m.wake(ctx); err != nil {
		m.Stop()
		return nil, fmt.Errorf("start the virtual machine: %w\n%s%s", err, &m.stderr, m.console())
	}
	return m, nil
}

func (m *Machine) console() []byte {
	printed, _ := os.ReadFile(filepath.Join(m.dir, "console.log")) // absent if QEMU never got that far
	return printed
}

func (m *Machine) createDisk(ctx context.Context) error {
	if err := os.Mkdir(m.dir, 0o700); err != nil {
		return err
	}
	backing, format := filepath.Join(m.from.System, "disk.img"), "raw"
	if m.from.Saved != "" {
		backing, format = filepath.Join(m.from.Saved, diskFile), "qcow2"
	}
	return host.Run(ctx, "qemu-img", "create", "-f", "qcow2", "-b", backing, "-F", format, filepath.Join(m.dir, diskFile))
}

func (m *Machine) launch(ctx context.Context) error {
	port, err := freePort()
	if err != nil {
		return err
	}
	m.Login = guest.Login{Keys: m.from.System, KnownHosts: filepath.Join(m.dir, "known_hosts"), Address: "127.0.0.1:" + strconv.Itoa(port), Dial: net.Dial}
	args := append([]string{
		"-S", "-qmp", "stdio", "-serial", "file:console.log",
		"-kernel", filepath.Join(m.from.System, "vmlinuz"),
		"-initrd", filepath.Join(m.from.System, "initrd.img"),
		"-drive", "file=" + diskFile + ",if=virtio,cache=unsafe",
		// restrict=on drops everything that the guest sends outwards.
		"-nic", fmt.Sprintf("user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:%d-:22", port),
	}, Hardware...)
	card, err := m.lanCard()
	if err != nil {
		return err
	}
	args = append(args, card...)
	if m.from.Saved != "" {
		args = append(args, "-append", kernelArgs+" "+rebootArgs+" "+m.from.KernelArgs) // the last one counts
		args = append(args, "-incoming", "exec:cat "+guest.Quote(filepath.Join(m.from.Saved, memoryFile)))
	}
	m.qemu = exec.CommandContext(ctx, "qemu-system-x86_64", args...)
	m.qemu.Dir = m.dir
	m.qemu.Stderr = &m.stderr
	// The kernel ends QEMU even if the lab is killed outright.
	m.qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	if m.monitor, err = attachMonitor(m.qemu); err != nil {
		return err
	}
	return m.qemu.Start()
}

func (m *Machine) wake(ctx context.Context) error {
	if _, err := m.monitor.execute("qmp_capabilities", arguments{}); err != nil {
		return err
	}
	if m.from.Saved != "" {
		if err := m.monitor.awaitMigration(); err != nil {
			return err
		}
	}
	if _, err := m.monitor.execute("cont", arguments{}); err != nil {
		return err
	}
	booting, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	if err := m.Connect(booting); err != nil {
		return err
	}
	// A restored guest believes it is still the moment it was saved.
	_, err := m.Output(ctx, "date --set @"+strconv.FormatInt(time.Now().Unix(), 10))
	return err
}

// Save ends the machine and leaves its directory usable as Snapshot.Saved.
func (m *Machine) Save() error {
	defer m.Stop()
	m.Disconnect() // the connection would not survive a restore anyway
	if _, err := m.monitor.execute("stop", arguments{}); err != nil {
		return err
	}
	if _, err := m.monitor.execute("migrate-set-parameters", arguments{MaxBandwidth: 1 << 40}); err != nil {
		return err
	}
	if _, err := m.monitor.execute("migrate", arguments{URI: "exec:cat >" + memoryFile}); err != nil {
		return err
	}
	if err := m.monitor.awaitMigration(); err != nil {
		return err
	}
	// Only an orderly exit flushes the disk. QEMU may be gone before it replies, so its exit status decides.
	_, _ = m.monitor.execute("quit", arguments{})
	return m.qemu.Wait()
}

// Stop pulls the plug. It is safe to call more than once.
func (m *Machine) Stop() {
	m.Disconnect()
	// Each of these fails only when there is nothing left to end.
	_ = m.qemu.Process.Kill()
	_ = m.qemu.Wait()
}

func freePort() (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	addr, ok := listener.Addr().(*net.TCPAddr)
	if !ok {
		return 0, errors.Join(errors.New("TCP listener has no TCP address"), listener.Close())
	}
	return addr.Port, listener.Close()
}
