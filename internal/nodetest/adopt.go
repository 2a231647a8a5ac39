package nodetest

import (
	"os"
	"strings"

	"k8s-wizard/internal/node"
)

const hostVariable = "WIZARD_TEST_HOST"

// Variable is the entry of the environment by which another process adopts this node.
func (n *Node) Variable() string {
	return hostVariable + "=" + n.Loopback + " " + n.Host.DNSPort + " " + n.Host.Root
}

// Adopt is the host that this process was given so.
func Adopt() (*node.Host, bool) {
	words := strings.SplitN(os.Getenv(hostVariable), " ", 3)
	if len(words) < 3 {
		return nil, false
	}
	host := HostAt(words[2])
	host.DNSPort = words[1]
	confineDialling(host, words[0])
	return host, true
}
