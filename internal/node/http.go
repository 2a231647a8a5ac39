package node

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"time"
)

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
