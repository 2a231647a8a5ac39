package etcd_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/etcdtest"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/node/change"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/probes"
	"k8s-wizard/internal/session"
)

const dyingRoot = "WIZARD_TEST_DYING_ROOT"

// TestMain lets the test binary be etcd, or a wizard that kills itself.
func TestMain(m *testing.M) {
	etcdtest.BeProgram()
	if root := os.Getenv(dyingRoot); root != "" {
		step, _ := strconv.Atoi(os.Args[1])
		fmt.Println(dieAt(root, step, diagnosis.CauseID(os.Args[2]), os.Args[3]))
		os.Exit(1)
	}
	m.Run()
}

// dieAt applies a remedy, or with none the undo, and dies once that step is in the journal.
func dieAt(root string, step int, cause diagnosis.CauseID, remedy string) error {
	host := nodetest.HostAt(root)
	prober := &probes.Prober{
		Host: host, Signatures: flows.Catalog().Signatures(), Timeout: time.Minute, StateDir: nodetest.StateDir,
	}
	s := session.New(session.Config{
		NewSource: func(ctx context.Context) facts.Source { return prober.NewRun(ctx) },
		Fixer: &fixes.Engine{
			Machine:  change.Machine{Host: host, Disk: nodetest.RoomyDisk},
			StateDir: host.Path(nodetest.StateDir), StepTimeout: time.Minute,
		},
		Answers: map[string]string{ids.AnswerSnapshot: etcdtest.Snapshot, ids.AnswerOthersStopped: "yes"},
	})
	ctx := context.Background()
	p, err := s.PlanUndo(ctx, "")
	if remedy != "" {
		p, err = s.Plan(ctx, diagnosis.Finding{Cause: cause}, remedy)
	}
	if err != nil {
		return err
	}
	_, err = s.Apply(ctx, p, func(r session.Repair) {
		if r.Record.Steps[step].State != fixes.Pending {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	})
	return err
}

func killAt(t *testing.T, host *node.Host, step int, remedy string) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	child := exec.CommandContext(t.Context(), self, strconv.Itoa(step), string(ids.EtcdDBCorrupt), remedy)
	child.Env = append(os.Environ(), dyingRoot+"="+host.Root)
	if output, err := child.CombinedOutput(); err == nil || err.Error() != "signal: killed" {
		t.Fatalf("the wizard was not killed at step %d: %v\n%s", step, err, output)
	}
}

func TestARestoreKilledAtAnyStepIsFinishedOrTakenBack(t *testing.T) {
	t.Parallel()
	c := etcdtest.Damaged(t)
	n, r := c.Node, recoveries(c.Node, "snapshot", etcdtest.Snapshot, "others-stopped", "yes")
	broken, snapshot := contents(t, n.Host.Path(etcdtest.DataDir)), n.Read(etcdtest.Snapshot)
	p, err := r.Plan(t.Context(), diagnosis.Finding{Cause: ids.EtcdDBCorrupt}, "restore-snapshot")
	if err != nil {
		t.Fatal(err)
	}
	for step := range p.Steps {
		for _, finish := range []bool{false, true} {
			killAt(t, n.Host, step, p.Remedy)
			if record, there := r.Unfinished(); !there || !record.Undoable() {
				t.Fatalf("after step %d, the next start does not offer both ways: %+v", step, record)
			}
			if finish {
				r.Finish()
				c.Own.AwaitKey("first")
			}
			r.Undo()
			wantContents(t, n.Host.Path(etcdtest.DataDir), broken)
		}
	}
	// Each step of the undo: stop, copy, swap.
	for step := range 3 {
		r.Fix(ids.EtcdDBCorrupt, "", p.Remedy)
		killAt(t, n.Host, step, "")
		r.Undo()
		wantContents(t, n.Host.Path(etcdtest.DataDir), broken)
	}
	if n.Read(etcdtest.Snapshot) != snapshot {
		t.Error("the snapshot changed")
	}
}

func TestARejoinKilledAfterItsPointOfNoReturnIsOnlyFinished(t *testing.T) {
	t.Parallel()
	c := etcdtest.New(t, 3)
	damaged((*etcdtest.Cluster).DamageDatabase)(c)
	r := recoveries(c.Node)
	p, err := r.Plan(t.Context(), diagnosis.Finding{Cause: ids.EtcdDBCorrupt}, "rejoin-etcd")
	if err != nil {
		t.Fatal(err)
	}
	broken := contents(t, c.Node.Host.Path(etcdtest.DataDir))
	killAt(t, c.Node.Host, p.Commit()-1, p.Remedy)
	r.Undo()
	wantContents(t, c.Node.Host.Path(etcdtest.DataDir), broken)

	killAt(t, c.Node.Host, p.Commit()+1, p.Remedy)
	if record, _ := r.Unfinished(); record.Undoable() {
		t.Error("it offers to go back")
	}
	r.Finish()
	wantVoters(t, c, 3)
	c.Own.AwaitKey("second")
}

func TestAToolThatFailsLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	c := etcdtest.Damaged(t)
	n, r := c.Node, recoveries(c.Node, "snapshot", etcdtest.Snapshot, "others-stopped", "yes")
	// It may write 8 KiB, as on a disk that fills.
	n.Program("/usr/local/bin/etcdutl", "#!/bin/sh\nulimit -f 16\n"+n.Read("/usr/local/bin/etcdutl"))
	before := contents(t, n.Host.Path(etcdtest.DataDir))
	p, err := r.Plan(t.Context(), diagnosis.Finding{Cause: ids.EtcdDBCorrupt}, "restore-snapshot")
	if err != nil {
		t.Fatal(err)
	}
	repair, err := r.Apply(t.Context(), p, func(session.Repair) {})
	if err != nil || repair.Record.State != fixes.RolledBack ||
		n.Host.Exists(plan.As[*plan.Rebuild](p.Steps[0]).Workspace) || len(n.Orders()) > 0 {
		t.Errorf("%v; %s; %v", err, repair.Record.State, n.Orders())
	}
	wantContents(t, n.Host.Path(etcdtest.DataDir), before)
}

func TestARestoreIsNotFinishedOverAMemberThatHasRecovered(t *testing.T) {
	t.Parallel()
	c := etcdtest.New(t, 1)
	var sound string
	damaged(func(c *etcdtest.Cluster) { c.Own.Stop(); sound = c.Node.Read(etcdtest.Database); c.DamageDatabase() })(c)
	killAt(t, c.Node.Host, 1, "restore-snapshot")
	c.Node.Edit(etcdtest.Database, sound)
	c.Own.Start()
	c.Own.AwaitKey("second")
	r := recoveries(c.Node)
	if _, err := r.PlanFinish(t.Context(), ""); flowtest.Refusal(err) != "refuse.no-longer" {
		t.Errorf("finishing gives %v", err)
	}
	r.Undo()
	if _, nags := r.Unfinished(); nags || !c.Own.Has("second") {
		t.Error("going back does not close the matter")
	}
}
