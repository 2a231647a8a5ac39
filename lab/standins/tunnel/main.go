// Command tunnel stands in for the proxy in RKE2's supervisor: it takes the API server's
// CONNECT requests on 127.0.0.1:9345, and answers 503 when it cannot dial, as RKE2 did in 2023.
// Its arguments are the files of its CA, its certificate and its key.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

func connect(w http.ResponseWriter, r *http.Request) {
	far, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(r.Context(), "tcp", r.RequestURI)
	if err != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	defer far.Close()
	near, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		log.Print(err)
		return
	}
	defer near.Close()
	// Either end may hang up at any time, which ends the tunnel and is no error.
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(far, near)
		far.Close()
	}()
	_, _ = io.Copy(near, far)
}

func main() {
	ca, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM(ca)
	server := &http.Server{
		Addr: "127.0.0.1:9345", Handler: http.HandlerFunc(connect), ReadHeaderTimeout: time.Minute, Protocols: new(http.Protocols),
		TLSConfig: &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients},
	}
	server.Protocols.SetHTTP1(true)
	log.Fatal(server.ListenAndServeTLS(os.Args[2], os.Args[3]))
}
