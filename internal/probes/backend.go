package probes

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/kube"
	"k8s-wizard/internal/node"
)

func init() { register(facts.BackendState, (*Run).backend) }

func (run *Run) backend(ctx context.Context, query facts.BackendQuery) (facts.Backend, error) {
	api, err := run.api(ctx, query.Credentials)
	if err != nil {
		return facts.Backend{}, err
	}
	ref := query.Service
	service, err := node.Fetch[kube.Service](ctx, api, facts.CorePath(ref.Namespace, "services", ref.Name), nil)
	if node.IsNotFound(err) {
		return facts.Backend{}, nil
	} else if err != nil {
		return facts.Backend{}, err
	}
	backend := facts.Backend{Found: true, External: service.Spec.Type == kube.ServiceTypeExternalName}
	if host := cmp.Or(service.Spec.ExternalName, service.Spec.ClusterIP); host != "" && host != kube.ClusterIPNone {
		backend.Address = hostAndPort(host, ref.Port)
	}
	port := slices.IndexFunc(service.Spec.Ports, func(p kube.Port) bool { return p.Port == ref.Port })
	if backend.HasPort = port >= 0 || backend.External; backend.External || port < 0 {
		return backend, nil
	}
	backend.Endpoints, err = readyEndpoints(ctx, api, service, service.Spec.Ports[port].Name)
	if err != nil || len(service.Spec.Selector) == 0 {
		return backend, err
	}

	selector := labels.SelectorFromSet(service.Spec.Selector)
	backend.Selector = selector.String()
	// The API server's cache answers this, where etcd would hand over every pod of the namespace to be filtered.
	pods, err := node.List[kube.Pod](ctx, api, facts.CorePath(ref.Namespace, "pods"),
		url.Values{"labelSelector": {backend.Selector}, "resourceVersion": {"0"}})
	for _, pod := range pods {
		if pod.Status.Phase != kube.PodSucceeded {
			backend.Pods = append(backend.Pods, describePod(pod))
		}
	}
	// Evicted pods stay listed for weeks, and explain less than a living one.
	slices.SortStableFunc(backend.Pods, func(a, b facts.Pod) int {
		return cmp.Or(spent(a)-spent(b), cmp.Compare(a.Name, b.Name))
	})
	if err != nil || len(backend.Endpoints) > 0 {
		return backend, err
	}
	backend.Workloads, backend.Others, err = workloads(ctx, api, ref.Namespace, selector)
	return backend, err
}

func spent(pod facts.Pod) int {
	return slices.Index([]string{"Terminating", "Evicted", string(kube.PodFailed)}, pod.State)
}

func hostAndPort(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// readyEndpoints falls back on Endpoints, which is all that old clusters have, and all that some operators write.
func readyEndpoints(
	ctx context.Context, api *node.API, service kube.Service, portName string,
) (ready []facts.Endpoint, err error) {
	add := func(ip string, port int32, target *kube.ObjectReference) {
		endpoint := facts.Endpoint{Address: hostAndPort(ip, port), Pod: valueOr(target, kube.ObjectReference{}).Name}
		if !slices.Contains(ready, endpoint) {
			ready = append(ready, endpoint)
		}
	}
	all, err := node.List[kube.EndpointSlice](ctx, api,
		path.Join("/apis/discovery.k8s.io/v1/namespaces", service.Namespace, "endpointslices"),
		url.Values{"labelSelector": {kube.LabelServiceName + "=" + service.Name}})
	if err != nil && !node.IsNotFound(err) && !facts.Is(err, facts.Denied) {
		return nil, err
	}
	for _, slice := range all {
		families := service.Spec.IPFamilies
		if len(families) > 0 && !strings.EqualFold(families[0], slice.AddressType) {
			continue // the API server dials the Service's first family
		}
		for _, port := range slice.Ports {
			for _, endpoint := range slice.Endpoints {
				if valueOr(port.Name, "") == portName && port.Port != nil &&
					valueOr(endpoint.Conditions.Ready, true) && len(endpoint.Addresses) > 0 {
					add(endpoint.Addresses[0], *port.Port, endpoint.TargetRef)
				}
			}
		}
	}
	if len(all) > 0 {
		return ready, nil
	}
	object, err := node.Fetch[struct {
		Subsets []struct {
			Addresses []kube.EndpointAddress
			Ports     []kube.Port
		}
	}](ctx, api, facts.CorePath(service.Namespace, "endpoints", service.Name), nil)
	if err != nil && !node.IsNotFound(err) {
		return nil, err
	}
	for _, subset := range object.Subsets {
		for _, port := range subset.Ports {
			for _, address := range subset.Addresses {
				if port.Name == portName {
					add(address.IP, port.Port, address.TargetRef)
				}
			}
		}
	}
	return ready, nil
}

func describePod(pod kube.Pod) facts.Pod {
	owner := metav1.GetControllerOf(&pod)
	described := facts.Pod{
		Name: pod.Name, UID: string(pod.UID), Node: pod.Spec.NodeName,
		// Deleting a static pod's mirror restarts nothing, and a Job or an operator may not make the pod again.
		Controlled: owner != nil &&
			slices.Contains([]string{"ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet"}, owner.Kind),
		Movable: owner != nil && owner.Kind == "ReplicaSet",
		State:   cmp.Or(pod.Status.Reason, pod.Status.Phase), Message: pod.Status.Message,
	}
	for _, condition := range pod.Status.Conditions {
		switch holds := condition.Status == kube.ConditionTrue; {
		case condition.Type == kube.PodReady:
			described.Ready = holds
		case condition.Type == kube.PodScheduled && !holds:
			described.State, described.Message = condition.Reason, condition.Message
		}
	}
	// An init container comes last: while it fails, the others only say that they wait for it.
	for i, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		if i >= len(pod.Status.ContainerStatuses) && status.Ready {
			continue
		}
		described.Restarts += status.RestartCount
		if waiting := status.State.Waiting; waiting != nil && waiting.Reason != "PodInitializing" {
			described.State, described.Message = waiting.Reason, waiting.Message
		}
		exit := lastExit(pod, status)
		if exit != nil && (described.LastExit == nil || exit.Ago < described.LastExit.Ago) {
			described.LastExit = exit
		}
		if running := status.State.Running; exit == nil && running != nil && status.RestartCount > 0 {
			since := ago(running.StartedAt.Time)
			if described.UnexplainedRestart == nil || since < *described.UnexplainedRestart {
				described.UnexplainedRestart = &since
			}
		}
	}
	if pod.DeletionTimestamp != nil {
		described.State, described.Ready = "Terminating", false
	}
	return described
}

func lastExit(pod kube.Pod, status kube.ContainerStatus) *facts.Exit {
	ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	// For a container that vanished, the kubelet makes up an exit with code 137 and no time.
	if ended == nil || ended.FinishedAt.IsZero() {
		return nil
	}
	exit := &facts.Exit{
		Container: status.Name, Reason: ended.Reason, Code: ended.ExitCode, Ago: ago(ended.FinishedAt.Time),
	}
	for _, container := range pod.Spec.Containers {
		if limit, limited := container.Resources.Limits[kube.ResourceMemory]; limited && container.Name == status.Name {
			exit.MemoryLimit = limit.String()
		}
	}
	return exit
}
