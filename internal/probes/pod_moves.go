package probes

import (
	"context"
	"net/url"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"k8s-wizard/internal/kube"
	"k8s-wizard/internal/node"
)

// otherNodeFor goes by readiness, cordons, taints and the node selector.
// Affinity and room are the scheduler's to judge.
func otherNodeFor(ctx context.Context, api *node.API, pod kube.Pod) (string, error) {
	// A Node is large, so this stops at the first page that has one.
	query := url.Values{"limit": {"50"}, "labelSelector": {labels.Set(pod.Spec.NodeSelector).String()}}
	for {
		page, err := node.Fetch[struct {
			Metadata metav1.ListMeta
			Items    []kube.Node
		}](ctx, api, "/api/v1/nodes", query)
		if i := slices.IndexFunc(page.Items, func(host kube.Node) bool { return takes(host, pod) }); i >= 0 {
			return page.Items[i].Name, nil
		}
		if err != nil || page.Metadata.Continue == "" {
			return "", err
		}
		query.Set("continue", page.Metadata.Continue)
	}
}

func takes(host kube.Node, pod kube.Pod) bool {
	ready := slices.ContainsFunc(host.Status.Conditions, func(c kube.Condition) bool {
		return c.Type == kube.NodeReady && c.Status == kube.ConditionTrue
	})
	repels := slices.ContainsFunc(host.Spec.Taints, func(taint kube.Taint) bool {
		return taint.Effect != "PreferNoSchedule" &&
			!slices.ContainsFunc(pod.Spec.Tolerations, func(t kube.Toleration) bool { return tolerates(t, taint) })
	})
	return ready && !repels && !host.Spec.Unschedulable
}

func tolerates(t kube.Toleration, taint kube.Taint) bool {
	return (t.Key == "" || t.Key == taint.Key) && (t.Effect == "" || t.Effect == taint.Effect) &&
		(t.Operator == "Exists" || t.Value == taint.Value)
}

type disruptionBudget struct {
	Metadata metav1.ObjectMeta
	Spec     struct{ Selector *metav1.LabelSelector }
	Status   struct{ DisruptionsAllowed int32 }
}

// exhaustedBudget only foresees a refusal. The eviction itself is what keeps a budget, so an error gives none.
func exhaustedBudget(ctx context.Context, api *node.API, pod kube.Pod) string {
	budgets, _ := node.List[disruptionBudget](ctx,
		api, path.Join("/apis/policy/v1/namespaces", pod.Namespace, "poddisruptionbudgets"), nil)
	for _, budget := range budgets {
		selector := budget.Spec.Selector
		if selector != nil && budget.Status.DisruptionsAllowed == 0 &&
			selectorOf(selector).Matches(labels.Set(pod.Labels)) {
			return budget.Metadata.Name
		}
	}
	return ""
}
