package fixes

import (
	"archive/tar"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/docker/docker/pkg/stdcopy"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/plan"
)

const (
	proxyConfig = "/etc/nginx/nginx.conf"
	stockConfig = "http {}\n"
)

// dockerDaemon has one container, with one file.
type dockerDaemon struct {
	*testing.T
	mu       sync.Mutex
	header   tar.Header
	text     string
	restarts int
}

func (f fixture) serveDocker() *dockerDaemon {
	d := &dockerDaemon{T: f.T, text: stockConfig, header: tar.Header{Name: path.Base(proxyConfig), Mode: 0o640, Uid: 101, Gid: 102}}
	mux := http.NewServeMux()
	mux.HandleFunc("/_ping", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Api-Version", "1.41") })
	mux.HandleFunc("GET /v1.41/containers/proxy/archive", d.download)
	mux.HandleFunc("PUT /v1.41/containers/proxy/archive", d.upload)
	mux.HandleFunc("POST /v1.41/containers/proxy/restart", func(http.ResponseWriter, *http.Request) { d.restarts++ })
	mux.HandleFunc("POST /v1.41/containers/proxy/exec", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"Id": "e"}`) })
	mux.HandleFunc("POST /v1.41/exec/e/start", d.attach)
	mux.HandleFunc("GET /v1.41/exec/e/json", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"ExitCode": %d}`, strings.Count(d.text, "nonsense"))
	})
	f.must(os.MkdirAll(f.path(path.Dir(node.DockerSocket)), 0o700))
	listener, err := net.Listen("unix", f.path(node.DockerSocket))
	f.must(err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.mu.Lock()
		defer d.mu.Unlock()
		mux.ServeHTTP(w, r)
	})}
	go func() { _ = server.Serve(listener) }()
	f.Cleanup(func() { _ = server.Close() })
	return d
}

func (d *dockerDaemon) download(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("X-Docker-Container-Path-Stat", base64.StdEncoding.EncodeToString([]byte("{}")))
	archive := tar.NewWriter(w)
	d.header.Size = int64(len(d.text))
	_ = archive.WriteHeader(&d.header)
	_, _ = io.WriteString(archive, d.text)
	_ = archive.Close()
}

func (d *dockerDaemon) upload(_ http.ResponseWriter, r *http.Request) {
	archive := tar.NewReader(r.Body)
	header, err := archive.Next()
	if err != nil || path.Join(r.URL.Query().Get("path"), header.Name) != proxyConfig {
		d.Errorf("%s uploads %+v: %v", r.URL, header, err)
		return
	}
	text, _ := io.ReadAll(archive)
	d.header, d.text = *header, string(text)
}

func (d *dockerDaemon) attach(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		d.Error(err)
		return
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
	_, _ = io.WriteString(stdcopy.NewStdWriter(conn, stdcopy.Stderr), "nginx read: "+d.text)
}

func (d *dockerDaemon) want(text string, restarts int) {
	d.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.text != text || d.restarts != restarts {
		d.Errorf("the file holds %q after %d restarts, want %q after %d", d.text, d.restarts, text, restarts)
	}
	if h := d.header; h.Mode != 0o640 || h.Uid != 101 || h.Gid != 102 {
		d.Errorf("the file has mode %o and owner %d:%d", h.Mode, h.Uid, h.Gid)
	}
}

func proxyFix(text string) plan.Plan {
	return planOf(
		plan.Step{Action: &plan.Edit{
			File: facts.Location{Container: "proxy", Path: proxyConfig}, Before: previewed(stockConfig), Replace: &plan.Content{Text: text},
		}},
		plan.Step{Action: &plan.Test{Container: "proxy", Args: []string{"nginx", "-t"}}},
		plan.Do(plan.Restart, facts.Service{Container: "proxy"}),
	)
}

func TestAFileInAContainerIsEditedAndRestored(t *testing.T) {
	f := newFixture(t)
	docker := f.serveDocker()
	f.apply(proxyFix("stream {}\n"), quiet(), Done)
	docker.want("stream {}\n", 1)
	f.undo("")
	docker.want(stockConfig, 2)
}

func TestAnEditThatFailsItsTestIsRolledBack(t *testing.T) {
	f := newFixture(t)
	docker := f.serveDocker()
	record := f.apply(proxyFix("nonsense\n"), quiet(), RolledBack)
	if !strings.Contains(record.Failure.Detail, "nginx read: nonsense") {
		t.Errorf("it failed with %v", record.Failure)
	}
	docker.want(stockConfig, 0)
	f.undoRefused("", "refuse.nothing-to-undo")
}
