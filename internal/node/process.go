package node

import (
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// Linux reports process times in ticks of this length on every architecture.
const tick = 10 * time.Millisecond

// Process is a running program.
type Process struct {
	PID    int
	Parent int
	Name   string
	Args   []string
	// SinceBoot is when it started, counted from boot, so a clock step cannot move it.
	SinceBoot time.Duration
}

// Uptime is the time since boot, zero if unknown.
func (h *Host) Uptime() time.Duration {
	content, _ := h.ReadFile("/proc/uptime")
	first, _, _ := strings.Cut(string(content), " ")
	seconds, _ := strconv.ParseFloat(first, 64)
	return time.Duration(seconds * float64(time.Second))
}

// Process reads one process.
func (h *Host) Process(pid int) (Process, bool) {
	proc, err := procfs.NewFS(h.Path("/proc"))
	if err != nil || pid <= 0 {
		return Process{}, false
	}
	entry, err := proc.Proc(pid)
	if err != nil {
		return Process{}, false
	}
	stat, err := entry.Stat()
	args, argsErr := entry.CmdLine()
	if err != nil || argsErr != nil || len(args) == 0 {
		return Process{}, false
	}
	return Process{
		PID: pid, Parent: stat.PPID, Name: stat.Comm, Args: args, SinceBoot: time.Duration(stat.Starttime) * tick,
	}, true
}

// ProcessesNamed finds processes by the name the kernel gives them.
func (h *Host) ProcessesNamed(name string) []Process {
	var found []Process
	for _, pid := range h.pids() {
		comm, _ := h.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "comm"))
		if strings.TrimSpace(string(comm)) != name {
			continue
		}
		if process, alive := h.Process(pid); alive {
			found = append(found, process)
		}
	}
	return found
}

// HolderOf finds a process that has one of these files open. Files are compared
// by identity, because a container sees them under another path.
func (h *Host) HolderOf(files []os.FileInfo) (Process, bool) {
	names := make(map[string][]os.FileInfo)
	for _, file := range files {
		names[file.Name()] = append(names[file.Name()], file)
	}
	for _, pid := range h.pids() {
		dir := filepath.Join("/proc", strconv.Itoa(pid), "fd")
		descriptors, _ := h.ReadDir(dir) // the process may have ended
		for _, descriptor := range descriptors {
			link := filepath.Join(dir, descriptor.Name())
			target, _ := h.Readlink(link)
			// Only a file of the right name is stat'ed: another may lie on a hung mount.
			for _, file := range names[filepath.Base(target)] {
				if open, err := h.Stat(link); err == nil && os.SameFile(open, file) && !h.isOwnReading(pid, link) {
					process, _ := h.Process(pid)
					process.PID = pid
					return process, true
				}
			}
		}
	}
	return Process{}, false
}

// isOwnReading tells the wizard's own look at a file, which may outlast its deadline, from a holder.
func (h *Host) isOwnReading(pid int, descriptor string) bool {
	link, err := os.Lstat(filepath.Join(h.Path(filepath.Dir(descriptor)), filepath.Base(descriptor)))
	return pid == os.Getpid() && err == nil && link.Mode().Perm()&0o200 == 0
}

func (h *Host) pids() []int {
	entries, _ := h.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// ControlGroup is the cgroup in which systemd sees a process, or empty.
func (h *Host) ControlGroup(pid int) string {
	content, _ := h.ReadFile(path.Join("/proc", strconv.Itoa(pid), "cgroup"))
	var unified string
	for line := range strings.Lines(string(content)) {
		if _, group, found := strings.Cut(strings.TrimSpace(line), ":name=systemd:"); found {
			return group
		} else if group, found := strings.CutPrefix(strings.TrimSpace(line), "0::"); found {
			unified = group
		}
	}
	return unified
}
