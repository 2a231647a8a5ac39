package probes

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"path"
	"slices"
	"strconv"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

// configurationsPath is where webhook configurations of one kind are listed.
// Both kinds decode as validating ones, whose fields they share.
func configurationsPath(mutating bool) string {
	if mutating {
		return "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
	}
	return "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
}

func (l *Look) webhooks(ctx context.Context, credentials facts.Credentials) ([]facts.Webhook, error) {
	api, err := l.api(ctx, credentials)
	if err != nil {
		return nil, err
	}
	var found []facts.Webhook
	for _, mutating := range []bool{true, false} {
		list, err := node.Fetch[admissionv1.ValidatingWebhookConfigurationList](ctx, api, configurationsPath(mutating), nil)
		if err != nil {
			return nil, err
		}
		for _, configuration := range list.Items {
			for _, hook := range configuration.Webhooks {
				webhook := facts.Webhook{
					Name: hook.Name, Configuration: configuration.Name, Mutating: mutating,
					FailsOpen: valueOr(hook.FailurePolicy, admissionv1.Fail) == admissionv1.Ignore,
				}
				if service := hook.ClientConfig.Service; service != nil {
					webhook.Service = &facts.ServiceRef{Namespace: service.Namespace, Name: service.Name, Port: valueOr(service.Port, 443)}
					webhook.GatesOwnPods = gatesPodsIn(ctx, api, hook, service.Namespace)
				}
				found = append(found, webhook)
			}
		}
	}
	return found, nil
}

// gatesPodsIn errs towards yes: it guards against deleting a pod that could not come back.
func gatesPodsIn(ctx context.Context, api *node.API, hook admissionv1.ValidatingWebhook, namespace string) bool {
	covers := func(values []string, wanted string) bool {
		return slices.Contains(values, wanted) || slices.Contains(values, "*") || slices.Contains(values, "*/*")
	}
	if !slices.ContainsFunc(hook.Rules, func(rule admissionv1.RuleWithOperations) bool {
		return covers(rule.APIGroups, "") && covers(rule.Resources, "pods") && performs(rule, admissionv1.Create)
	}) {
		return false
	}
	object, err := node.Fetch[metav1.PartialObjectMetadata](ctx, api, "/api/v1/namespaces/"+namespace, nil)
	return err != nil || selectorOf(hook.NamespaceSelector).Matches(labels.Set(object.Labels))
}

func performs(rule admissionv1.RuleWithOperations, operation admissionv1.OperationType) bool {
	return slices.Contains(rule.Operations, operation) || slices.Contains(rule.Operations, admissionv1.OperationAll)
}

func valueOr[T any](pointer *T, fallback T) T {
	if pointer == nil {
		return fallback
	}
	return *pointer
}

func (l *Look) backend(ctx context.Context, query facts.BackendQuery) (facts.Backend, error) {
	api, err := l.api(ctx, query.Credentials)
	if err != nil {
		return facts.Backend{}, err
	}
	ref := query.Service
	core := path.Join("/api/v1/namespaces", ref.Namespace)
	service, err := node.Fetch[corev1.Service](ctx, api, path.Join(core, "services", ref.Name), nil)
	if node.IsNotFound(err) {
		return facts.Backend{}, nil
	} else if err != nil {
		return facts.Backend{}, err
	}
	backend := facts.Backend{Found: true, External: service.Spec.Type == corev1.ServiceTypeExternalName}
	port := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == ref.Port })
	if backend.HasPort = port >= 0 || backend.External; backend.External || port < 0 {
		return backend, nil
	}
	backend.Endpoints, err = readyEndpoints(ctx, api, path.Join(core, "endpoints", ref.Name), service.Spec.Ports[port].Name)
	if err != nil || len(service.Spec.Selector) == 0 {
		return backend, err
	}

	selector := labels.SelectorFromSet(service.Spec.Selector)
	backend.Selector = selector.String()
	pods, err := node.Fetch[corev1.PodList](ctx, api, path.Join(core, "pods"), url.Values{"labelSelector": {backend.Selector}})
	if err != nil {
		return backend, err
	}
	for _, pod := range pods.Items {
		backend.Pods = append(backend.Pods, describePod(pod))
	}
	if len(backend.Endpoints) > 0 {
		return backend, nil
	}
	deployments, err := node.Fetch[appsv1.DeploymentList](ctx, api, path.Join("/apis/apps/v1/namespaces", ref.Namespace, "deployments"), nil)
	for _, deployment := range deployments.Items {
		if selector.Matches(labels.Set(deployment.Spec.Template.Labels)) {
			backend.Deployments = append(backend.Deployments, facts.Deployment{Name: deployment.Name, Replicas: valueOr(deployment.Spec.Replicas, 1)})
		}
	}
	return backend, err
}

func readyEndpoints(ctx context.Context, api *node.API, resource, portName string) ([]facts.Endpoint, error) {
	type endpoints struct {
		Subsets []struct {
			Addresses []struct {
				IP        string
				TargetRef struct{ Name string }
			}
			Ports []struct {
				Name string
				Port int
			}
		}
	}
	object, err := node.Fetch[endpoints](ctx, api, resource, nil)
	if err != nil && !node.IsNotFound(err) {
		return nil, err
	}
	var ready []facts.Endpoint
	for _, subset := range object.Subsets {
		for _, port := range subset.Ports {
			for _, address := range subset.Addresses {
				if port.Name == portName {
					ready = append(ready, facts.Endpoint{Address: net.JoinHostPort(address.IP, strconv.Itoa(port.Port)), Pod: address.TargetRef.Name})
				}
			}
		}
	}
	return ready, nil
}

func describePod(pod corev1.Pod) facts.Pod {
	described := facts.Pod{
		Name: pod.Name, UID: string(pod.UID), Node: pod.Spec.NodeName, Controlled: metav1.GetControllerOf(&pod) != nil,
		State: cmp.Or(pod.Status.Reason, string(pod.Status.Phase)), Message: pod.Status.Message,
	}
	for _, condition := range pod.Status.Conditions {
		switch holds := condition.Status == corev1.ConditionTrue; {
		case condition.Type == corev1.PodReady:
			described.Ready = holds
		case condition.Type == corev1.PodScheduled && !holds:
			described.State, described.Message = condition.Reason, condition.Message
		}
	}
	for _, status := range pod.Status.ContainerStatuses {
		described.Restarts += status.RestartCount
		if waiting := status.State.Waiting; waiting != nil {
			described.State, described.Message = waiting.Reason, waiting.Message
		}
		if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended != nil {
			ago := max(time.Since(ended.FinishedAt.Time), 0).Round(time.Second)
			if described.LastExit == nil || ago < described.LastExit.Ago {
				described.LastExit = &facts.Exit{Reason: ended.Reason, Code: ended.ExitCode, Ago: ago}
			}
		}
	}
	if pod.DeletionTimestamp != nil {
		described.State, described.Ready = "Terminating", false
	}
	return described
}
