package nodetest

import "testing"

// K3sAgentAs is a K3sAgent whose unit has that name.
func K3sAgentAs(t testing.TB, unit string) *Node {
	t.Helper()
	n := supervised(t, "k3s", unit, "agent", "/var/lib/rancher/k3s")
	n.Boot(unit)
	return n
}
