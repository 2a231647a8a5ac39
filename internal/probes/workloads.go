package probes

import (
	"cmp"
	"context"
	"net/url"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/kube"
	"k8s-wizard/internal/node"
)

// controller is what the kinds of workload, and ReplicaSets, have in common.
type controller struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Replicas *int32
		Template struct{ Metadata metav1.ObjectMeta }
	}
	Status struct {
		Conditions []struct {
			Type, Message      string
			LastTransitionTime metav1.Time
		}
	}
}

// workloads sorts a namespace's controllers by whether the selector picks their pods.
func workloads(
	ctx context.Context, api *node.API, namespace string, selector labels.Selector,
) (selected, others []facts.Workload, err error) {
	const mostOthers = 20
	for _, kind := range []string{facts.Deployments, facts.StatefulSets, facts.DaemonSets} {
		all, err := node.List[controller](ctx, api, facts.WorkloadPath(namespace, kind, ""), nil)
		if err != nil {
			return nil, nil, err
		}
		for _, c := range all {
			podLabels := labels.Set(c.Spec.Template.Metadata.Labels)
			workload := facts.Workload{
				Kind: kind, Name: c.Metadata.Name, Replicas: valueOr(c.Spec.Replicas, 1), Labels: podLabels.String(),
			}
			if selector.Matches(podLabels) {
				workload.Creator, workload.Blocked = creator(ctx, api, namespace, workload)
				selected = append(selected, workload)
			} else if len(others) < mostOthers {
				others = append(others, workload)
			}
		}
	}
	return selected, others, nil
}

// creator finds what should be making the workload's pods, and why it cannot.
// That only explains a fault, so errors are passed over.
func creator(ctx context.Context, api *node.API, namespace string, workload facts.Workload) (object, blocked string) {
	if workload.Kind != facts.Deployments {
		// A controller waits up to 17 minutes between its tries.
		blocked = lastRefusal(warnings(ctx, api, namespace, workload.Name), time.Now().Add(-20*time.Minute))
		return facts.WorkloadPath(namespace, workload.Kind, workload.Name), blocked
	}
	const replicaSets = "replicasets"
	sets, _ := node.List[controller](ctx, api, facts.WorkloadPath(namespace, replicaSets, ""),
		url.Values{"labelSelector": {workload.Labels}})
	for _, set := range sets {
		if valueOr(set.Spec.Replicas, 1) == 0 || blocked != "" {
			continue
		}
		object = facts.WorkloadPath(namespace, replicaSets, set.Metadata.Name)
		for _, condition := range set.Status.Conditions {
			if condition.Type == "ReplicaFailure" {
				// The condition keeps the first failure's message for as long as any failure goes on.
				blocked = cmp.Or(lastRefusal(warnings(ctx, api, namespace, set.Metadata.Name),
					condition.LastTransitionTime.Time), condition.Message)
			}
		}
	}
	return object, blocked
}

// lastRefusal is why a controller last failed to create a pod, from its events, oldest first.
func lastRefusal(events []kube.Event, since time.Time) (message string) {
	for _, event := range events {
		if event.Reason == "FailedCreate" && !lastSeen(event).Before(since) {
			message = event.Message
		}
	}
	return message
}

func lastSeen(event kube.Event) time.Time {
	switch {
	case event.Series != nil:
		return event.Series.LastObservedTime.Time
	case event.LastTimestamp.IsZero():
		return event.EventTime.Time
	}
	return event.LastTimestamp.Time
}
