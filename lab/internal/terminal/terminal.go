// Package terminal runs a program on an 80x24 terminal in a private tmux server and reads its screen.
package terminal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"k8s-wizard/lab/internal/host"
)

// keyInterval is a typist's pace. Keys that arrive together are a paste, which never confirms a fix.
const keyInterval = 300 * time.Millisecond

// Terminal is a running program and the screens that have been read from it.
type Terminal struct {
	socket string
	// exitFile receives the exit code. tmux's own record of it is often empty:
	// built with libutempter, it can miss the SIGCHLD.
	exitFile string
	screens  []string
}

// Open starts argv in a new tmux server that listens on socket.
func Open(ctx context.Context, socket string, argv []string) (*Terminal, error) {
	t := &Terminal{socket: socket, exitFile: socket + ".exit"}
	_, err := t.tmux(ctx, append([]string{
		"start-server", ";",
		"set-option", "-g", "remain-on-exit", "on", ";",
		// The "Pane is dead" line would scroll the top of the last screen away.
		"set-option", "-g", "remain-on-exit-format", "", ";",
		"set-option", "-g", "status", "off", ";",
		// A minimal guest has a terminfo entry for this name.
		"set-option", "-g", "default-terminal", "screen-256color", ";",
		"new-session", "-d", "-x", "80", "-y", "24", "--",
		"sh", "-c", `"$@"; echo $? >"$0"`, t.exitFile,
	}, argv...)...)
	return t, err
}

// Close ends the server and the program.
func (t *Terminal) Close() {
	_, _ = t.tmux(context.Background(), "kill-server") // fails only if it is already gone
	_ = os.Remove(t.exitFile)                          // absent if the program was still running
}

// Press sends keys one at a time.
func (t *Terminal) Press(ctx context.Context, keys ...string) error {
	for _, key := range keys {
		time.Sleep(keyInterval)
		if _, err := t.tmux(ctx, "send-keys", key); err != nil {
			return err
		}
	}
	return nil
}

// Await waits until text is on the screen.
func (t *Terminal) Await(ctx context.Context, text string, limit time.Duration) error {
	return t.watch(ctx, limit, func(screen, exit string) (bool, error) {
		if strings.Contains(screen, text) {
			return true, nil
		}
		if exit != "" {
			return false, fmt.Errorf("the program ended first, with exit code %s", exit)
		}
		return false, nil
	})
}

// Wait waits for the program to end and returns its exit code.
func (t *Terminal) Wait(ctx context.Context, limit time.Duration) (code int, err error) {
	err = t.watch(ctx, limit, func(_, exit string) (done bool, err error) {
		if exit == "" {
			return false, nil
		}
		code, err = strconv.Atoi(exit)
		return true, err
	})
	return code, err
}

// Screens returns the screen at the end of each wait.
func (t *Terminal) Screens() string {
	rule := strings.Repeat("-", 80) + "\n"
	return rule + strings.Join(t.screens, rule) + rule
}

// watch shows done the screen and the exit code, which is empty while the program runs.
func (t *Terminal) watch(ctx context.Context, limit time.Duration, done func(screen, exit string) (bool, error)) error {
	var screen string
	defer func() { t.screens = append(t.screens, screen) }()
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		exit, err := os.ReadFile(t.exitFile)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if screen, err = t.tmux(ctx, "capture-pane", "-p"); err != nil {
			return err
		}
		if finished, err := done(screen, strings.TrimSpace(string(exit))); finished || err != nil {
			return err
		}
	}
	return errors.New("timed out after " + limit.String())
}

func (t *Terminal) tmux(ctx context.Context, args ...string) (string, error) {
	argv := []string{"env", "LC_ALL=C.UTF-8", "tmux", "-u", "-f", "/dev/null", "-S", t.socket}
	return host.Output(host.Command(ctx, append(argv, args...)...))
}
