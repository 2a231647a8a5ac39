package nodetest

import (
	"net"
	"sync/atomic"

	"golang.org/x/net/dns/dnsmessage"
)

// DNS is the only name server in the node's resolv.conf. It knows no name.
type DNS struct{ silent atomic.Bool }

// Silence makes it drop every query.
func (d *DNS) Silence() { d.silent.Store(true) }

func (n *Node) startDNS() {
	conn, err := net.ListenPacket("udp", n.Loopback+":0")
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() { conn.Close() })
	n.DNS = new(DNS)
	_, n.Host.DNSPort, _ = net.SplitHostPort(conn.LocalAddr().String())
	// Silence then takes a second to measure, and adds up to 25 for a lookup.
	n.Write("/etc/resolv.conf",
		"nameserver "+n.Loopback+"\nsearch a.test b.test c.test d.test\noptions timeout:1 attempts:5\n")
	go n.DNS.serve(conn)
}

func (d *DNS) serve(conn net.PacketConn) {
	for buffer := make([]byte, 1500); ; {
		size, client, err := conn.ReadFrom(buffer)
		if err != nil {
			return
		}
		var message dnsmessage.Message
		if d.silent.Load() || message.Unpack(buffer[:size]) != nil {
			continue
		}
		message.Response, message.RCode = true, dnsmessage.RCodeNameError
		if packet, err := message.Pack(); err == nil {
			_, _ = conn.WriteTo(packet, client) // a lost reply is silence
		}
	}
}
