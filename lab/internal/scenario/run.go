package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s-wizard/lab/internal/guest"
)

// run is a scenario in progress. After the first failure every method does nothing,
// so a scenario reads as a plain list of steps.
type run struct {
	Bench
	ctx      context.Context
	scenario string
	emulated bool
	err      error
	// lastCall is the wizard's latest command line and output, shown with a failure.
	lastCall string
	// repairing is set while repair applies a fix, and proved has the remedies that passed it.
	repairing bool
	proved    []string
}

// patience is how long a node gets to reach a state.
func (r *run) patience() time.Duration {
	if r.emulated {
		return 6 * time.Minute
	}
	return 2 * time.Minute
}

// keepLastCall returns what puts lastCall back, for a step that the scenario does not see.
func (r *run) keepLastCall() (restore func()) {
	call := r.lastCall
	return func() {
		if r.err == nil {
			r.lastCall = call
		}
	}
}

func (r *run) failure() error {
	if r.err == nil || r.lastCall == "" {
		return r.err
	}
	return fmt.Errorf("%w\n\n%s", r.err, r.lastCall)
}

// independently performs every part even if an earlier one fails, and keeps all their failures.
func (r *run) independently(parts ...func(*run)) {
	if r.err != nil {
		return
	}
	r.lastCall = ""
	for _, part := range parts {
		own := &run{Bench: r.Bench, ctx: r.ctx, scenario: r.scenario, emulated: r.emulated}
		part(own)
		r.err = errors.Join(r.err, own.failure())
	}
}

// attempt performs one action and prints a line for it.
func (r *run) attempt(mark, what string, action func() error) {
	if r.err != nil {
		return
	}
	start := time.Now()
	if err := action(); err != nil {
		mark, r.err = "FAIL", fmt.Errorf("%s: %w", what, err)
	}
	if took := time.Since(start); took >= 2*time.Second {
		what += fmt.Sprintf(" (%s)", took.Round(time.Second))
	}
	fmt.Fprintf(r.Out, "  %-5s %s\n", mark, what)
}

// shell runs a script in the guest with the functions of checks.sh.
func (r *run) shell(script string) (string, error) { return r.shellOn(r.Machine, script) }

func (r *run) shellOn(machine guest.Machine, script string) (string, error) {
	return machine.Output(r.ctx, guest.Quote("bash", "-c", ". "+guestDir+"/checks.sh; "+script))
}

func (r *run) script(mark, what, script string) {
	r.attempt(mark, what, func() error {
		_, err := r.shell(script)
		return err
	})
}

// do changes the node.
func (r *run) do(what, script string) { r.script("step", what, script) }

// check requires a script to succeed now.
func (r *run) check(what, script string) { r.script("ok", what, script) }

// await requires a single command to succeed soon.
func (r *run) await(what, command string) {
	r.check(what, fmt.Sprintf("await %.0f %s", r.patience().Seconds(), command))
}

// expect requires something of the wizard's latest output.
func (r *run) expect(what string, holds bool) {
	r.attempt("ok", what, func() error {
		if !holds {
			return errUnexpected
		}
		return nil
	})
}

// observation is what a script printed at one moment.
type observation struct{ script, output string }

func (r *run) observe(script string) observation {
	o := observation{script: script}
	if r.err == nil {
		o.output, r.err = r.shell(script)
	}
	return o
}

// unchanged requires an observation to come out the same again.
func (r *run) unchanged(what string, before observation) {
	r.attempt("ok", what, func() error {
		after, err := r.shell(before.script)
		if err != nil || after == before.output {
			return err
		}
		return fmt.Errorf("the node changed:\n%s%s", onlyIn("- ", before.output, after), onlyIn("+ ", after, before.output))
	})
}

// onlyIn lists the lines of text that other lacks.
func onlyIn(prefix, text, other string) string {
	var lines strings.Builder
	others := slices.Collect(strings.Lines(other))
	for line := range strings.Lines(text) {
		if !slices.Contains(others, line) {
			lines.WriteString(prefix + line)
		}
	}
	return lines.String()
}
