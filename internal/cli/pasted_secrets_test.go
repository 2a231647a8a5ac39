package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/nodetest"
)

// Each secret is a plain word, so only the form around it gives it away.
const (
	proxyLogin  = `http://OFFICE\li:plantedproxy@proxy.test:3128`
	pastedForms = "Cannot connect to the Docker daemon\n" +
		"[2026/03/09 02:00:01] ExecStart=/usr/local/bin/k3s \\\n\n[2026/03/09 02:00:01] \t'--token' \\\n\n[2026/03/09 02:00:01] \t'plantedstamped' \\\n" +
		"> kind: Secret\n> data:\n>   any: plantedquoted\n" +
		"    41\t- value: plantednumbered\n    42\t  name: DB_PASSWORD\n" +
		"账号/密码：ops/plantedchinese\n“password”: “plantedcurly”\necho plantedpiped | docker login --password-stdin\n" +
		"HTTP_PROXY=" + proxyLogin + "\n"
)

func TestPastedSecretsPassNoWayOut(t *testing.T) {
	n := nodetest.CgroupMismatch(t)
	n.Append(nodetest.DriverDropIn, `Environment="HTTPS_PROXY=`+proxyLogin+`" "NO_PROXY=*" "ETCDCTL_USER=root:plantedetcd"`)
	log := filepath.Join(t.TempDir(), "log")
	if err := os.WriteFile(log, []byte(nodetest.SandboxFailure+" via "+proxyLogin+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	pasted := "error=" + pastedForms
	for _, way := range []struct {
		name, input string
		args        []string
		// shows proves that the text came this way at all.
		shows string
	}{
		{"filter", pastedForms, []string{"redact"}, "'[redacted]' \\"},
		{"evidence", "", []string{"explain", log}, "li:[redacted]@"},
		{"evidence in JSON", "", []string{"explain", "--format", "json", log}, "li:[redacted]@"},
		{"bundle", "", []string{"collect", "--answer", pasted}, "ops/[redacted]"},
		{"post", "2\n2\n1\ne\n2\n\n", []string{"--plain", "--read-only", "--answer", pasted}, "ops/[redacted]"},
		{"note", "", []string{"export", "--note", strings.ReplaceAll(pastedForms, "ops/", "dev/")}, "dev/"},
		{"preview", "", []string{"fix", cgroup, "--dry-run"}, "ETCDCTL_USER=root:[redacted]"},
	} {
		r := runWith(t, n, strings.NewReader(way.input), time.Minute, way.args...)
		if leaks := regexp.MustCompile(`.{0,60}planted\w+`).FindAllString(r.stdout+r.stderr, 5); leaks != nil || !strings.Contains(r.stdout, way.shows) {
			t.Errorf("%s: %q in %s", way.name, leaks, r)
		}
	}
}
