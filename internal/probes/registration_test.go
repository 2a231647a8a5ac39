package probes_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/nodetest"
)

func TestTheNodesVersionCountsOnlyIfThisVeryKubeletReportedIt(t *testing.T) {
	t.Parallel()
	const reported, onDisk = "v1.27.9", "v1.27.4"
	for name, c := range map[string]struct {
		boot, running string
		ago           time.Duration
		want          string
	}{
		"it did":                     {"this", "kubelet", -time.Hour, reported},
		"it has stopped reporting":   {"this", "kubelet", time.Minute, onDisk},
		"another boot or host did":   {"other", "kubelet", -time.Hour, onDisk},
		"its file has been replaced": {"this", "kubelet (deleted)", -time.Hour, onDisk},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := nodetest.KubeadmWorker(t)
			n.Timeout = 10 * time.Minute
			n.Write("/proc/sys/kernel/random/boot_id", "this\n")
			n.Link(fmt.Sprintf("/proc/%d/exe", n.Unit(nodetest.KubeletUnit).PID), "../../usr/bin/"+c.running)
			n.API.Put(nodetest.NodePath, &corev1.Node{Status: corev1.NodeStatus{
				NodeInfo:   corev1.NodeSystemInfo{BootID: c.boot, KubeletVersion: reported},
				Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			}})
			n.API.RenewLease(c.ago)
			if got := ask(t, n, facts.ThisNode, facts.None{}).Version; got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestASlowAnswerDoesNotAgeTheHeartbeat(t *testing.T) {
	t.Parallel()
	n := nodetest.KubeadmWorker(t)
	n.Timeout = 10 * time.Minute
	n.API.Handle(http.MethodGet, nodetest.LeasePath, func(w http.ResponseWriter, _ *http.Request) {
		renewed := time.Now().UTC().Format(metav1.RFC3339Micro)
		time.Sleep(time.Second)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"spec": {"renewTime": %q}}`, renewed)
	})
	own := ask(t, n, facts.ThisNode, facts.None{}).OwnObject()
	if age := ask(t, n, facts.NodeObject, own).Heartbeat; age == nil {
		t.Error("no lease was read")
	} else if *age != 0 {
		t.Errorf("a lease renewed as it was read is %s old", *age)
	}
}
