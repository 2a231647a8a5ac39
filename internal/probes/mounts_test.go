package probes_test

import (
	"path"
	"slices"
	"testing"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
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

// Nothing is really mounted here, so what a probe finds beneath the mount point shows that it went in.
func TestNoSearchEntersAnIdleAutomount(t *testing.T) {
	t.Parallel()
	const image, archive = "registry.test/pause:3", "/opt/nas/pause.tar"
	for _, mounted := range []bool{false, true} {
		n := nodetest.RKE1Worker(t)
		n.Write(archive, nodetest.ImageArchive(image))
		n.Write("/opt/nas/etcd/member/wal/0.wal", "")
		n.Link("/var/lib/etcd", "../../opt/nas/etcd")
		for _, point := range []string{"/opt/nas", nodetest.DockerRoot} {
			n.Append("/proc/self/mounts", "systemd-1 "+point+" autofs rw 0 0")
			if mounted {
				n.Append("/proc/self/mounts", "/dev/vdb1 "+point+" xfs rw 0 0")
			}
		}
		if got := ask(t, n, facts.ImageArchives, image); slices.Contains(got, archive) != mounted {
			t.Errorf("mounted %t: archives are %q", mounted, got)
		}
		if got := ask(t, n, facts.DockerOnDisk, facts.None{}).Roots; (len(got) > 0) != mounted {
			t.Errorf("mounted %t: %d data roots", mounted, len(got))
		}
		if got, err := facts.EtcdData.Ask(n.NewRun(t.Context()), "/var/lib/etcd"); got.HasWAL != mounted || facts.Is(err, facts.Unsafe) == mounted {
			t.Errorf("mounted %t: etcd's data is %+v, %v", mounted, got, err)
		}
	}
}

func TestADataRootThatCannotBeReadIsNotAnEmptyOne(t *testing.T) {
	t.Parallel()
	n := nodetest.RKE1Worker(t)
	n.Stop(node.DockerUnit)
	n.Remove(nodetest.DockerRoot + "/containers")
	n.Link(nodetest.DockerRoot+"/containers", "containers") // a loop, which stops root too
	if got, err := facts.DockerOnDisk.Ask(n.NewRun(t.Context()), facts.None{}); err == nil {
		t.Errorf("got %+v", got)
	}
}
