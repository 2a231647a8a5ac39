package node

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"syscall"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

// Dial opens a TCP connection. The hosts file is read anew, since a fix may just have changed it.
func (h *Host) Dial(ctx context.Context, address string) (conn net.Conn, err error) {
	name, port, _ := net.SplitHostPort(address) // the dialler reports a bad address
	hosts, _ := h.ReadFile("/etc/hosts")
	listed := conf.HostsAddresses(hosts, name)
	if len(listed) == 0 {
		return h.Dialer.DialContext(ctx, "tcp", address)
	}
	for _, ip := range listed {
		if conn, err = h.Dialer.DialContext(ctx, "tcp", net.JoinHostPort(ip, port)); err == nil {
			break
		}
	}
	return conn, err
}

// knock tells a daemon that is down from one this user may not talk to, which
// the client libraries report alike.
func (h *Host) knock(ctx context.Context, name, socket string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", h.Path(socket))
	switch {
	case err == nil:
		return conn.Close()
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return facts.Because(facts.Down, name, err)
	}
	return facts.ProblemOf(socket, err)
}

func localInterfaces() (map[string][]net.IP, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	byName := make(map[string][]net.IP)
	for _, device := range interfaces {
		addresses, err := device.Addrs()
		if err != nil || device.Flags&net.FlagUp == 0 {
			continue
		}
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok {
				byName[device.Name] = append(byName[device.Name], network.IP)
			}
		}
	}
	return byName, nil
}
