package native

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"k8s-wizard/lab/internal/host"
)

// CheckHost says why native nodes cannot run here. It changes nothing.
func CheckHost(ctx context.Context) error {
	if os.Geteuid() != 0 {
		return errors.New("native nodes need root: run the lab under sudo")
	}
	if err := host.Run(ctx, "unshare", "--mount", "--net", "--pid", "--uts", "--ipc", "--cgroup", "--time", "--fork", "true"); err != nil {
		return fmt.Errorf("native nodes need namespaces, which this host refuses: %w", err)
	}
	own, err := ownCgroups()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(own, func(m cgroupMount) bool { return m.Type == "cgroup2" }) {
		return errors.New("native nodes are guarded through cgroup v2, which this host has not mounted, even beside v1")
	}
	for _, m := range own {
		if err := unix.Access(m.Dir, unix.W_OK); err != nil {
			return fmt.Errorf("native nodes need cgroups beneath %s: %w", m.Dir, err)
		}
	}
	if _, err := os.Stat("/proc/sys/net/bridge"); err != nil {
		return errors.New("native nodes need the kernel module br_netfilter, which the lab does not load: run modprobe br_netfilter")
	}
	if mode, _ := os.ReadFile("/proc/sys/vm/panic_on_oom"); strings.HasPrefix(string(mode), "2") {
		return errors.New("with vm.panic_on_oom=2, a pod that outgrows its memory limit would panic this host")
	}
	return nil
}

const (
	// runnerCgroup holds the lab's own process on a host with v2 alone.
	runnerCgroup = "runner"
	inScope      = "NODE_WIZARD_LAB_IN_SCOPE"
)

// Delegate gets the lab a cgroup whose controllers it may pass to nodes. With v2 alone, one that holds
// a process passes none, so the lab starts again in a scope of its own and steps aside within it.
func Delegate() error {
	own, err := ownCgroups()
	if err != nil || own[0].Point != cgroupRoot {
		return err
	}
	if os.Getenv(inScope) == "" {
		return restartInScope()
	}
	runner := filepath.Join(own[0].Dir, runnerCgroup)
	if err := os.Mkdir(runner, 0o755); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(runner, "cgroup.procs"), []byte("0"), 0), passControllersDown(own[0].Dir))
}

func restartInScope() error {
	systemdRun, err := exec.LookPath("systemd-run")
	if err != nil {
		return fmt.Errorf("with cgroup v2 alone, native nodes need systemd to delegate a cgroup: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	argv := append([]string{systemdRun, "--quiet", "--scope", "--collect", "--property=Delegate=yes", self}, os.Args[1:]...)
	return unix.Exec(systemdRun, argv, append(os.Environ(), inScope+"=1"))
}

// Baseline is the host before any node ran.
type Baseline struct {
	dir    string
	mounts int
}

// NewBaseline also watches the free space of dir.
func NewBaseline(dir string) (Baseline, error) {
	mounts, err := procfs.GetMounts()
	return Baseline{dir, len(mounts)}, err
}

// Check refuses to go on when earlier nodes have left anything behind, or the host is short of room.
// A namespace lasts only while a process or a mount holds it, so those two counts cover it.
func (b Baseline) Check() error {
	const leastMemory, leastDisk = 4 << 30, 3 << 30
	now, err := NewBaseline(b.dir)
	if err != nil {
		return err
	}
	if now.mounts > b.mounts {
		return fmt.Errorf("the host has %d mounts, and had %d when the lab began", now.mounts, b.mounts)
	}
	own, err := ownCgroups()
	if err != nil {
		return err
	}
	for _, m := range own {
		if left, _ := filepath.Glob(filepath.Join(strings.TrimSuffix(m.Dir, "/"+runnerCgroup), cgroupPrefix+"*")); len(left) > 0 {
			return fmt.Errorf("an earlier node's cgroup is still there: %s", left[0])
		}
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(b.dir, &disk); err != nil {
		return err
	}
	if free := disk.Bavail * uint64(disk.Bsize); free < leastDisk {
		return fmt.Errorf("%s has %d MB free, and the lab needs %d", b.dir, free>>20, leastDisk>>20)
	}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return err
	}
	memory, err := proc.Meminfo()
	if err == nil && *memory.MemAvailableBytes < leastMemory {
		return fmt.Errorf("the host has %d MB of memory available, and the lab needs %d", *memory.MemAvailableBytes>>20, leastMemory>>20)
	}
	return err
}
