package node

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"syscall"
	"time"

	"golang.org/x/net/dns/dnsmessage"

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

// Reply is an HTTP response.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	// Date is the server's clock; zero if it gave none.
	Date time.Time
}

// Get fetches a short reply over conn, which is already open. It follows no redirect.
func (h *Host) Get(ctx context.Context, conn net.Conn, url string) (status int, body []byte, err error) {
	reply, err := h.GetAs(ctx, conn, url, "")
	return reply.Status, reply.Body, err
}

// GetAs is Get with an Authorization header, for a connection whose peer is verified.
func (h *Host) GetAs(ctx context.Context, conn net.Conn, url, authorization string) (Reply, error) {
	use := func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	transport := &http.Transport{DialContext: use, DisableKeepAlives: true}
	if _, secured := conn.(*tls.Conn); secured {
		transport.DialTLSContext = use
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return Reply{}, err
	}
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	reply := Reply{Status: response.StatusCode, Header: response.Header}
	reply.Date, _ = http.ParseTime(response.Header.Get("Date"))
	reply.Body, err = io.ReadAll(io.LimitReader(response.Body, 1<<20))
	return reply, err
}

// AskNameServer sends one A query for a rooted name and returns the reply's code
// and whether it held an address. Go's resolver cannot ask one server alone.
func (h *Host) AskNameServer(ctx context.Context, server, name string) (dnsmessage.RCode, bool, error) {
	parsed, err := dnsmessage.NewName(name)
	if err != nil {
		return 0, false, err
	}
	query := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: uint16(rand.Uint32()), RecursionDesired: true},
		Questions: []dnsmessage.Question{{Name: parsed, Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}},
	}
	packet, err := query.Pack()
	if err != nil {
		return 0, false, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "udp", net.JoinHostPort(server, h.DNSPort))
	if err != nil {
		return 0, false, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := conn.Write(packet); err != nil {
		return 0, false, err
	}
	for buffer := make([]byte, 1500); ; {
		n, err := conn.Read(buffer)
		if err != nil {
			return 0, false, errors.Join(ctx.Err(), err)
		}
		var reply dnsmessage.Message
		if reply.Unpack(buffer[:n]) == nil && reply.ID == query.ID {
			return reply.RCode, len(reply.Answers) > 0, nil
		}
	}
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
