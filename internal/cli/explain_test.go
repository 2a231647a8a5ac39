package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"k8s-wizard/internal/nodetest"
)

func explain(t *testing.T, stdin string, args ...string) result {
	t.Helper()
	return runWith(t, nodetest.New(t), strings.NewReader(stdin), time.Minute, append([]string{"explain"}, args...)...)
}

func TestExplainExitsByWhatItFinds(t *testing.T) {
	found := explain(t, nodetest.SandboxFailure, "--format", "json", "-").exits(exitFault).json()
	if len(found.Findings) == 0 || found.Findings[0].Cause != "cgroup-driver-mismatch" {
		t.Errorf("got %+v", found)
	}
	if quiet := explain(t, "all is well\n", "--format", "json", "-").exits(exitOK).json(); quiet.Findings == nil || len(quiet.Findings) > 0 {
		t.Errorf("got %+v", quiet)
	}
	explain(t, "", "-").exits(exitUsage, "stdin is empty")
	explain(t, "\x00\x01\x02\x03", "--lang", "zh-CN", "-").exits(exitUsage, "二进制")
	explain(t, "\x1f\x8b\x08", "-").exits(exitUsage, "damaged")
	explain(t, "", "no\x1b[2Jsuch").exits(exitUsage, "no?[2Jsuch cannot be read")
	explain(t, "").exits(exitUsage, "FILE...")
}

func TestExplainPrintsNoSecretOrControlCharacter(t *testing.T) {
	const secret = "abcdef.0123456789abcdef"
	folder := t.TempDir()
	for name, content := range map[string]string{"\x1b[31mlog": nodetest.SandboxFailure + " \x1b[2J\a--token " + secret, "tool": "\x7fELF\x01\x00"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, format := range []string{"text", "json"} {
		r := explain(t, "", "--format", format, folder).exits(exitFault, "?[31mlog", "[redacted]", "1 binary file was skipped")
		if strings.Contains(r.stdout, secret) || strings.Contains(r.stdout, "\a") {
			t.Errorf("unsafe output from %s", r)
		}
	}
}

func TestExplainShowsProgressAndStopsWhileAPipeIsSilent(t *testing.T) {
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Skipf("no pseudo-terminal here: %v", err)
	}
	defer screen.Close()
	defer terminal.Close()
	silent, writer := io.Pipe()
	defer writer.Close()
	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
	defer interrupt()
	shown := make(chan string, 1)
	go func() {
		defer interrupt()
		var text string
		for buffer := make([]byte, 256); !strings.Contains(text, "Ctrl-C"); {
			n, err := screen.Read(buffer)
			if text += string(buffer[:n]); err != nil {
				break
			}
		}
		shown <- text
	}()
	var stdout strings.Builder
	exit := Run(ctx, World{
		Args: []string{"explain", "-"}, Host: nodetest.New(t).Host, Getenv: func(string) string { return "" },
		Stdin: silent, Stdout: &stdout, Stderr: terminal,
	})
	terminal.Close()
	if text := <-shown; exit != exitNoVerdict || stdout.Len() > 0 || !strings.Contains(text, "0 MB") {
		t.Errorf("exit code %d, with %q on stdout and %q on the terminal", exit, &stdout, text)
	}
}
