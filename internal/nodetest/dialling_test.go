package nodetest_test

import (
	"errors"
	"syscall"
	"testing"

	"k8s-wizard/internal/nodetest"
)

func TestANameServerIsAskedThroughTheHostsDialer(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t)
	n.Host.Dialer.Control = func(string, string, syscall.RawConn) error { return syscall.ENETUNREACH }
	if _, _, err := n.Host.AskNameServer(t.Context(), n.Loopback, "ash."); !errors.Is(err, syscall.ENETUNREACH) {
		t.Errorf("the query went past the dialer that confines a stand-in: %v", err)
	}
}
