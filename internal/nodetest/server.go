package nodetest

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"path"
	"slices"
	"sync"
	"sync/atomic"
)

// Server is an HTTP daemon that can stop, hang and come back at the same address.
type Server struct {
	// Addr is its host and port, or its socket.
	Addr string

	n       *Node
	network string
	tls     *tls.Config
	handler http.Handler
	hung    atomic.Bool
	dialled atomic.Int64

	mu       sync.Mutex
	running  *http.Server
	listener net.Listener
	requests []string
}

func (n *Node) serve(listener net.Listener, config *tls.Config, handler http.Handler) *Server {
	s := &Server{
		Addr: listener.Addr().String(), n: n, network: listener.Addr().Network(), tls: config, handler: handler,
	}
	s.accept(listener)
	n.t.Cleanup(s.Stop)
	return s
}

func (n *Node) listen(network, address string) net.Listener {
	listener, err := net.Listen(network, address)
	if err != nil {
		n.t.Fatal(err)
	}
	return listener
}

func (n *Node) listenTCP() net.Listener { return n.listen("tcp", n.Loopback+":0") }

func (n *Node) listenUnix(socket string) net.Listener {
	n.Mkdir(path.Dir(socket))
	return n.listen("unix", n.Host.Path(socket))
}

// Listen starts a server on the node's loopback address that answers nothing of use.
func (n *Node) Listen() *Server { return n.serve(n.listenTCP(), nil, http.NotFoundHandler()) }

// ListenAt does the same at one address.
func (n *Node) ListenAt(address string) {
	n.serve(n.listen("tcp", address), nil, http.NotFoundHandler())
}

func (s *Server) accept(listener net.Listener) {
	s.listener = listener
	if s.tls != nil {
		listener = tls.NewListener(listener, s.tls)
	}
	server := &http.Server{
		Handler: http.HandlerFunc(s.handle), ErrorLog: log.New(io.Discard, "", 0),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				s.dialled.Add(1)
			}
		},
	}
	server.Protocols = new(http.Protocols)
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	s.running = server
	go func() { _ = server.Serve(listener) }() // it ends only by Stop
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.Method+" "+r.URL.RequestURI())
	s.mu.Unlock()
	if s.hung.Load() {
		<-r.Context().Done()
		return
	}
	s.handler.ServeHTTP(w, r)
}

// Stop makes it refuse connections.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != nil {
		s.running.Close()
		s.listener.Close() // Serve may not have taken it over yet
		s.running = nil
	}
}

// Start brings a stopped server back.
func (s *Server) Start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != nil {
		return
	}
	listener, err := net.Listen(s.network, s.Addr)
	if s.n.check(err); err == nil {
		s.accept(listener)
	}
}

// Hang makes it take requests and never answer.
func (s *Server) Hang() { s.hung.Store(true) }

// Dialled counts the connections it has accepted.
func (s *Server) Dialled() int { return int(s.dialled.Load()) }

// Requests lists each request's method and URI.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func reply[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have hung up
}
