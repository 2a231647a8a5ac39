package cli

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/session"
	"k8s-wizard/locales"
)

// result is one run of the wizard.
type result struct {
	t              *testing.T
	args           []string
	exit           int
	stdout, stderr string
}

func runWith(t *testing.T, n *nodetest.Node, stdin io.Reader, patience time.Duration, args ...string) result {
	t.Helper()
	var stdout, stderr strings.Builder
	exit := Run(t.Context(), World{
		Args: args, Host: n.Host, Disk: nodetest.RoomyDisk, Stdin: stdin, Stdout: &stdout, Stderr: &stderr,
		Getenv: func(name string) string { return map[string]string{"HOME": n.Host.Path("/home/user")}[name] },
		Timing: &session.Timing{Timeout: patience, Poll: time.Millisecond},
	})
	r := result{t, args, exit, stdout.String(), stderr.String()}
	if all := r.stdout + r.stderr; strings.Contains(all, locales.Untranslated) || strings.Contains(all, "\x1b") {
		t.Errorf("a message that does not render, or an escape code, from %s", r)
	}
	return r
}

func run(t *testing.T, n *nodetest.Node, args ...string) result {
	t.Helper()
	return runWith(t, n, strings.NewReader(""), time.Minute, args...)
}

func (r result) String() string {
	return "wizard " + strings.Join(r.args, " ") + "\n--- stdout\n" + r.stdout + "--- stderr\n" + r.stderr
}

// exits requires the exit code, and each text on either stream.
func (r result) exits(code int, texts ...string) result {
	r.t.Helper()
	if r.exit != code {
		r.t.Fatalf("exit code %d, want %d, from %s", r.exit, code, r)
	}
	for _, text := range texts {
		if !strings.Contains(r.stdout+r.stderr, text) {
			r.t.Errorf("%q is not in the output of %s", text, r)
		}
	}
	return r
}

// printed is the public JSON, declared apart from the product's types so that renaming a field fails here.
type printed struct {
	Schema   int       `json:"schema"`
	Verdict  string    `json:"verdict"`
	Findings []finding `json:"findings"`
	Resolved []finding `json:"resolved"`
	Warnings []finding `json:"warnings"`
	Checks   []struct {
		ID     string `json:"id"`
		Status string `json:"status"`
	} `json:"checks"`
	Causes []struct {
		ID          string `json:"id"`
		Title       string `json:"title"`
		Explanation string `json:"explanation"`
	} `json:"causes"`
	State string `json:"state"`
	Fixes []struct {
		ID    string `json:"id"`
		State string `json:"state"`
	} `json:"fixes"`
}

type finding struct {
	Cause      string `json:"cause"`
	Confidence string `json:"confidence"`
	Title      string `json:"title"`
	Evidence   []struct {
		Text   string `json:"text"`
		Source string `json:"source"`
	} `json:"evidence"`
}

func (r result) json() printed {
	r.t.Helper()
	var p printed
	if err := json.Unmarshal([]byte(r.stdout), &p); err != nil || p.Schema != 1 {
		r.t.Fatalf("no schema 1 document (%v) from %s", err, r)
	}
	return p
}
