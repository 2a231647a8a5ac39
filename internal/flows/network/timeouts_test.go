package network_test

import (
	"testing"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
)

func TestAProxyIsNotCalledHarmlessWithoutTheLog(t *testing.T) {
	t.Parallel()
	env := flowtest.With(proxiedAPIServer("localhost,10.96.0.1"), webhookProxied)(t).Env()
	flowtest.WantNoPassWithout(t, env, ids.HTTPProxyCheck, string(facts.RecentLog))
	flowtest.WantNoPassWithout(t, env, ids.HTTPProxyCheck, string(facts.PodLogs))
}
