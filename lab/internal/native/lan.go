// Package native runs nodes that are made of namespaces, at the host's own speed.
// They share its kernel; confine.go and guards.go keep them from changing it.
package native

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"k8s-wizard/lab/internal/host"
)

// gateway is the bridge's own address. It forwards nothing, as on a site with no way out.
const gateway = "10.0.2.2"

// Address is the one that the node with that last byte has on its LAN.
func Address(last byte) string { return fmt.Sprintf("10.0.2.%d", last) }

// LAN is a bridge with no link to the host, and the nodes on it.
// One thread holds its network and mount namespaces, so that however the lab ends,
// the kernel kills the nodes and drops their links and mounts.
type LAN struct {
	dir     string
	cgroups *cgroups
	thread  int
	work    chan func()
	nodes   []*Node
}

// NewLAN keeps its files in dir, and records the cgroups that it makes in ledger.
func NewLAN(ctx context.Context, dir string, ledger Ledger) (*LAN, error) {
	groups, err := newCgroups(ledger)
	if err != nil {
		return nil, err
	}
	l := &LAN{dir: dir, cgroups: groups, work: make(chan func())}
	entered := make(chan error)
	go l.serve(entered)
	if err = <-entered; err == nil {
		err = l.run(ctx, "link add lan type bridge\naddress add "+gateway+"/24 dev lan\nlink set lan up\nlink set lo up", "ip", "-batch", "-")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make the LAN: %w", err), l.Close())
	}
	return l, nil
}

func (l *LAN) serve(entered chan<- error) {
	runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
	l.thread = unix.Gettid()
	err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWNS)
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	}
	if err == nil {
		// A new namespace may inherit the host's setting.
		err = os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("0"), 0)
	}
	if entered <- err; err != nil {
		return
	}
	for do := range l.work {
		do()
	}
}

// inside calls do in the LAN's namespaces, which any program that it starts inherits.
func (l *LAN) inside(do func() error) error {
	done := make(chan error)
	l.work <- func() { done <- do() }
	return <-done
}

func (l *LAN) run(ctx context.Context, stdin string, argv ...string) error {
	cmd := host.Command(ctx, argv...)
	cmd.Stdin = strings.NewReader(stdin)
	return l.inside(func() error {
		_, err := host.Output(cmd)
		return err
	})
}

func (l *LAN) dial(network, address string) (conn net.Conn, err error) {
	err = l.inside(func() error {
		conn, err = net.DialTimeout(network, address, time.Second)
		return err
	})
	return conn, err
}

// via is the prefix that runs a program of the host on the LAN.
func (l *LAN) via() []string {
	return []string{"nsenter", fmt.Sprintf("--net=/proc/%d/task/%d/ns/net", os.Getpid(), l.thread)}
}

// Close ends every node and returns once nothing of them is left.
func (l *LAN) Close() error {
	for _, n := range l.nodes {
		n.kill()
	}
	close(l.work)
	return l.cgroups.ledger.Clean()
}
