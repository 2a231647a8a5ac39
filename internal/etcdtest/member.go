package etcdtest

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/nodetest"
)

// Member is one etcd process, which can be started again.
type Member struct {
	Name, DataDir string
	Client        facts.EtcdEndpoint
	PeerURL       string

	c        *Cluster
	settings string

	mu      sync.Mutex
	process *os.Process
	ended   chan struct{}
}

// notable are the lines that reach the stand-in's journal, which is slow to add to.
var notable = regexp.MustCompile(`(?i)panic|"fatal"|ready to serve|mismatch|permanently removed|bootstrapped`)

// launch runs it with the variables that its settings now hold, and their paths under the node's root.
func (m *Member) launch() {
	n, own := m.c.Node, m == m.c.Own
	cmd := exec.Command(m.c.self)
	cmd.Env = append(strings.Fields(strings.ReplaceAll(n.Read(m.settings), "=/", "="+n.Host.Root+"/")),
		programVariable+"=etcd")
	output, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		m.c.t.Error(err)
		return
	}
	ended := make(chan struct{})
	m.mu.Lock()
	m.process, m.ended = cmd.Process, ended
	m.mu.Unlock()
	pid := n.Unit(Unit).PID
	if own { // so that the wizard sees which files it holds
		n.Link(fmt.Sprintf("/proc/%d/fd", pid), fmt.Sprintf("/proc/%d/fd", cmd.Process.Pid))
	}
	go func() {
		defer close(ended)
		lines := bufio.NewScanner(output)
		for lines.Buffer(nil, 1<<20); lines.Scan(); {
			if own && notable.Match(lines.Bytes()) {
				n.Journal(Unit, 0, lines.Text())
			}
		}
		if _ = cmd.Wait(); own { // however it ended
			n.Kill(pid)
			n.SetUnit(Unit, func(u *nodetest.Unit) { u.Active, u.Sub, u.PID = "failed", "failed", 0 })
		}
	}()
}

// end returns once the signal has ended its process.
func (m *Member) end(signal syscall.Signal) {
	m.mu.Lock()
	process, ended := m.process, m.ended
	m.mu.Unlock()
	if process != nil {
		_ = process.Signal(signal) // it may have ended
		<-ended
	}
}

// Start starts it: the node's own through its unit.
func (m *Member) Start() {
	if m == m.c.Own {
		m.c.Node.Start(Unit, 0)
	} else {
		m.launch()
	}
}

// Stop ends it in good order, so that its database has all that its log has.
func (m *Member) Stop() {
	if m == m.c.Own {
		m.c.Node.Stop(Unit)
	} else {
		m.end(syscall.SIGTERM)
	}
}

// Kill ends it as a power cut would.
func (m *Member) Kill() { m.end(syscall.SIGKILL) }

// Set changes one of its settings, for its next start.
func (m *Member) Set(variable, value string) { m.c.Node.Append(m.settings, variable+"="+value) }

// Refound wipes it and starts it as a cluster of its own, as happens to kubeadm's first node.
func (m *Member) Refound() {
	m.Stop()
	m.c.Node.Remove(m.DataDir + "/member")
	m.Set("ETCD_INITIAL_CLUSTER", m.Name+"="+m.PeerURL)
	m.Start()
	m.Members()
}
