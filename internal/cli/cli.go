// Package cli is the command line: flags, wiring and exit codes. Results go to
// stdout; progress and errors go to stderr.
package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"k8s-wizard/internal/compare"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/redact"
	"k8s-wizard/internal/session"
	"k8s-wizard/internal/ui"
	"k8s-wizard/internal/view"
)

// The exit codes are public and stable.
const (
	exitOK        = 0
	exitFault     = 1
	exitUsage     = 2
	exitNoVerdict = 3
)

// World is all that a command can reach.
type World struct {
	// Program is the name this program was started by.
	Program        string
	Args           []string
	Getenv         func(string) string
	Host           *node.Host
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Disk, if set, describes the disk under a directory in place of the real one.
	Disk func(dir string) (change.Disk, error)
	// Timing, if set, replaces the usual pace of verification.
	Timing *session.Timing
}

// app is one run of the program.
type app struct {
	World
	ctx  context.Context
	view view.View
	exit int

	format     string
	from       string
	stateDir   string
	kubeconfig string
	timeout    time.Duration
	answers    []string
}

// Run runs the command line and returns its exit code.
func Run(ctx context.Context, world World) int {
	defer world.Host.AwaitCommands()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a := &app{World: world, ctx: ctx}
	a.view = view.View{Language: earlyLanguage(world), Sudo: sudoCommand(world.Args)}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, world.Args...)) // never nil, which cobra takes to mean os.Args
	root.SetOut(world.Stdout)
	root.SetErr(world.Stderr)
	err := facts.Contain(root.Execute)
	if crash, crashed := errors.AsType[*facts.CrashError](err); crashed {
		a.warn(a.view.Failure(msg.Fail("error.crashed", "command", a.view.Wizard("history")).With(redact.Secrets(crash.Error() + "\n" + crash.Stack)))...)
		return exitNoVerdict
	}
	if err != nil {
		if _, explained := errors.AsType[*msg.Error](err); !explained {
			err = msg.Fail("error.usage").With(err.Error())
		}
		a.warn(a.view.Failure(err)...)
		return exitUsage
	}
	return a.exit
}

func verdictExit(verdict flows.Verdict) int {
	switch verdict {
	case flows.Healthy:
		return exitOK
	case flows.Fault:
		return exitFault
	default:
		return exitNoVerdict
	}
}

func (a *app) wantsJSON() bool { return a.format == "json" }

func (a *app) print(lines ...view.Line) { write(a.Stdout, lines) }
func (a *app) warn(lines ...view.Line)  { write(a.Stderr, lines) }

func write(out io.Writer, lines []view.Line) {
	paint := view.Unpainted
	if isTerminal(out) {
		paint = ui.Paint
	}
	for _, row := range view.Layout(lines, terminalWidth(out), paint) {
		fmt.Fprintln(out, row)
	}
}

// document is one of the public JSON formats.
type document interface {
	view.ReportJSON | view.ReadingJSON | view.CausesJSON | view.FixJSON | view.HistoryJSON | view.SnapshotsJSON | compare.JSON
}

func printJSON[Document document](a *app, d Document) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(d)
	if err == nil {
		_, err = a.Stdout.Write(view.PrintableJSON(encoded.Bytes()))
	}
	if err != nil {
		return msg.Fail("error.cannot-write", "path", "stdout").With(err.Error())
	}
	return nil
}
