package probes_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/nodetest"
)

func TestAJournalIsReadFarBackUnlessItsServiceIsUpAndQuiet(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		upFor, firstLine time.Duration
		far              bool
	}{
		"up and quiet":  {time.Hour, time.Hour, false},
		"up and chatty": {time.Hour, time.Minute, true},
		"just started":  {time.Second, time.Hour, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := nodetest.KubeadmWorker(t)
			n.Start(nodetest.KubeletUnit, c.upFor)
			n.Journal(nodetest.KubeletUnit, c.firstLine, "a line")
			ask(t, n, facts.RecentLog, facts.LogSource{Service: facts.Service{Unit: nodetest.KubeletUnit}})
			if far := slices.ContainsFunc(n.Calls(), func(call string) bool { return strings.Contains(call, "--lines=4000") }); far != c.far {
				t.Errorf("it ran %q", n.Calls())
			}
		})
	}
}
