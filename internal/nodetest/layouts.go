package nodetest

import (
	"net/http"
	"testing"
)

// K3sAgentAs is a K3sAgent whose unit has that name.
func K3sAgentAs(t testing.TB, unit string) *Node {
	t.Helper()
	n := supervised(t, "k3s", unit, "agent", "/var/lib/rancher/k3s")
	n.Boot(unit)
	return n
}

// AnotherAPIServer serves the same cluster on another port, and goes on when API stops.
func (n *Node) AnotherAPIServer() *Server {
	return n.serve(n.listenTCP(), n.API.tls, http.HandlerFunc(n.API.answer))
}
