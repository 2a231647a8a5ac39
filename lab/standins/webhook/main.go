// Command webhook stands in for rancher-webhook, over TLS on port 9443. It admits everything but
// what reaches /deny, converts between versions that are alike, and serves an empty aggregated API.
// SIGUSR1 makes it refuse connections while the process, and so its pod, stays up.
package main

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

type object = map[string]json.RawMessage

// review is an AdmissionReview or a ConversionReview.
type review struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Request    *request `json:"request,omitempty"`
	Response   *verdict `json:"response,omitempty"`
}

type request struct {
	UID               string          `json:"uid"`
	DesiredAPIVersion json.RawMessage `json:"desiredAPIVersion"`
	Objects           []object        `json:"objects"`
}

type verdict struct {
	UID       string            `json:"uid"`
	Allowed   bool              `json:"allowed"`
	Converted []object          `json:"convertedObjects,omitempty"`
	Result    map[string]string `json:"result,omitempty"`
}

func answer(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		review
		// A ConversionReview comes with an empty response, of another shape.
		Response json.RawMessage `json:"response"`
	}
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil || asked.Request == nil {
		http.Error(w, "not a review", http.StatusBadRequest)
		return
	}
	rev := asked.review
	rev.Response = &verdict{UID: rev.Request.UID, Allowed: r.URL.Path != "/deny", Converted: rev.Request.Objects, Result: map[string]string{"status": "Success"}}
	for _, converted := range rev.Response.Converted {
		converted["apiVersion"] = rev.Request.DesiredAPIVersion
	}
	rev.Request = nil
	reply(w, rev)
}

func discover(w http.ResponseWriter, r *http.Request) {
	groupVersion := strconv.Quote(r.PathValue("group") + "/" + r.PathValue("version"))
	reply(w, json.RawMessage(`{"kind":"APIResourceList","apiVersion":"v1","resources":[],"groupVersion":`+groupVersion+`}`))
}

func reply[Body review | json.RawMessage](w http.ResponseWriter, body Body) {
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(body); err != nil {
		log.Print(err)
	}
}

func main() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1, syscall.SIGTERM)

	megabytes, _ := strconv.Atoi(os.Getenv("CACHE_MB")) // unset, it takes none
	log.Printf("filling a cache of %d MB", megabytes)
	cache := bytes.Repeat([]byte{1}, megabytes<<20)
	defer runtime.KeepAlive(cache)

	pair, err := certificate()
	if err != nil {
		log.Panic(err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("GET /apis/{group}/{version}", discover)
	routes.HandleFunc("POST /", answer)
	server := &http.Server{Addr: ":9443", Handler: routes, ReadHeaderTimeout: time.Minute, TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}}}
	go func() {
		log.Print("listening on ", server.Addr)
		if err := server.ListenAndServeTLS("", ""); !errors.Is(err, http.ErrServerClosed) {
			log.Fatal(err)
		}
	}()

	for <-signals == syscall.SIGUSR1 {
		if err := server.Close(); err != nil {
			log.Panic(err)
		}
	}
}
