package node

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"

	"golang.org/x/net/dns/dnsmessage"
)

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
	conn, err := h.Dialer.DialContext(ctx, "udp", net.JoinHostPort(server, h.DNSPort))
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
