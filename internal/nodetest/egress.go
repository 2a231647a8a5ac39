package nodetest

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// EgressConfig is where k3s keeps its egress selector's configuration.
const EgressConfig = "/var/lib/rancher/k3s/server/etc/egress-selector-config.yaml"

// RunAPIServer adds the API server's process, with those flags.
func (n *Node) RunAPIServer(flags ...string) {
	for _, running := range n.Host.ProcessesNamed("kube-apiserver") {
		n.Kill(running.PID)
	}
	n.Spawn(1, time.Hour, append([]string{"kube-apiserver"}, flags...)...)
}

// AddEgress starts a CONNECT proxy that wants a client certificate, and writes EgressConfig for it.
// leadsTo gives the address that it really dials, or nothing for one that it has no way to.
func (n *Node) AddEgress(leadsTo func(address string) string) *Server {
	ca := n.issue("egress-ca", nil)
	client := n.issue("system:apiserver", ca)
	server := n.serve(n.listenTCP(), n.serverTLS(ca, tls.RequireAndVerifyClientCert),
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			far, err := n.Host.Dial(r.Context(), leadsTo(r.RequestURI))
			if err != nil {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			near, _, err := http.NewResponseController(w).Hijack()
			n.check(err)
			_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
			go pipe(far, near)
			pipe(near, far)
		}))
	n.Write("/egress/ca.crt", ca.certPEM())
	n.Write("/egress/client.crt", client.certPEM())
	n.Write("/egress/client.key", client.keyPEM())
	n.Write(EgressConfig,
		fmt.Sprintf(`{"kind":"EgressSelectorConfiguration",`+
			`"egressSelections":[{"name":"cluster","connection":{"proxyProtocol":"HTTPConnect",`+
			`"transport":{"tcp":{"url":"https://%s","tlsConfig":{"caBundle":"/egress/ca.crt",`+
			`"clientKey":"/egress/client.key","clientCert":"/egress/client.crt"}}}}}]}`, server.Addr))
	return server
}

func pipe(to, from net.Conn) {
	_, _ = io.Copy(to, from) // either end may hang up
	to.Close()
}

// Mute returns an address that takes connections and answers none. With smallOnly, it does turn a short message away.
func (n *Node) Mute(smallOnly bool) string {
	listener := n.listenTCP()
	n.t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				if size, _ := conn.Read(make([]byte, 4096)); size > 100 || !smallOnly {
					_, _ = io.Copy(io.Discard, conn)
				}
			}()
		}
	}()
	return listener.Addr().String()
}
