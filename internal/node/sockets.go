package node

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"

	"github.com/prometheus/procfs"

	"k8s-wizard/internal/facts"
)

// Listeners lists the listening TCP sockets of the host's network.
func (h *Host) Listeners() ([]facts.Listener, error) {
	const listening = 0x0A
	proc, err := procfs.NewFS(h.Path("/proc"))
	if err != nil {
		return nil, err
	}
	four, err := proc.NetTCP() //nolint:staticcheck // netlink, its successor, would load tcp_diag
	if err != nil {
		return nil, facts.ProblemOf("/proc/net/tcp", err)
	}
	six, err := proc.NetTCP6()                         //nolint:staticcheck // as above
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // IPv6 may be off
		return nil, facts.ProblemOf("/proc/net/tcp6", err)
	}
	var listeners []facts.Listener
	for _, socket := range append(four, six...) {
		if socket.St == listening {
			listeners = append(listeners, facts.Listener{
				IP: socket.LocalAddr.String(), Port: int(socket.LocalPort), Inode: socket.Inode,
			})
		}
	}
	return listeners, nil
}

// SocketHolders maps each of those sockets to the process of lowest ID that has it open.
func (h *Host) SocketHolders(sockets []facts.Listener) map[uint64]int {
	wanted := make(map[string]uint64)
	for _, socket := range sockets {
		wanted[fmt.Sprintf("socket:[%d]", socket.Inode)] = socket.Inode
	}
	holders := make(map[uint64]int)
	for _, pid := range h.pids() {
		dir := path.Join("/proc", strconv.Itoa(pid), "fd")
		descriptors, _ := h.ReadDir(dir) // the process may have ended
		for _, descriptor := range descriptors {
			target, _ := h.Readlink(path.Join(dir, descriptor.Name()))
			if inode, found := wanted[target]; found && (holders[inode] == 0 || pid < holders[inode]) {
				holders[inode] = pid
			}
		}
	}
	return holders
}
