package native

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/prometheus/procfs"
)

func TestOwnCgroupsAreFoundOnEitherKindOfHost(t *testing.T) {
	v1 := func(point string, options map[string]string) *procfs.MountInfo {
		return &procfs.MountInfo{Root: "/", MountPoint: cgroupRoot + point, FSType: "cgroup", SuperOptions: options}
	}
	for name, c := range map[string]struct {
		in     []procfs.Cgroup
		mounts []*procfs.MountInfo
		want   []cgroupMount
	}{
		"v2 alone": {
			[]procfs.Cgroup{{Path: "/user.slice/login.scope"}},
			[]*procfs.MountInfo{{MountPoint: "/", FSType: "ext4"}, {Root: "/", MountPoint: cgroupRoot, FSType: "cgroup2"}},
			[]cgroupMount{{cgroupRoot + "/user.slice/login.scope", cgroupRoot, "cgroup2", ""}},
		},
		"v1 with v2 beside it, and a controller that is not mounted": {
			[]procfs.Cgroup{
				{Controllers: []string{"name=systemd"}, Path: "/a"}, {Controllers: []string{"cpu", "cpuacct"}, Path: "/"},
				{Controllers: []string{"rdma"}, Path: "/"}, {Path: "/b"},
			},
			[]*procfs.MountInfo{
				{MountPoint: cgroupRoot, FSType: "tmpfs"},
				v1("/other", map[string]string{"name": "other"}), v1("/systemd", map[string]string{"name": "systemd"}),
				v1("/cpu,cpuacct", map[string]string{"cpu": "", "cpuacct": ""}), {Root: "/", MountPoint: cgroupRoot + "/unified", FSType: "cgroup2"},
			},
			[]cgroupMount{
				{cgroupRoot + "/systemd/a", cgroupRoot + "/systemd", "cgroup", "name=systemd"},
				{cgroupRoot + "/cpu,cpuacct", cgroupRoot + "/cpu,cpuacct", "cgroup", "cpu,cpuacct"},
				{cgroupRoot + "/unified/b", cgroupRoot + "/unified", "cgroup2", ""},
			},
		},
	} {
		if got := matchHierarchies(c.in, c.mounts); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

// Plain directories stand in for cgroups here.
func TestTheLedgerRemovesWhatItListsAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	ledger := Ledger(filepath.Join(dir, "ledger"))
	listed, unlisted, foreign := filepath.Join(dir, cgroupPrefix+"1"), filepath.Join(dir, cgroupPrefix+"2"), filepath.Join(dir, "system.slice")
	for _, made := range []string{filepath.Join(listed, "node", "kubepods"), unlisted, foreign} {
		if err := os.MkdirAll(made, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	if err := ledger.record([]string{listed, foreign}); err != nil {
		t.Fatal(err)
	}
	if err := ledger.Clean(); err == nil || !exists(foreign) {
		t.Errorf("a cgroup that is not the lab's gave %v", err)
	}
	if err := ledger.record([]string{listed, filepath.Join(dir, cgroupPrefix+"never-made")}); err != nil {
		t.Fatal(err)
	}
	if err := ledger.Clean(); err != nil || exists(listed) || exists(string(ledger)) || !exists(unlisted) {
		t.Errorf("got %v; listed %t, unlisted %t", err, exists(listed), exists(unlisted))
	}
}
