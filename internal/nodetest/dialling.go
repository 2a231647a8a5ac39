package nodetest

import (
	"context"
	"net"
	"net/netip"
	"syscall"

	"k8s-wizard/internal/node"
)

// confineDialling gives a host no route beyond loopback, and no name server but its own.
func confineDialling(host *node.Host, loopback string) {
	nameServer := net.JoinHostPort(loopback, host.DNSPort)
	host.Dialer = net.Dialer{
		Resolver: &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "udp", nameServer)
		}},
		Control: func(_, address string, _ syscall.RawConn) error {
			if target, err := netip.ParseAddrPort(address); err != nil || !target.Addr().IsLoopback() {
				return syscall.ENETUNREACH
			}
			return nil
		},
	}
}
