package flows_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/logs"
)

func TestNoSignatureCountsForAnotherProgram(t *testing.T) {
	t.Parallel()
	all := samples(t)
	for _, signature := range flows.BuiltIn().LogSignatures() {
		if slices.Contains(signature.Components, "") || slices.Contains(signature.Components, logs.Workload) {
			continue
		}
		set := logs.Compile([]logs.Signature{signature})
		for _, line := range all[signature.ID].lines {
			if _, message, hasWriter := strings.Cut(line, "[40]: "); hasWriter {
				line = message
			}
			quoted, _ := json.Marshal(line) // a string always encodes
			for name, tc := range map[string]struct{ log, file string }{
				"a daemon":                          {logged(0, "metricbeat", line), ""},
				"a daemon in a file named for etcd": {logged(0, "metricbeat", line), "etcd"},
				"a pod":                             {line, logs.PodWriter("shop", "etcd")},
				"a pod that passes on a line":       {logged(0, "kubelet", line), logs.Workload},
				"a pod in Docker's journal":         {`{"MESSAGE":` + string(quoted) + `,"CONTAINER_NAME":"k8s_etcd_db-0_shop_0a1b_0"}`, ""},
			} {
				if got, _ := set.Scan(strings.NewReader(tc.log), logs.Options{Component: tc.file, Presumed: true}); len(got.Matches) > 0 {
					t.Errorf("%s counts for %s: %s", signature.ID, name, line)
				}
			}
		}
	}
}

func TestALineIsWeighedByWhoWroteIt(t *testing.T) {
	t.Parallel()
	const expired = `": x509: certificate has expired or is not yet valid`
	for name, tc := range map[string]struct{ log, want string }{
		"the kubelet's certificate":    {logged(0, "kubelet", `Get "https://192.0.2.4:6443/api/v1/nodes`+expired), "likely cert-expired"},
		"a daemon's":                   {logged(0, "telegraf", `Post "https://metrics.example/write`+expired), ""},
		"an unknown writer and server": {`Post "https://metrics.example/write` + expired, "possible cert-expired"},
		"the API's answer to a client": {logged(0, "argocd", callToGate+`no endpoints available for service "gate"`), "confirmed webhook-no-endpoints"},
		"recovery, newest first":       {logged(time.Minute, "kubelet", kubeletUp) + logged(0, "kubelet", swapRefused), "resolved swap-enabled"},
	} {
		if got := told(explain(t, tc.log)); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, tc.want)
		}
	}
}
