package host_test

import (
	"encoding/json"
	"path"
	"strings"
	"testing"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/host"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
)

// withLogs answers for the logs, so that no test has to write gigabytes.
type withLogs struct {
	facts.Source
	logs facts.Logs
}

func (w withLogs) Answer(key facts.Key) facts.Answer {
	if key.Kind != string(facts.ShrinkableLogs) {
		return w.Source.Answer(key)
	}
	fact, _ := json.Marshal(w.logs) // numbers and strings always encode
	return facts.Answer{Fact: fact}
}

func TestNoMoreLogsAreEmptiedThanTheDiskNeeds(t *testing.T) {
	t.Parallel()
	const gib = 1 << 30
	// Of 100 GiB, kubeadm's kubelet wants 15 free and k3s's 5.
	disk := func(free int64) facts.Usage {
		return facts.Usage{Size: 100 * gib, Free: free * gib, Inodes: 9000, FreeInodes: 8000}
	}
	logs := func(journal int64, sizes ...int64) facts.Logs {
		all := facts.Logs{OldJournals: journal * gib}
		for i, size := range sizes {
			all.Files = append(all.Files, facts.LogFile{Path: "/var/log/" + string(rune('a'+i)), Bytes: size * gib})
		}
		return all
	}
	noInodes := disk(12)
	noInodes.FreeInodes = 0
	for name, c := range map[string]struct {
		build flowtest.Builder
		disk  facts.Usage
		logs  facts.Logs
		want  string
	}{
		"one log covers it":   {nodetest.KubeadmWorker, disk(12), logs(1, 1, 16, 1), "shrink-logs b"},
		"the two largest do":  {nodetest.KubeadmWorker, disk(12), logs(0, 1, 2, 3, 1), "shrink-logs b c"},
		"all of them just do": {nodetest.KubeadmWorker, disk(12), logs(0, 1, 2), "shrink-logs a b"},
		"part of the journal does": {
			nodetest.KubeadmWorker, disk(12), logs(10, 1), "shrink-logs --vacuum-size=4096M",
		},
		"root's reserve may be used up": {nodetest.KubeadmWorker, disk(0), logs(0, 17, 5, 1), "shrink-logs a b"},
		"k3s reclaims past its limit":   {nodetest.K3sAgent, disk(4), logs(0, 8, 5, 1), "shrink-logs a b"},
		"so does a kubelet told to": {
			flowtest.OnWorker(flowtest.Configured("evictionMinimumReclaim: {imagefs.available: 5Gi}")),
			disk(12), logs(0, 6, 4, 1), "shrink-logs a b",
		},
		"they fall short": {
			nodetest.KubeadmWorker, disk(10), logs(0, 1, 2), "last resort shrink-logs-partly a b",
		},
		"inodes would still be too few": {
			nodetest.KubeadmWorker, noInodes, logs(0, 16, 1), "last resort shrink-logs-partly a",
		},
		"there is nothing worth freeing": {nodetest.KubeadmWorker, disk(12), logs(0), ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := c.build(t)
			n.SetDisk("/", c.disk)
			var got []string
			for _, option := range flowtest.FindingOf(t,
				flowtest.Walk(t, withLogs{n.NewRun(t.Context()), c.logs}, ""), host.DiskFull).Options {
				if option.LastResort {
					got = append(got, "last resort")
				}
				got = append(got, option.Remedy)
				for _, step := range option.Plan.Steps {
					if plan.Is[*plan.Truncate](step) {
						got = append(got, path.Base(plan.As[*plan.Truncate](step).Path))
					} else if !plan.As[*plan.Run](step).Evidence {
						got = append(got, plan.As[*plan.Run](step).Args[1])
					}
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
