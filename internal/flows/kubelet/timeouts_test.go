package kubelet_test

import (
	"testing"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
)

func TestAKubeletThatCannotBeAskedIsNotTakenToRun(t *testing.T) {
	t.Parallel()
	env := flowtest.TimingOut(k3sOldArgument(t).Env(), string(facts.ServiceState))
	p, err := diagnosis.Replan(env, ids.KubeletConfigInvalid, "", "remove-refused-settings")
	if !facts.Is(err, facts.TimedOut) {
		t.Errorf("the plan is %s: %v", p.Risk, err)
	}
}
