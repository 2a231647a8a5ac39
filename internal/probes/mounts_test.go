package probes_test

import (
	"path"
	"testing"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/nodetest"
)

func TestAnUnmountedDiskIsFoundThroughAnySymlink(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ link, target string }{
		"absolute":       {"/srv/state/etcd", "/data/etcd"},
		"relative":       {"/srv/state/etcd", "../../data/etcd"},
		"of a directory": {"/srv/state", "/data/state"},
	} {
		for mounted, want := range map[bool]string{false: "/data", true: ""} {
			n := nodetest.New(t)
			n.DeclareDisk("/data", mounted)
			n.Mkdir(path.Dir(c.link))
			n.Link(c.link, c.target)
			if got := ask(t, n, facts.EtcdData, "/srv/state/etcd").Unmounted; got != want {
				t.Errorf("%s link, mounted %t: got %q, want %q", name, mounted, got, want)
			}
		}
	}
}
