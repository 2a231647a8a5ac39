package node

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"k8s-wizard/internal/facts"
)

// Egress is a proxy that an API server reaches the cluster through, by HTTP CONNECT.
type Egress struct {
	// Socket is set in place of URL for one on a unix socket.
	Socket string
	URL    *url.URL
	// These name the files of an https one.
	CA, Cert, Key string
}

// ErrNoTunnel means that the proxy itself did not answer.
var ErrNoTunnel = errors.New("egress selector")

// DialThrough asks the proxy for a connection to address.
func (h *Host) DialThrough(ctx context.Context, egress Egress, address string) (net.Conn, error) {
	conn, err := h.dialEgress(ctx, egress)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()
	// The API server names the target only in the request line.
	_, err = fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n", address)
	var response *http.Response
	if err == nil {
		response, err = http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // its body is the tunnel
	}
	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("CONNECT %s: %w", address, ctx.Err())
	case err != nil:
		err = fmt.Errorf("%w: %w", ErrNoTunnel, err)
	case response.StatusCode != http.StatusOK:
		err = fmt.Errorf("CONNECT %s: %s", address, response.Status)
	default:
		return conn, nil
	}
	conn.Close()
	return nil, err
}

// dialEgress shows the API server's certificate only to a proxy that its own CA file verifies.
func (h *Host) dialEgress(ctx context.Context, egress Egress) (conn net.Conn, err error) {
	if egress.Socket != "" {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", h.Path(egress.Socket))
	} else {
		conn, err = h.Dial(ctx, egress.URL.Host)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoTunnel, err)
	}
	if egress.Socket != "" || egress.URL.Scheme != "https" {
		return conn, nil
	}
	config, err := h.egressTLS(egress)
	if err != nil {
		conn.Close()
		return nil, err
	}
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, fmt.Errorf("%w: %w", ErrNoTunnel, err)
	}
	return secured, nil
}

func (h *Host) egressTLS(egress Egress) (*tls.Config, error) {
	content := make(map[string][]byte)
	for _, file := range []string{egress.CA, egress.Cert, egress.Key} {
		var err error
		if content[file], err = h.ReadFile(file); err != nil && file != "" {
			return nil, facts.ProblemOf(file, err)
		}
	}
	pair, err := tls.X509KeyPair(content[egress.Cert], content[egress.Key])
	if err != nil {
		return nil, facts.Because(facts.Malformed, egress.Cert, err)
	}
	config := &tls.Config{ServerName: egress.URL.Hostname(), Certificates: []tls.Certificate{pair}}
	if egress.CA != "" {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(content[egress.CA])
	}
	return config, nil
}
