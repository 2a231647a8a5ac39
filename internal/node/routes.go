package node

import (
	"encoding/binary"
	"math/bits"
	"net/netip"
	"strings"

	"github.com/prometheus/procfs"

	"k8s-wizard/internal/facts"
)

// Routes reads the main IPv4 table.
func (h *Host) Routes() ([]facts.Route, error) {
	proc, err := procfs.NewFS(h.Path("/proc"))
	if err != nil {
		return nil, err
	}
	lines, err := proc.NetRoute()
	if err != nil {
		return nil, facts.ProblemOf("/proc/net/route", err)
	}
	address := func(word uint32) netip.Addr {
		return netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, word)))
	}
	routes := make([]facts.Route, len(lines))
	for i, line := range lines {
		routes[i] = facts.Route{
			To:        netip.PrefixFrom(address(line.Destination), bits.OnesCount32(line.Mask)).String(),
			Interface: line.Iface,
		}
		if line.Gateway != 0 {
			routes[i].Gateway = address(line.Gateway).String()
		}
	}
	return routes, nil
}

// HasDefaultIPv6Route passes over the unreachable one that the kernel keeps on lo.
func (h *Host) HasDefaultIPv6Route() bool {
	const length, device = 1, 9
	content, _ := h.ReadFile("/proc/net/ipv6_route") // IPv6 may be off
	for line := range strings.Lines(string(content)) {
		if fields := strings.Fields(line); len(fields) > device && fields[length] == "00" && fields[device] != "lo" {
			return true
		}
	}
	return false
}
