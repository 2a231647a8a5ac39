package probes_test

import (
	"testing"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/nodetest"
)

func TestNFTablesIsReadWhereAskingLoadsNoModule(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kernel func(*nodetest.Node)
		sets   int
	}{
		"not loaded": {func(*nodetest.Node) {}, 0},
		"loaded":     {func(n *nodetest.Node) { n.Mkdir("/sys/module/nf_tables") }, 1},
		"built in": {func(n *nodetest.Node) {
			n.Write("/lib/modules/"+n.Host.Kernel+"/modules.builtin", "kernel/net/netfilter/nf_tables.ko\n")
		}, 1},
		"a kernel without modules": {func(n *nodetest.Node) { n.Remove("/proc/modules") }, 1},
	} {
		n := nodetest.KubeadmWorker(t)
		n.SetNFTables(`{"chain":{"family":"inet","table":"site","name":"in","type":"filter","hook":"input","policy":"drop"}}`)
		n.Remove("/sys/module/nf_tables")
		c.kernel(n)
		if sets, err := facts.Firewall.Ask(n.Env(), facts.None{}); err != nil || len(sets) != c.sets {
			t.Errorf("%s: got %+v, %v", name, sets, err)
		}
	}
}
