package inspect

import (
	"net/netip"

	"k8s-wizard/internal/facts"
)

// OverlayPorts gives the UDP port that each overlay's device has by default.
var OverlayPorts = map[string]int{
	"flannel.1": 8472, "flannel.4096": 4789, "vxlan.calico": 4789, "cilium_vxlan": 8472, "cilium_geneve": 6081,
	"flannel-wg": 51820, "wireguard.cali": 51820, "cilium_wg0": 51871,
}

// RouteTo picks the longest prefix, and the first of equals, as the kernel does.
func RouteTo(routing facts.Routing, ip netip.Addr) (best facts.Route, routed bool) {
	longest := -1
	for _, route := range routing.Routes {
		if prefix, err := netip.ParsePrefix(route.To); err == nil && prefix.Contains(ip) && prefix.Bits() > longest {
			best, longest = route, prefix.Bits()
		}
	}
	return best, longest >= 0
}
