package etcd_test

import (
	"testing"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
)

func TestAnEmptiedMemberDoesNotPassOnATimeout(t *testing.T) {
	t.Parallel()
	flowtest.WantNoPassWithout(t, youngMember()(t).Env(), "etcd-data", string(facts.EtcdKeys))
	env := restartedServer(nodetest.RKE2Server, justFounded, true)(t).Env()
	for _, kind := range []string{string(facts.Snapshots), string(facts.SnapshotCheck), string(facts.SnapshotContents)} {
		flowtest.WantNoPassWithout(t, env, "etcd-data", kind)
	}
}

func TestAnEmptiedMemberIsNotStartedWhileItsSnapshotsCannotBeRead(t *testing.T) {
	t.Parallel()
	n := restartedServer(nodetest.RKE2Server, justFounded, true)(t)
	n.Etcd.Stop()
	env := n.Env()
	start := plan.Plan{Steps: []plan.Step{plan.Do(plan.Restart, env.Node.Layout.Kubelet)}}
	for _, env := range []diagnosis.Env{env, flowtest.TimingOut(env, string(facts.SnapshotCheck))} {
		if _, err := diagnosis.Guard(env, start); err == nil {
			t.Error("it may be started")
		}
	}
}

func TestSlowSyncsDoNotPassWithoutThePodsLog(t *testing.T) {
	t.Parallel()
	env := slowSyncs(20, 10*time.Second, time.Second)(t).Env()
	flowtest.WantNoPassWithout(t, env, "etcd-syncs", string(facts.PodLogs))
}

func TestAKeyCountThatHangsHasTimedOut(t *testing.T) {
	t.Parallel()
	n := nodetest.RKE1AllRoles(t)
	n.Timeout = flowtest.Patience
	env := n.Env()
	n.Etcd.Hang()
	_, err := facts.EtcdKeys.Ask(env, facts.KeyQuery{Member: env.Node.Layout.Etcd.Client})
	if !facts.Is(err, facts.TimedOut) {
		t.Errorf("got %v", err)
	}
}
