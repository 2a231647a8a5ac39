package node

import (
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"
)

// sharedHandshake holds requests back until the first has a connection, which HTTP/2 lets them share.
// Left alone, net/http would shake hands once for each, at a cost to the server too.
type sharedHandshake struct {
	transport http.RoundTripper
	begun     atomic.Bool
	ended     chan struct{}
}

func shareHandshake(transport http.RoundTripper) *sharedHandshake {
	return &sharedHandshake{transport: transport, ended: make(chan struct{})}
}

func (s *sharedHandshake) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if !s.begun.Swap(true) {
		end := sync.OnceFunc(func() { close(s.ended) })
		defer end()
		return s.transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			GotConn: func(httptrace.GotConnInfo) { end() },
		})))
	}
	// Most of its time stays its own, so that it can still learn why no connection opens.
	patience := time.Second
	if deadline, bounded := ctx.Deadline(); bounded {
		patience = time.Until(deadline) / 10
	}
	select {
	case <-s.ended:
	case <-ctx.Done():
	case <-time.After(patience):
	}
	return s.transport.RoundTrip(request)
}
