package flows_test

import (
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/nodetest"
)

func TestAFactThatWasNotSavedCannotBeChecked(t *testing.T) {
	t.Parallel()
	look := nodetest.KubeadmWorker(t).NewRun(t.Context())
	flowtest.Walk(t, look, "")
	bundle := &facts.Bundle{Facts: look.Facts()}
	for key := range bundle.Facts {
		if key.Kind == string(facts.RuntimeState) {
			delete(bundle.Facts, key)
		}
	}
	report := flowtest.Walk(t, bundle, "")
	flowtest.WantSummary(t, report, "incomplete")
	problem := flowtest.CheckOf(t, report, "runtime-answers").Problem
	if problem == nil || problem.Reason != facts.NotRecorded {
		t.Errorf("problem is %v", problem)
	}
}

func TestNoFactHoldsASecret(t *testing.T) {
	t.Parallel()
	const secret = "zq8v4planted7wk2"
	for name, c := range map[string]struct {
		build flowtest.Builder
		// beside stands next to the secret, and shows that its place was read.
		beside string
	}{
		"a drop-in that a fix would edit": {flowtest.With(nodetest.CgroupMismatch, func(n *nodetest.Node) {
			n.Append(nodetest.DriverDropIn,
				`Environment="HTTPS_PROXY=http://ops:`+secret+`@proxy.test:3128" "REGISTRY_PASSWORD=`+secret+`"`)
		}), "proxy.test"},
		"daemon.json": {flowtest.With(nodetest.MovedDataRoot, func(n *nodetest.Node) {
			n.Replace(nodetest.DaemonJSON, `"log-driver"`, `"log-opts": {"splunk-token": "`+secret+`"}, "log-driver"`)
		}), "splunk-token"},
		"a container's arguments and environment": {flowtest.With(nodetest.RKE1Worker, func(n *nodetest.Node) {
			n.Docker.Add(nodetest.Container{
				Name: "kind_wren", Image: "rancher/rancher-agent:v2.6.9", Env: []string{"CATTLE_TOKEN=" + secret},
				Args: []string{
					"run.sh", "--server", "https://rancher.test", "--token", secret, "--worker", "--token=" + secret,
				},
			})
		}), "rancher.test"},
		"a log line": {flowtest.With(nodetest.KubeadmWorker, func(n *nodetest.Node) {
			n.Journal(nodetest.KubeletUnit, time.Hour, `"command failed" err="marker-one" args="--token=`+secret+`"`)
		}), "marker-one"},
		"a command's error": {flowtest.With(nodetest.KubeadmWorker, func(n *nodetest.Node) {
			n.Program("/usr/bin/journalctl", "#!/bin/sh\necho 'marker-two password="+secret+"' >&2\nexit 1\n")
		}), "marker-two"},
		"the API server's error": {
			flowtest.Hooked(func(w *nodetest.Webhook) { w.FailCalls("marker-three Authorization: Bearer " + secret) }),
			"marker-three",
		},
		"a kubeconfig that does not parse": {flowtest.With(nodetest.KubeadmWorker, func(n *nodetest.Node) {
			n.Append(nodetest.KubeletConf, "    token: {"+secret+": 1}")
		}), string(facts.Malformed)},
		"a kubeconfig's server": {flowtest.With(nodetest.KubeadmWorker, func(n *nodetest.Node) {
			n.Replace(nodetest.KubeletConf, "https://", "https://ops:"+secret+"@")
		}), "api-server"},
		"RKE1's cluster state": {nodetest.RKE1AllRoles, "via_cluster_state"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			saved := string(flowtest.Collect(t, c.build(t).NewRun(t.Context()), ""))
			if !strings.Contains(saved, c.beside) {
				t.Errorf("no fact holds %q", c.beside)
			}
			// The last is how a PEM block begins in base64.
			for _, leak := range []string{secret, "PRIVATE KEY", "LS0tLS1CRUdJTi"} {
				if at := strings.Index(saved, leak); at >= 0 {
					t.Errorf("a fact holds a secret: %s", saved[max(at-120, 0):at+len(leak)])
				}
			}
		})
	}
}
