package rancher_test

import (
	"testing"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
)

func TestARestartedAgentDoesNotPassWithoutItsEarlierLog(t *testing.T) {
	t.Parallel()
	env := flowtest.With(nodetest.K3sAgent, clusterAgentRestarted(2*time.Second))(t).Env()
	check := env.Catalog.Cause(ids.RancherAgentDisconnected).Check
	flowtest.WantNoPassWithout(t, env, check, string(facts.RecentLog), "/3.log")
}
