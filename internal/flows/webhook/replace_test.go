package webhook_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/webhook"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
)

// stranded has the webhook's pod unready, on a node whose Ready condition has been so for that long.
func stranded(status corev1.ConditionStatus, message string, since time.Duration) flowtest.Builder {
	return flowtest.WithWebhook(func(n *nodetest.Node, w *nodetest.Webhook) {
		w.Wait("")
		n.API.Put("/api/v1/nodes/birch", &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
			{
				Type: corev1.NodeReady, Status: status, Message: message,
				LastTransitionTime: metav1.NewTime(time.Now().Add(-since)),
			},
		}}})
	})
}

// amend changes a stored object.
func amend[Object any, Pointer interface {
	*Object
	metav1.Object
}](at string, change func(Pointer)) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		object := nodetest.Stored[Object](n.API, at)
		change(&object)
		n.API.Put(at, Pointer(&object))
	}
}

func TestAPodIsMovedOnlyOffANodeThatStaysDownToOneThatTakesIt(t *testing.T) {
	t.Parallel()
	down := stranded(corev1.ConditionUnknown, "Kubelet stopped posting node status.", 2*time.Minute)
	otherNode := func(change func(*corev1.Node)) func(*nodetest.Node) { return amend(nodetest.NodePath, change) }
	pod := func(change func(*corev1.Pod)) func(*nodetest.Node) { return amend(nodetest.WebhookPodPath, change) }
	tainted := otherNode(func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
	})
	for name, c := range map[string]struct {
		build   flowtest.Builder
		refusal string
	}{
		"silent for two minutes":   {down, ""},
		"NotReady for two minutes": {stranded(corev1.ConditionFalse, "container runtime is down", 2*time.Minute), ""},
		"Ready":                    {stranded(corev1.ConditionTrue, "", time.Hour), "refuse.no-longer"},
		"NotReady just now": {
			stranded(corev1.ConditionFalse, "container runtime is down", 0), "refuse.node-may-return",
		},
		"starting, on a clock that is behind": {stranded(corev1.ConditionFalse,
			"container runtime status check may not have completed yet", time.Hour),
			"refuse.node-may-return"},
		"the other is NotReady too": {
			flowtest.With(down, otherNode(func(n *corev1.Node) {
				n.Status.Conditions[0].Status = corev1.ConditionUnknown
			})), "refuse.no-other-node",
		},
		"the other is cordoned": {
			flowtest.With(down, otherNode(func(n *corev1.Node) { n.Spec.Unschedulable = true })),
			"refuse.no-other-node",
		},
		"the other is tainted": {flowtest.With(down, tainted), "refuse.no-other-node"},
		"the pod tolerates that": {flowtest.Changed(down, tainted, pod(func(p *corev1.Pod) {
			p.Spec.Tolerations = []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}}
		})), ""},
		"the pod selects its node": {
			flowtest.With(down, pod(func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"disk": "fast"} })),
			"refuse.no-other-node",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := c.build(t)
			_, err := diagnosis.Replan(n.Env(), ids.WebhookNoEndpoints, gate, "reschedule-pod")
			if flowtest.Refusal(err) != c.refusal {
				t.Fatalf("got %v, want %q", err, c.refusal)
			} else if err == nil {
				n.Repairs(nil).Fix(ids.WebhookNoEndpoints, gate, "reschedule-pod")
			}
		})
	}
}

// replicate puts ready pods with those UIDs behind the Service, all at the first one's address.
func replicate(n *nodetest.Node, uids ...string) {
	pod := nodetest.Stored[corev1.Pod](n.API, nodetest.WebhookPodPath)
	slice := nodetest.Stored[discoveryv1.EndpointSlice](n.API, nodetest.WebhookSlicePath)
	addresses := slice.Endpoints[0].Addresses
	slice.Endpoints = nil
	for i, uid := range uids {
		pod.UID = types.UID(uid)
		n.API.Put(fmt.Sprintf("/api/v1/namespaces/policy/pods/gate-%d", i+1), &pod)
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses: addresses, TargetRef: &corev1.ObjectReference{Name: pod.Name},
		})
	}
	n.API.Put(nodetest.WebhookSlicePath, &slice)
}

func TestReadyPodsAreEvictedOneAtATime(t *testing.T) {
	t.Parallel()
	n, _ := brokenWebhook(t, (*nodetest.Webhook).Refuse)
	replicate(n, "a", "b", "c")
	p, err := diagnosis.Replan(n.Env(), ids.WebhookBackendDown, gate, "replace-pod")
	if err != nil || len(p.Steps) != 5 {
		t.Fatalf("the steps are %+v: %v", p.Steps, err)
	}
	for i, uid := range []string{"a", "b", "c"} {
		if d := plan.As[*plan.DeletePod](p.Steps[2*i]); d == nil || !d.Evict || d.UID != uid {
			t.Fatalf("step %d is %+v", 2*i+1, d)
		}
	}
	for replaced, uids := range [][]string{{"a", "b", "c"}, {"new", "b", "c"}, {"new", "newer", "c"}} {
		replicate(n, uids...)
		for i, await := range []*plan.Await{plan.As[*plan.Await](p.Steps[1]), plan.As[*plan.Await](p.Steps[3])} {
			if got := webhook.Ready(n.NewRun(t.Context()), *await); got != (replaced > i) {
				t.Errorf("with %d replaced, wait %d is over: %t", replaced, i+1, got)
			}
		}
	}
}

func TestADisruptionBudgetIsKept(t *testing.T) {
	t.Parallel()
	n, _ := brokenWebhook(t, func(w *nodetest.Webhook) { w.PlayRancher(); w.Expire() })
	for budget, want := range map[string]string{
		`"spec": {"selector": {"matchLabels": {"app": "gate"}}}, "status": {"disruptionsAllowed": 0}`:  "refuse.disruption-budget",
		`"spec": {"selector": {"matchLabels": {"app": "gate"}}}, "status": {"disruptionsAllowed": 1}`:  "",
		`"spec": {"selector": {"matchLabels": {"app": "other"}}}, "status": {"disruptionsAllowed": 0}`: "",
	} {
		n.API.PutJSON("/apis/policy/v1/namespaces/policy/poddisruptionbudgets/gate",
			`{"metadata": {"name": "gate"}, `+budget+`}`)
		_, err := diagnosis.Replan(n.Env(), ids.WebhookCertExpired,
			"policy/rancher-webhook", "renew-webhook-certificate")
		if flowtest.Refusal(err) != want {
			t.Errorf("with %s: got %v, want %q", budget, err, want)
		}
	}
}

func TestAnEvictionIsSentInTheServersVersionAndNeverForced(t *testing.T) {
	t.Parallel()
	n, _ := brokenWebhook(t, func(*nodetest.Webhook) {})
	n.API.Handle(http.MethodPost, nodetest.WebhookPodPath+"/eviction", func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), `"apiVersion":"policy/v1beta1"`) {
			nodetest.Refuse(w, http.StatusBadRequest, `Eviction in version "v1" cannot be handled`)
			return
		}
		w.Header().Set("Retry-After", "0")
		nodetest.Refuse(w, http.StatusTooManyRequests, "it would violate the disruption budget")
	})
	err := n.Machine().DeletePod(t.Context(), plan.DeletePod{
		Credentials: n.Env().Node.Layout.Admin,
		Pod:         facts.PodName{Namespace: "policy", Name: "gate-1"}, UID: "uid-1", Evict: true,
	})
	if flowtest.Refusal(err) != "refuse.not-evicted" ||
		nodetest.Stored[corev1.Pod](n.API, nodetest.WebhookPodPath).Name == "" {
		t.Errorf("it gave %v", err)
	}
}

func TestAWebhookThatChecksEvictionsGivesWayToItsOwn(t *testing.T) {
	t.Parallel()
	n, _ := brokenWebhook(t, func(w *nodetest.Webhook) {
		w.Configure(func(h *admissionv1.ValidatingWebhook) {
			h.Rules[0].Resources = []string{"configmaps", "pods/eviction"}
		})
		w.Refuse()
	})
	steps := n.Repairs(nil).Fix(ids.WebhookBackendDown, gate, "replace-pod").Plan.Steps
	if !plan.Is[*plan.Policy](steps[0]) {
		t.Errorf("the steps are %+v", steps)
	}
}

func TestAnOperatorsPodIsLeftToIt(t *testing.T) {
	t.Parallel()
	n, _ := brokenWebhook(t, (*nodetest.Webhook).Refuse)
	amend(nodetest.WebhookPodPath, func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "PostgresCluster" })(n)
	if cures := flowtest.FindingOf(t, n.Diagnose(ids.Webhook, ""), ids.WebhookBackendDown).Cures(); len(cures) > 0 {
		t.Errorf("it offers %s", cures[0].Remedy)
	}
}
