package terminal

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// The program closes its terminal just before it ends, as ssh does, which is when tmux misses the exit.
func TestWaitReturnsTheExitCodeAndTheLastScreen(t *testing.T) {
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is not installed")
	}
	for want := range 5 {
		script := `echo "$1"; sleep 0.1; exec <&- >&- 2>&-; exit "$2"`
		argv := []string{"sh", "-c", script, "sh", "it's $last", strconv.Itoa(want)}
		term, err := Open(t.Context(), filepath.Join(t.TempDir(), "tmux"), argv)
		if err != nil {
			t.Fatal(err)
		}
		got, err := term.Wait(t.Context(), 10*time.Second)
		term.Close()
		if err != nil || got != want {
			t.Errorf("Wait = %d, %v; want %d", got, err, want)
		}
		if screens := term.Screens(); !strings.Contains(screens, "it's $last") {
			t.Errorf("the last screen is missing:\n%s", screens)
		}
	}
}
