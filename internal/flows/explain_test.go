package flows_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/logs"
)

func explain(t *testing.T, text string) flows.Reading {
	t.Helper()
	return flows.BuiltIn().Explain([]logs.Result{scan(t, text, flows.BuiltIn().LogSignatures()...)})
}

func told(r flows.Reading) string {
	return strings.TrimPrefix(summary(flows.Report{Findings: r.Findings, Warnings: r.Warnings, Resolved: r.Resolved}), "; ")
}

var logStart = time.Date(2024, 3, 9, 2, 0, 0, 0, time.UTC)

// logged is a line of the journal, written that long after logStart.
func logged(after time.Duration, writer, text string) string {
	return fmt.Sprintf("%s ash %s[40]: %s\n", logStart.Add(after).Format("2006-01-02T15:04:05-0700"), writer, text)
}

func chatter(after time.Duration) string {
	return strings.Repeat(logged(after, "kubelet", `"SyncLoop (PLEG): event for pod" pod="shop/cart-1"`), 30)
}

const (
	swapRefused  = `"command failed" err="failed to run Kubelet: running with swap on is not supported"`
	kubeletUp    = `I0309 02:00:00.100000 40 server.go:1231] "Started kubelet"`
	apiRefused   = `Get "https://192.0.2.4:6443/api/v1/nodes/ash": dial tcp 192.0.2.4:6443: connect: connection refused`
	apiLate      = `Get "https://192.0.2.4:6443/api/v1/nodes/ash": context deadline exceeded`
	apiReset     = `Get "https://192.0.2.4:6443/api/v1/nodes/ash": read tcp 192.0.2.9:4410->192.0.2.4:6443: read: connection reset by peer`
	registered   = `"Successfully registered node" node="ash"`
	noNetwork    = `"Container runtime network not ready" networkReady="NetworkPluginNotReady"`
	badSysctl    = `"Failed to start ContainerManager" err="invalid kernel flag: kernel/panic, expected value: 10, actual value: 0"`
	slowSync     = `{"level":"warn","msg":"slow fdatasync","took":"2.4s"}`
	slowRequest  = `{"level":"warn","msg":"apply request took too long","took":"412ms"}`
	callToGate   = `failed calling webhook "gate": Post "https://gate.policy.svc:443/check": `
	callToSigner = `failed calling webhook "signer": Post "https://signer.certs.svc:443/check": `
)

func TestLogsAreWeighed(t *testing.T) {
	t.Parallel()
	kubelet := func(after time.Duration, text string) string { return logged(after, "kubelet", text) }
	for name, tc := range map[string]struct{ log, want string }{
		"a fault":                         {kubelet(0, swapRefused), "confirmed swap-enabled"},
		"a fault, then recovery":          {kubelet(0, swapRefused) + kubelet(time.Minute, kubeletUp), "resolved swap-enabled"},
		"recovery without stamps":         {swapRefused + "\n" + kubeletUp, "resolved swap-enabled"},
		"a fault that came back":          {kubelet(0, swapRefused) + kubelet(time.Minute, kubeletUp) + kubelet(time.Hour, swapRefused), "confirmed swap-enabled"},
		"a journal printed newest first":  {kubelet(time.Hour, swapRefused) + kubelet(0, kubeletUp), "confirmed swap-enabled"},
		"systemd's word is no recovery":   {kubelet(0, swapRefused) + logged(time.Second, "systemd", "Started kubelet: The Kubernetes Node Agent."), "confirmed swap-enabled"},
		"a crash loop cut off mid-start":  {kubelet(0, badSysctl) + kubelet(10*time.Second, kubeletUp), "confirmed kernel-defaults-protected"},
		"silence is no recovery":          {kubelet(0, swapRefused) + chatter(time.Hour), "confirmed swap-enabled"},
		"a fault of days ago":             {kubelet(0, swapRefused) + chatter(72*time.Hour), "possible swap-enabled"},
		"a post quoting two days":         {kubelet(0, swapRefused) + kubelet(72*time.Hour, "SyncLoop"), "confirmed swap-enabled"},
		"start-up noise, still going":     {chatter(0) + kubelet(time.Hour, apiRefused), "likely server-unreachable"},
		"start-up noise, then registered": {kubelet(0, apiRefused) + kubelet(time.Second, registered), "resolved server-unreachable"},
		"start-up noise that stopped":     {kubelet(0, apiRefused) + chatter(time.Hour), "possible server-unreachable"},
		"a server that never answered":    {kubelet(0, apiLate), "likely server-unreachable"},
		"a server that answered before":   {kubelet(0, registered) + kubelet(time.Minute, apiLate), "possible server-unreachable"},
		"a server that only resets":       {kubelet(0, apiReset), "likely server-unreachable"},
		"a reset after it had answered":   {kubelet(0, registered) + kubelet(time.Minute, apiReset), "possible server-unreachable"},
		"a server that has gone since":    {kubelet(0, registered) + kubelet(time.Minute, apiRefused), "likely server-unreachable"},
		"another program's words":         {logged(0, "cart", "Failed to initialize CSINode after retrying"), ""},
		"one slow sync":                   {slowSync, "possible etcd-slow-disk"},
		"sustained slow syncs":            {strings.Repeat(slowSync+"\n", 3), "likely etcd-slow-disk"},
		"two slow requests":               {strings.Repeat(slowRequest+"\n", 2), ""},
		"a risk":                          {`FLAG: --feature-gates="CSIMigration=false"`, "warning csimigration-disabled"},
		"a root outranks louder symptoms": {
			strings.Repeat(kubelet(0, noNetwork)+kubelet(0, apiRefused), 9) + kubelet(0, "expected cgroupsPath to be of format"),
			"confirmed cgroup-driver-mismatch; likely server-unreachable from cgroup-driver-mismatch; likely cni-not-ready from server-unreachable",
		},
		"a guess explains nothing": {"[WARNING Firewalld]: firewalld is active\n" + apiRefused, "likely server-unreachable; possible firewall-blocks-port"},
		"a symptom follows its surest cause": {
			callToGate + proxyFailure + "\n" + callToGate + "context deadline exceeded\n" + callToGate + `no endpoints available for service "gate"`,
			"confirmed webhook-no-endpoints; likely webhook-unreachable from webhook-no-endpoints; likely webhook-proxy-dial-failed from webhook-no-endpoints",
		},
		"two webhooks are two faults": {
			callToSigner + proxyFailure + "\n" + callToGate + `no endpoints available for service "gate"`,
			"confirmed webhook-no-endpoints; likely webhook-proxy-dial-failed",
		},
	} {
		if got := told(explain(t, tc.log)); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, tc.want)
		}
	}
}

func TestLogsAreWeighedTogether(t *testing.T) {
	t.Parallel()
	type file struct{ name, text string }
	fault, recovery := logged(0, "kubelet", swapRefused), logged(time.Hour, "kubelet", kubeletUp)
	// nginx logs nothing when its upstream is back.
	proxy := file{"log/nginx-proxy", logged(time.Second, "nginx", `[error] 7#7: *3 connect() failed (111: Connection refused) while connecting to upstream, server: 0.0.0.0:6443`)}
	for name, tc := range map[string]struct {
		files []file
		want  string
	}{
		"a rotated log":                   {[]file{{"log/kubelet.log", recovery}, {"log/kubelet.log.1", fault}}, "resolved swap-enabled"},
		"another node's recovery":         {[]file{{"birch/kubelet.log", recovery}, {"ash/kubelet.log", fault}}, "confirmed swap-enabled"},
		"a proxy that the kubelet passed": {[]file{proxy, {"log/kubelet", logged(time.Minute, "kubelet", registered)}}, "resolved proxy-upstream-wrong; resolved server-unreachable"},
		"a proxy that has failed since":   {[]file{proxy, {"log/kubelet", logged(0, "kubelet", registered)}}, "likely proxy-upstream-wrong; likely server-unreachable from proxy-upstream-wrong"},
		"no stamps to order files by":     {[]file{{"a", swapRefused}, {"b", kubeletUp}}, "confirmed swap-enabled"},
		"noise at the end of a dead log":  {[]file{{"old/0.log", logged(0, "kubelet", apiRefused)}, {"new/0.log", chatter(time.Hour)}}, "possible server-unreachable"},
	} {
		var results []logs.Result
		for _, f := range tc.files {
			result := scan(t, f.text, flows.BuiltIn().LogSignatures()...)
			result.Name = f.name
			results = append(results, result)
		}
		if got := told(flows.BuiltIn().Explain(results)); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, tc.want)
		}
	}
}

func TestRepeatsFoldIntoACountAndASpan(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	for i := range 50 {
		log.WriteString(logged(time.Duration(i)*time.Second, "kubelet", swapRefused))
	}
	f := explain(t, log.String()).Findings[0]
	if len(f.Evidence) != 1 || len(f.Guide) == 0 {
		t.Fatalf("%d pieces of evidence and %d steps", len(f.Evidence), len(f.Guide))
	}
	if r := f.Evidence[0].Repeats; r.Count != 50 || !r.First.Equal(logStart) || !r.Last.Equal(logStart.Add(49*time.Second)) {
		t.Errorf("got %+v", r)
	}
}

func TestAHostFromALogIsNeverAFlag(t *testing.T) {
	t.Parallel()
	if f := explain(t, strings.Replace(noDialer, "203.0.113.7", "--rm", 1)).Findings[0]; f.Host != "" {
		t.Errorf("host %q", f.Host)
	}
}
