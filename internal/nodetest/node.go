// Package nodetest builds a stand-in node under a temporary root, for tests that
// run the real probes, checks and fixes. Its daemons are loopback servers and
// unix sockets that the test owns; nothing reaches the machine it runs on.
//
// Start from a healthy layout such as KubeadmWorker, then break it.
package nodetest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

// The stand-in's identity. Address is reserved for documentation and never dialled.
const (
	Hostname = "ash"
	Address  = "192.0.2.10"
)

// Node is a stand-in machine. A daemon's field is nil where the layout has none.
type Node struct {
	Host *node.Host
	// Loopback is the address on which this node's own servers listen.
	Loopback string
	// Timeout is each probe's deadline. Lower it only to wait on something hung.
	Timeout time.Duration
	// VerifyTimeout is how long a fix may take to verify.
	VerifyTimeout time.Duration

	API    *API
	CRI    *CRI
	DNS    *DNS
	Docker *Docker
	Etcd   *Etcd

	t    testing.TB
	pull func() []string

	mu      sync.Mutex
	uptime  time.Duration
	lastPID int
	units   map[string]Unit
	onStart map[string][]func()
	// held lists the fixed ports of 127.0.0.1 that this node has taken.
	held []string
}

// StateDir is the wizard's own directory.
const StateDir = "/var/lib/wizard"

// HostAt is a stand-in's host, for a process that has only its root.
func HostAt(root string) *node.Host {
	return &node.Host{
		Root: root, Hostname: Hostname, Kernel: "6.1.0-test",
		Machine: "x86_64", Privileged: true, Interfaces: interfacesWith(Address),
		Statfs: func(string) (facts.Usage, error) {
			return facts.Usage{Size: 100 << 30, Free: 60 << 30, Inodes: 1 << 20, FreeInodes: 1 << 19}, nil
		},
	}
}

func interfacesWith(address string) func() (map[string][]net.IP, error) {
	return func() (map[string][]net.IP, error) {
		return map[string][]net.IP{"eth0": {net.ParseIP(address)}, "docker0": {net.ParseIP("198.51.100.1")}}, nil
	}
}

// MoveTo gives the node another address.
func (n *Node) MoveTo(address string) { n.Host.Interfaces = interfacesWith(address) }

// New is a Linux machine with systemd and no Kubernetes, seen by root.
func New(t testing.TB) *Node {
	t.Helper()
	// t.TempDir holds the test's name, which can outgrow a unix socket's path.
	root, err := os.MkdirTemp("", "node")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(root) })
	n := &Node{
		Host:     HostAt(root),
		Loopback: fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(256), 1+rand.IntN(250)),
		Timeout:  20 * time.Second, VerifyTimeout: 2 * time.Second,
		t: t, lastPID: 100, units: make(map[string]Unit), onStart: make(map[string][]func()),
	}
	n.SetUptime(30 * time.Hour)
	n.Write("/etc/os-release", "PRETTY_NAME=\"Stand-in Linux 1\"\n")
	n.Write("/etc/hosts", "127.0.0.1 localhost\n")
	n.Write("/etc/fstab", "/dev/vda1 / ext4 defaults 0 1\n")
	n.Write("/proc/self/mounts", "/dev/vda1 / ext4 rw 0 0\n")
	n.startNetwork()
	n.Write("/sys/fs/cgroup/cgroup.controllers", "cpuset cpu io memory pids\n")
	n.healthyKernel()
	n.startSystemd()
	n.startDNS()
	confineDialling(n.Host, n.Loopback)
	n.Write("/proc/modules", "")
	n.Write("/proc/vmstat", "nr_free_pages 1\noom_kill 0\n")
	return n
}

// check does not stop the test, because daemons call it from their own goroutines.
func (n *Node) check(err error) {
	if err != nil {
		n.t.Helper()
		n.t.Errorf("stand-in node: %v", err)
	}
}

// Write makes a file that was there before any service started.
func (n *Node) Write(path, content string) {
	n.Edit(path, content)
	n.Age(path, 20*time.Hour)
}

// Edit writes a file just now, so running services have not read it.
func (n *Node) Edit(path, content string) {
	// The rename keeps a probe from reading half a file.
	temp := filepath.Join(n.Mkdir(filepath.Dir(path)), ".standin-new")
	n.check(os.WriteFile(temp, []byte(content), 0o644))
	n.check(os.Rename(temp, n.Host.Path(path)))
}

// Age sets how long ago a file was last written.
func (n *Node) Age(path string, age time.Duration) {
	then := time.Now().Add(-age)
	n.check(os.Chtimes(n.Host.Path(path), then, then))
}

// Replace rewrites part of a file as Write would.
func (n *Node) Replace(path, old, replacement string) {
	n.t.Helper()
	content := n.Read(path)
	if !strings.Contains(content, old) {
		n.t.Errorf("%s does not hold %q", path, old)
	}
	n.Write(path, strings.ReplaceAll(content, old, replacement))
}

// Append adds a line to a file as Write would.
func (n *Node) Append(path, line string) { n.Write(path, n.Read(path)+line+"\n") }

// Read returns a file's content, empty if there is none.
func (n *Node) Read(path string) string {
	content, _ := os.ReadFile(n.Host.Path(path))
	return string(content)
}

// Remove deletes a file or a whole directory.
func (n *Node) Remove(path string) { n.check(os.RemoveAll(n.Host.Path(path))) }

// Mkdir makes a directory and returns where it really lies.
func (n *Node) Mkdir(path string) string {
	n.check(os.MkdirAll(n.Host.Path(path), 0o755))
	return n.Host.Path(path)
}

// Link makes a symlink. Its target must be relative, to stay under the root.
func (n *Node) Link(path, target string) { n.check(os.Symlink(target, n.Host.Path(path))) }

// Spoil makes a file unreadable even to root, by putting a FIFO in its place.
func (n *Node) Spoil(path string) {
	n.Remove(path)
	n.check(syscall.Mkfifo(n.Host.Path(path), 0o600))
}

// OnceWritten runs react when a file appears, as the kubelet does for a manifest.
func (n *Node) OnceWritten(path string, react func()) {
	var watching sync.WaitGroup
	watching.Go(func() {
		for ; n.t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			if n.Host.Exists(path) {
				react()
				return
			}
		}
	})
	n.t.Cleanup(watching.Wait)
}
