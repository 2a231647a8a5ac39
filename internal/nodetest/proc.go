package nodetest

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"path"
	"strings"
	"time"
)

// settled is how long the services of a healthy layout have been up.
const settled = 10 * time.Hour

// SetUptime says how long ago the machine booted. Its clock moves only when a service starts.
func (n *Node) SetUptime(uptime time.Duration) {
	n.mu.Lock()
	n.uptime = uptime
	n.mu.Unlock()
	n.Write("/proc/uptime", fmt.Sprintf("%.2f 0.00\n", uptime.Seconds()))
}

func (n *Node) sinceBoot(ago time.Duration) time.Duration {
	n.mu.Lock()
	defer n.mu.Unlock()
	return max(n.uptime-ago, 0)
}

// Spawn adds a process to /proc and returns its ID.
func (n *Node) Spawn(parent int, upFor time.Duration, args ...string) int {
	n.mu.Lock()
	n.lastPID++
	pid := n.lastPID
	n.mu.Unlock()
	dir, name := fmt.Sprintf("/proc/%d/", pid), path.Base(args[0])
	ticks := n.sinceBoot(upFor) / (10 * time.Millisecond)
	n.Write(dir+"stat", fmt.Sprintf("%d (%s) S %d %s%d%s\n", pid, name,
		parent, strings.Repeat("0 ", 17), ticks, strings.Repeat(" 0", 30)))
	n.Write(dir+"cmdline", strings.Join(args, "\x00")+"\x00")
	n.Write(dir+"comm", name+"\n")
	return pid
}

// Kill takes a process out of /proc.
func (n *Node) Kill(pid int) { n.Remove(fmt.Sprintf("/proc/%d", pid)) }

// ELF is the header of an executable for that machine, and no more.
func ELF(class elf.Class, machine elf.Machine) string {
	header := make([]byte, 64)
	copy(header, elf.ELFMAG)
	header[elf.EI_CLASS], header[elf.EI_DATA] = byte(class), byte(elf.ELFDATA2LSB)
	binary.LittleEndian.PutUint16(header[18:], uint16(machine))
	return string(header)
}
