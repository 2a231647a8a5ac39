package guard_test

import (
	"testing"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
)

func restartOf(service facts.Service) plan.Plan {
	return plan.Plan{Risk: plan.Safe, Steps: []plan.Step{plan.Do(plan.Restart, service)}}
}

func TestPodsThatCannotBeAskedAboutAreNotStartedWithoutTheirDisk(t *testing.T) {
	t.Parallel()
	n := flowtest.With(nodetest.KubeadmWorker, flowtest.Stopped(flowtest.KubeletUnit))(t)
	n.DeclareDisk("/var/lib/kubelet", false)
	env := n.Env()
	for _, env := range []diagnosis.Env{env, flowtest.TimingOut(env, string(facts.ServiceState))} {
		if _, err := diagnosis.Guard(env, restartOf(env.Node.Layout.Kubelet)); err == nil {
			t.Error("the kubelet may be started")
		}
	}
}

func TestPodsThatCannotBeListedAreTakenToRun(t *testing.T) {
	t.Parallel()
	env := flowtest.TimingOut(nodetest.KubeadmWorker(t).Env(), string(facts.NodeObject))
	env = flowtest.TimingOut(env, string(facts.RunningPods))
	if p, err := diagnosis.Guard(env, restartOf(env.Node.Layout.Kubelet)); err != nil || p.Risk != plan.Disruptive {
		t.Errorf("the kubelet's restart is %s: %v", p.Risk, err)
	}
}
