package controlplane_test

import (
	"testing"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/nodetest"
)

func TestServersAreNotForgottenUntilTheConfiguredOneAnswers(t *testing.T) {
	t.Parallel()
	env := flowtest.With(nodetest.K3sAgent, staleBalancer)(t).Env()
	balancers, err := inspect.AgentBalancers(env)
	if err != nil || len(balancers) == 0 {
		t.Fatal(balancers, err)
	}
	env = flowtest.TimingOut(env, string(facts.APIServer), balancers[0].Configured)
	if _, err := diagnosis.Replan(env, ids.ProxyUpstreamWrong, "", "forget-upstreams"); err == nil {
		t.Error("they are forgotten")
	}
}
