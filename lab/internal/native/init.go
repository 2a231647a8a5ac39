package native

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"
)

// initCommand is the argument with which the lab starts itself as a node's process 1.
const initCommand = "native-node-init"

// Namespaces, capabilities and filters belong to a thread, and a LAN must never get the main one.
func init() { runtime.LockOSThread() }

type initSettings struct {
	Dir     string
	Cgroups []cgroupMount
}

// InitIfAsked must come first in main. In a new node it prepares the mounts, and becomes systemd.
func InitIfAsked() {
	if len(os.Args) == 2 && os.Args[1] == initCommand && os.Getpid() == 1 {
		fmt.Fprintln(os.Stderr, becomeSystemd())
		os.Exit(1)
	}
}

func becomeSystemd() error {
	var s initSettings
	if err := json.NewDecoder(os.Stdin).Decode(&s); err != nil {
		return err
	}
	unix.Umask(0o022)
	for _, step := range []func() error{s.joinCgroups, s.mountProc, s.mountSys, s.mountDev, s.enterRoot, confine} {
		if err := step(); err != nil {
			return err
		}
	}
	return unix.Exec("/sbin/init", []string{"/sbin/init"}, []string{"container=lab"})
}

func (s initSettings) path(name string) string { return filepath.Join(rootOf(s.Dir), name) }

func (s initSettings) joinCgroups() error {
	for _, cgroup := range s.Cgroups {
		if err := os.WriteFile(filepath.Join(cgroup.Dir, "cgroup.procs"), []byte("0"), 0); err != nil {
			return err
		}
	}
	return unix.Unshare(unix.CLONE_NEWCGROUP)
}

// ownFiles cover what would be the host's. The kubelet finds the values that it wants, and so sets none.
func ownFiles() map[string]string {
	id := make([]byte, 16)
	_, _ = rand.Read(id) // it never fails
	return map[string]string{
		"sys/vm/overcommit_memory":      "1",
		"sys/vm/panic_on_oom":           "0",
		"sys/kernel/panic":              "10",
		"sys/kernel/panic_on_oops":      "1",
		"sys/kernel/keys/root_maxkeys":  "1000000",
		"sys/kernel/keys/root_maxbytes": "25000000",
		"sys/kernel/random/boot_id":     fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]),
		"swaps":                         "Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority",
		"sysrq-trigger":                 "",
	}
}

func (s initSettings) mountProc() error {
	if err := mount("proc", s.path("proc"), "proc", 0, ""); err != nil {
		return err
	}
	sys, net := s.path("proc/sys"), s.path("proc/sys/net")
	if err := errors.Join(mount(sys, sys, "", unix.MS_BIND, ""), mount(net, net, "", unix.MS_BIND, ""), makeReadOnly(sys)); err != nil {
		return err
	}
	for name, content := range ownFiles() {
		file, target := filepath.Join(s.Dir, filepath.Base(name)), s.path("proc/"+name)
		if _, err := os.Stat(target); errors.Is(err, os.ErrNotExist) {
			continue // this kernel was built without it
		}
		if err := errors.Join(os.WriteFile(file, []byte(content+"\n"), 0o644), mount(file, target, "", unix.MS_BIND, ""), makeReadOnly(target)); err != nil {
			return err
		}
	}
	return nil
}

func makeReadOnly(target string) error {
	return mount("", target, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, "")
}

func (s initSettings) mountSys() error {
	if err := mount("sysfs", s.path("sys"), "sysfs", unix.MS_RDONLY, ""); err != nil {
		return err
	}
	top := s.path(cgroupRoot)
	if only := s.Cgroups[0]; only.Point == cgroupRoot {
		return mount(only.Type, top, only.Type, 0, "")
	}
	if err := mount("tmpfs", top, "tmpfs", 0, "mode=755"); err != nil {
		return err
	}
	for _, cgroup := range s.Cgroups {
		if err := mountOnNewDir(cgroup.Type, s.path(cgroup.Point), cgroup.Type, 0, cgroup.Controllers); err != nil {
			return err
		}
	}
	return makeReadOnly(top)
}

func (s initSettings) mountDev() error {
	if err := mount("tmpfs", s.path("dev"), "tmpfs", 0, "mode=755,size=16M"); err != nil {
		return err
	}
	null := unix.Mkdev(1, 3)
	for name, device := range map[string]uint64{
		"null": null, "zero": unix.Mkdev(1, 5), "full": unix.Mkdev(1, 7), "random": unix.Mkdev(1, 8), "urandom": unix.Mkdev(1, 9), "tty": unix.Mkdev(5, 0),
		// Programs insist on opening these two, which would be the host's.
		"kmsg": null, "console": null,
	} {
		file := s.path("dev/" + name)
		if err := errors.Join(unix.Mknod(file, unix.S_IFCHR, int(device)), os.Chmod(file, 0o666)); err != nil {
			return fmt.Errorf("make /dev/%s: %w", name, err)
		}
	}
	return errors.Join(
		mountOnNewDir("devpts", s.path("dev/pts"), "devpts", 0, "newinstance,ptmxmode=0666,mode=0620,gid=5"),
		os.Symlink("pts/ptmx", s.path("dev/ptmx")))
}

func (s initSettings) enterRoot() error {
	if err := errors.Join(unix.Chdir(rootOf(s.Dir)), unix.PivotRoot(".", ".")); err != nil {
		return fmt.Errorf("enter the root: %w", err)
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"), mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""))
}
