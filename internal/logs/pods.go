package logs

import "strings"

// Workload is the writer of a pod that is no part of the cluster itself, whatever its container is called.
const Workload = "workload"

// systemNamespaces begin the names of those in which a cluster keeps its control plane, network, storage and agents.
var systemNamespaces = []string{
	"kube-", "cattle-", "fleet-", "openshift-", "calico-", "tigera-", "cilium", "longhorn-", "rook-", "openebs",
}

// PodWriter names the writer of a container's log.
func PodWriter(namespace, container string) string {
	switch {
	case !hasAnyAt([]byte(namespace), 0, systemNamespaces...):
		return Workload
	case namespace == "cattle-system" && !strings.Contains(container, "rancher"):
		return "rancher-" + container // "agent" alone could be anyone's
	}
	return container
}

// DockerPodWriter does the same for the name that the kubelet gives a container in Docker:
// k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT.
func DockerPodWriter(name string) (writer string, isPod bool) {
	parts := strings.Split(name, "_")
	if len(parts) < 4 || parts[0] != "k8s" {
		return "", false
	}
	return PodWriter(parts[3], parts[1]), true
}
