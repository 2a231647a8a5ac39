package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"k8s-wizard/internal/cli"
	"k8s-wizard/internal/earlyterm"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/session"
)

// TestMain lets the test binary be the wizard, on a stand-in node.
func TestMain(m *testing.M) {
	earlyterm.Restore()
	if host, adopted := nodetest.Adopt(); adopted {
		boundMemory()
		os.Exit(run(cli.World{Host: host, Disk: nodetest.RoomyDisk, Timing: &session.Timing{Timeout: time.Minute, Poll: time.Millisecond}}))
	}
	os.Exit(m.Run())
}

// wizardOn is not given CI, which would make a terminal library skip its query.
func wizardOn(t testing.TB, n *nodetest.Node, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = []string{n.Variable(), "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color", "USER=ops"}
	return cmd
}

// wantRun runs it without a terminal.
func wantRun(t *testing.T, cmd *exec.Cmd, code int, texts ...string) {
	t.Helper()
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		t.Errorf("%v: %v, want exit code %d\n%s", cmd.Args[1:], cmd.ProcessState, code, output)
	}
	for _, text := range texts {
		if !strings.Contains(string(output), text) {
			t.Errorf("%v: %q is not in\n%s", cmd.Args[1:], text, output)
		}
	}
}

// terminal is the operator's end of a pseudo-terminal that answers no query.
type terminal struct {
	*os.File
	t     testing.TB
	cmd   *exec.Cmd
	shown string
	// seen is how much of that earlier waits have used up.
	seen int
}

func onTerminal(t testing.TB, cmd *exec.Cmd) *terminal {
	t.Helper()
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 80, Rows: 24})
	if err != nil {
		t.Skipf("no pseudo-terminal here: %v", err)
	}
	giveUp := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		giveUp.Stop()
		file.Close()
	})
	return &terminal{File: file, t: t, cmd: cmd}
}

// see reads on until text is drawn.
func (term *terminal) see(text string) {
	term.t.Helper()
	for buffer := make([]byte, 4096); !strings.Contains(term.shown[term.seen:], text); {
		n, err := term.Read(buffer)
		if term.shown += string(buffer[:n]); err != nil {
			term.t.Fatalf("%v before %q, after %q", err, text, term.shown)
		}
	}
	term.seen += strings.Index(term.shown[term.seen:], text) + len(text)
}

// press types slowly enough for a confirmation to take the keys.
func (term *terminal) press(keys string) {
	term.t.Helper()
	for _, key := range keys {
		time.Sleep(600 * time.Millisecond)
		if _, err := term.WriteString(string(key)); err != nil {
			term.t.Fatal(err)
		}
	}
}

// end reads the rest, and returns the exit code.
func (term *terminal) end() int {
	for buffer := make([]byte, 4096); ; {
		n, err := term.Read(buffer)
		if term.shown += string(buffer[:n]); err != nil {
			_ = term.cmd.Wait() // the exit code says it
			return term.cmd.ProcessState.ExitCode()
		}
	}
}
