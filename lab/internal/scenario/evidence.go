package scenario

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s-wizard/lab/internal/guest"
)

// KeepEvidence saves every node's logs, and the wizard's bundle of the one under test, in dir.
func (s Scenario) KeepEvidence(ctx context.Context, bench Bench, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	r := s.begin(ctx, bench)
	var failures error
	for _, machine := range bench.Machines {
		failures = errors.Join(failures, r.keepLogs(machine, dir))
	}
	bundle, err := r.Machine.Output(ctx, r.command("collect", "--keep-identities"))
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "bundle.json"), []byte(bundle), 0o600)
	}
	return errors.Join(failures, err)
}

func (r *run) keepLogs(machine guest.Machine, dir string) error {
	// A step that ran out of time has closed the connection.
	if err := machine.Connect(r.ctx); err != nil {
		return err
	}
	name, err := machine.Output(r.ctx, "hostname")
	if err != nil {
		return err
	}
	// /run has room when the disk has none.
	const logs = "/run/lab-failure"
	if _, err := r.shellOn(machine, "./gather-logs "+logs+"; cluster_state >"+logs+"/state.txt 2>&1 || true"); err != nil {
		return err
	}
	return r.fetchTree(machine, logs, filepath.Join(dir, strings.TrimSpace(name)))
}
