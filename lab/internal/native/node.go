package native

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"k8s-wizard/lab/internal/guest"
)

const (
	bootTimeout = time.Minute
	// A node starts as one that has long been up, or the wizard would excuse its faults as those of a boot.
	firstUptime = 24 * time.Hour
)

// Node is a running systemd with a root file system, a network card and cgroups of its own.
type Node struct {
	guest.Login
	lan  *LAN
	from Snapshot
	dir  string
	// boots counts its starts. Each gets a new link, since the kernel removes the last one in its own time.
	boots int
	// unshare is the parent of its systemd, and ended is closed when that has gone.
	unshare *exec.Cmd
	ended   chan struct{}
}

// Start boots the nodes together and returns once all answer over ssh.
func (l *LAN) Start(ctx context.Context, from ...Snapshot) ([]*Node, error) {
	var started []*Node
	for _, snapshot := range from {
		n := &Node{lan: l, from: snapshot, dir: filepath.Join(l.dir, snapshot.Name)}
		n.Login = guest.Login{Keys: snapshot.Keys, KnownHosts: n.dir + ".known_hosts", Address: Address(snapshot.Host) + ":22", Dial: l.dial, Via: l.via()}
		l.nodes = append(l.nodes, n)
		if err := n.mountDisks(ctx); err != nil {
			return nil, fmt.Errorf("mount the disks of %s: %w", snapshot.Name, err)
		}
		if err := n.boot(ctx, firstUptime); err != nil {
			return nil, fmt.Errorf("boot %s: %w", snapshot.Name, err)
		}
		started = append(started, n)
	}
	for _, n := range started {
		if err := n.awaitLogin(ctx); err != nil {
			return nil, err
		}
	}
	return started, nil
}

func (n *Node) boot(ctx context.Context, uptime time.Duration) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	mounts, err := n.lan.cgroups.create(n.from.Name)
	if err != nil {
		return err
	}
	console, err := os.Create(n.dir + ".console")
	if err != nil {
		return err
	}
	defer console.Close()
	cmd := exec.Command("unshare", "--pid", "--fork", "--kill-child", "--time",
		"--monotonic="+clockOffset(unix.CLOCK_MONOTONIC, uptime), "--boottime="+clockOffset(unix.CLOCK_BOOTTIME, uptime), self, initCommand)
	cmd.Stdout, cmd.Stderr = console, console
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		Pdeathsig:  syscall.SIGKILL, Setsid: true,
	}
	settings, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	defer settings.Close()
	if err := n.lan.inside(cmd.Start); err != nil {
		return err
	}
	ended := make(chan struct{})
	n.unshare, n.ended = cmd, ended
	go func() {
		_ = cmd.Wait() // a node that ends unasked shows as a lost connection
		close(ended)
	}()
	if err := n.plugIn(ctx); err != nil {
		return err
	}
	// Process 1 waits for these, so it starts with its card in place.
	return json.NewEncoder(settings).Encode(initSettings{Dir: n.dir, Cgroups: mounts})
}

// clockOffset is what makes a clock of the host read uptime in a time namespace.
func clockOffset(clock int32, uptime time.Duration) string {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // fails only for a clock that does not exist
	return strconv.FormatInt(int64(uptime.Seconds())-now.Sec, 10)
}

func (n *Node) plugIn(ctx context.Context) error {
	n.boots++
	pid := strconv.Itoa(n.unshare.Process.Pid)
	link := fmt.Sprintf("link add node%d.%d master lan up type veth peer name eth0 address 52:54:00:00:02:%02x netns %s", n.from.Host, n.boots, n.from.Host, pid)
	if err := n.lan.run(ctx, link, "ip", "-batch", "-"); err != nil {
		return err
	}
	card := "link set lo up\naddress add " + Address(n.from.Host) + "/24 dev eth0\nlink set eth0 up\nroute add default via " + gateway
	return n.lan.run(ctx, card, "nsenter", "--target", pid, "--net", "ip", "-batch", "-")
}

func (n *Node) awaitLogin(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	go func(ended <-chan struct{}) {
		select {
		case <-ended:
			cancel()
		case <-ctx.Done():
		}
	}(n.ended)
	if err := n.Connect(ctx); err != nil {
		printed, _ := os.ReadFile(n.dir + ".console") // boot has created it
		return fmt.Errorf("boot %s: %w\n%s", n.from.Name, err, printed)
	}
	return nil
}

// RebootBy runs a command that ends systemd, and boots the node again from the same disks.
func (n *Node) RebootBy(ctx context.Context, command string) error {
	if _, err := n.Output(ctx, guest.Delayed(command)); err != nil {
		return err
	}
	select {
	case <-n.ended:
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(2 * bootTimeout):
		return errors.New("the node did not shut down")
	}
	if err := errors.Join(n.powerOff(), n.boot(ctx, time.Second)); err != nil {
		return err
	}
	return n.awaitLogin(ctx)
}

// kill takes systemd with it, and the kernel then ends the rest of its namespace.
func (n *Node) kill() {
	n.Disconnect()
	if n.unshare != nil {
		_ = n.unshare.Process.Kill() // fails only if it has ended
		<-n.ended
	}
}

// powerOff returns once no process of the node is left.
func (n *Node) powerOff() error {
	n.kill()
	return removeCgroups(n.lan.cgroups.dirs(n.from.Name))
}
