package nodetest

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"
)

const socketTable = "/proc/net/tcp"

// startNetwork gives the node its LAN, Docker's bridge, a default route and no listener.
func (n *Node) startNetwork() {
	n.Write(socketTable,
		"  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n")
	n.SetRoutes("0.0.0.0/0 eth0 192.0.2.1", "192.0.2.0/24 eth0", "198.51.100.0/24 docker0")
}

func procAddress(ip netip.Addr) string {
	return fmt.Sprintf("%08X", binary.NativeEndian.Uint32(ip.AsSlice()))
}

// SetRoutes replaces the routing table. A route is a range, an interface and perhaps a gateway.
func (n *Node) SetRoutes(routes ...string) {
	table := "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT\n"
	for _, route := range routes {
		fields := append(strings.Fields(route), "0.0.0.0")
		prefix := netip.MustParsePrefix(fields[0])
		mask, _ := netip.AddrFromSlice(binary.BigEndian.AppendUint32(nil, ^uint32(0)<<(32-prefix.Bits())))
		table += fmt.Sprintf("%s\t%s\t%s\t0001\t0\t0\t100\t%s\t0\t0\t0\n",
			fields[1], procAddress(prefix.Addr()), procAddress(netip.MustParseAddr(fields[2])), procAddress(mask))
	}
	n.Write("/proc/net/route", table)
}

// HoldPort shows a process, in that cgroup, as listening on an address. No socket is opened.
func (n *Node) HoldPort(pid int, cgroup, address string) {
	at := netip.MustParseAddrPort(address)
	inode := pid<<16 | int(at.Port())
	n.Append(socketTable,
		fmt.Sprintf("   0: %s:%04X 00000000:0000 0A 00000000:00000000 00:00000000 "+
			"00000000 0 0 %d 1 0000000000000000 100 0 0 10 0",
			procAddress(at.Addr()), at.Port(), inode))
	n.Write(fmt.Sprintf("/proc/%d/cgroup", pid), "0::"+cgroup+"\n")
	n.Mkdir(fmt.Sprintf("/proc/%d/fd", pid))
	n.Link(fmt.Sprintf("/proc/%d/fd/%d", pid, at.Port()), fmt.Sprintf("socket:[%d]", inode))
}

// NameAPI has a kubeadm node's kubelet know its server by a name from the hosts file.
func (n *Node) NameAPI(name string) {
	n.Append("/etc/hosts", n.Loopback+" "+name)
	n.Replace(KubeletConf, "    server: https://"+n.Loopback,
		"    tls-server-name: "+n.Loopback+"\n    server: https://"+name)
}
