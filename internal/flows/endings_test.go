package flows_test

import (
	"testing"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/nodetest"
)

func TestEvidenceIsNotQuotedFromBeforeTheLastRecovery(t *testing.T) {
	t.Parallel()
	const gaveUp, rejected = `"command failed" err="failed to run Kubelet: long ago"`, `"Unable to register node with API server" err="long ago"`
	for id, c := range map[string]struct {
		line  string
		fault func(*nodetest.Node)
	}{
		"kubelet-running": {gaveUp, func(n *nodetest.Node) { n.Docker.StopContainer("kubelet") }},
		"node-registered": {rejected, flowtest.Unregistered},
	} {
		n := flowtest.With(nodetest.RKE1Worker, c.fault)(t)
		n.Docker.Log("kubelet", time.Hour, c.line)
		if evidence := flowtest.CheckOf(t, n.Diagnose(diagnosis.NotSure, ""),
			id).Evidence; !flowtest.Quotes(evidence, "long ago") {
			t.Errorf("%s does not quote the last failure: %+v", id, evidence)
		}
		n.Docker.Log("kubelet", 50*time.Minute, registered)
		if evidence := flowtest.CheckOf(t, n.Diagnose(diagnosis.NotSure, ""),
			id).Evidence; flowtest.Quotes(evidence, "long ago") {
			t.Errorf("%s quotes a failure that has ended: %+v", id, evidence)
		}
	}
}

func TestAWaitingPodIsNotBlamedOnAnOldSandbox(t *testing.T) {
	t.Parallel()
	n := nodetest.KubeadmControlPlane(t)
	n.CRI.Set(func(s *nodetest.CRIState) { s.Pods = nil })
	n.Journal(nodetest.KubeletUnit, 3*time.Hour, `"CreatePodSandbox for pod failed" err="long ago" pod="shop/cart-1"`)
	result := flowtest.CheckOf(t, n.Diagnose(diagnosis.NotSure, ""), "pods-start")
	if result.Status != diagnosis.Failed || flowtest.Quotes(result.Evidence, "long ago") {
		t.Errorf("pods-start gave %+v", result)
	}
}

func TestLaterSuccessesEndWhatTheyProve(t *testing.T) {
	t.Parallel()
	at := func(minute int, text string) string {
		return `time="` + flowtest.LogStart.Add(time.Duration(minute)*time.Minute).
			Format(time.RFC3339) + `" ` + text + "\n"
	}
	outage := at(0, `level=warning msg="Failed to retrieve configmap full-cluster-state using kubectl" attempt=1 `+
		`err="exit status 1: The connection to the server 127.0.0.1:6443 was refused - did you specify the right host or port?\n"`) +
		at(1, `level=warning msg="Checking member health failed from etcd member" `+
			`data="dial tcp 192.0.2.4:2379: connect: connection refused\n192.0.2.4:2379 is unhealthy: failed to commit proposal: context deadline exceeded"`)
	stateSaved := at(5,
		`level=info msg="Successfully written state file content to file" filepath=/etc/kubernetes/a_etcd.rkestate`)
	snapshot := at(5, `level=info msg="Created local backup" name=a_etcd runtime=90ms`)
	noSubnet := flowtest.Logged(0, "k3s",
		`"Failed to create sandbox for pod" err="plugin type=\"flannel\" failed (add): open /run/flannel/subnet.env: no such file or directory"`)
	noCalico := flowtest.Logged(0, "k3s",
		`"Failed to create sandbox for pod" err="stat /var/lib/calico/nodename: no such file or directory"`)
	flannelUp := flowtest.Logged(2*time.Second, "k3s",
		`level=info msg="Wrote flannel subnet file to /run/flannel/subnet.env"`)
	for name, c := range map[string]struct{ log, want string }{
		"rolling snapshots work again": {
			outage + stateSaved + snapshot,
			"resolved etcd-stopped; resolved etcd-quorum-lost; resolved server-unreachable",
		},
		"only etcd is back": {
			outage + snapshot, "likely server-unreachable; resolved etcd-stopped; resolved etcd-quorum-lost",
		},
		"flannel has started":        {noSubnet + flannelUp, "resolved cni-not-ready"},
		"flannel has not":            {noSubnet, "likely cni-not-ready"},
		"Canal's other half has not": {noSubnet + noCalico + flannelUp, "likely cni-not-ready"},
	} {
		if got := flowtest.ReadingSummary(flowtest.Explain(t, c.log)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}
