package flows_test

import (
	"testing"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
)

func TestACheckDoesNotPassOnAFactThatItCouldNotGet(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		build flowtest.Builder
		check diagnosis.CheckID
		kind  string
	}{
		{nodetest.RKE1AllRoles, "api-server-runs", string(facts.DockerState)},
		{nodetest.RKE1Worker, "join-accepted", string(facts.DockerState)},
		{nodetest.KubeadmWorker, "node-name", string(facts.NodeObject)},
		{nodetest.K3sAgent, "supervisor-starts", string(facts.ServiceState)},
		{nodetest.KubeadmControlPlane, "webhook-enforced", string(facts.Webhooks)},
	} {
		env := tc.build(t).Env()
		if r := env.Result(tc.check); r.Status != diagnosis.OK && r.Status != diagnosis.NotApplicable {
			t.Errorf("%s is %s on a healthy node", tc.check, r.Status)
		}
		if r := flowtest.TimingOut(env, tc.kind).Result(tc.check); r.Status != diagnosis.CouldNotCheck {
			t.Errorf("without %s, %s is %s", tc.kind, tc.check, r.Status)
		}
	}
}

func TestAnAPIServerThatCannotBeAskedIsTakenToServe(t *testing.T) {
	t.Parallel()
	env := flowtest.TimingOut(nodetest.K3sServer(t).Env(), string(facts.APIServer))
	p, err := diagnosis.Guard(env, plan.Plan{
		Risk: plan.Safe, Steps: []plan.Step{plan.Do(plan.Restart, env.Node.Layout.Kubelet)},
	})
	if err != nil || p.Risk != plan.Destructive {
		t.Errorf("its restart is %s: %v", p.Risk, err)
	}
}

func TestARestoreIsNotUndoneWhileItsMembersCannotBeCounted(t *testing.T) {
	t.Parallel()
	env := nodetest.RKE1AllRoles(t).Env()
	swap := &plan.Swap{Live: env.Node.Layout.Etcd.DataDir + "/member", Back: new(uint64)}
	undo := plan.Plan{Undoes: "1", Steps: []plan.Step{{Action: swap}}}
	if _, err := diagnosis.Guard(flowtest.TimingOut(env, string(facts.EtcdStatus)), undo); !facts.Is(err, facts.TimedOut) {
		t.Errorf("got %v", err)
	}
}
