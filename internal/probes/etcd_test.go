package probes_test

import (
	"net"
	"testing"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/nodetest"
)

// hangingUp is a member that drops each caller once it has spoken. One that dies closes its socket first.
func hangingUp(t *testing.T, n *nodetest.Node, scheme string, dies bool) facts.EtcdEndpoint {
	t.Helper()
	listener, err := net.Listen("tcp", n.Loopback+":0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_, _ = conn.Read(make([]byte, 1)) // what stays unread makes the close a reset
			if dies {
				listener.Close()
			}
			conn.Close()
		}
	}()
	return n.WriteKeyPair("/etc/ssl/etcd", n.Loopback).At(scheme + "://" + listener.Addr().String())
}

func TestAMemberThatDiesWhileAskedIsDown(t *testing.T) {
	t.Parallel()
	n := nodetest.KubeadmWorker(t)
	for _, scheme := range []string{"http", "https"} {
		if status := ask(t, n, facts.EtcdStatus, hangingUp(t, n, scheme, true)); status.Listening {
			t.Errorf("%s: status %+v", scheme, status)
		}
		if health := ask(t, n, facts.EtcdHealth, hangingUp(t, n, scheme, true)); health.Listening {
			t.Errorf("%s: health %+v", scheme, health)
		}
	}
}

func TestAMemberThatHangsUpAndLivesIsNotTakenForDown(t *testing.T) {
	t.Parallel()
	n := nodetest.KubeadmWorker(t)
	for _, scheme := range []string{"http", "https"} {
		member, look := hangingUp(t, n, scheme, false), n.NewRun(t.Context())
		if status, err := facts.EtcdStatus.Ask(look, member); !facts.Is(err, facts.Failed) {
			t.Errorf("%s: status %+v, %v", scheme, status, err)
		}
		if health, err := facts.EtcdHealth.Ask(look, member); !facts.Is(err, facts.Failed) {
			t.Errorf("%s: health %+v, %v", scheme, health, err)
		}
	}
}
