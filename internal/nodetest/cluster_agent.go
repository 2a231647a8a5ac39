package nodetest

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"k8s-wizard/internal/facts"
)

// AddClusterAgent serves the Deployment of an agent that calls url, and whose pod runs only with a host
// alias. It takes a change of the aliases, and tells onAliases of them.
func (n *Node) AddClusterAgent(url string, onAliases func([]corev1.HostAlias)) {
	var deployment appsv1.Deployment
	deployment.Spec.Template.Spec.Containers = []corev1.Container{
		{
			Env: []corev1.EnvVar{
				{Name: "CATTLE_SERVER", Value: url}, {Name: "CATTLE_CA_CHECKSUM", Value: n.API.Checksum()},
			},
		},
	}
	store := func(deployment appsv1.Deployment) {
		deployment.Generation++
		deployment.Status = appsv1.DeploymentStatus{
			ObservedGeneration: deployment.Generation, Replicas: 1, UpdatedReplicas: 1,
		}
		if len(deployment.Spec.Template.Spec.HostAliases) > 0 {
			deployment.Status.AvailableReplicas = 1
		}
		n.API.Put(facts.ClusterAgentPath, &deployment)
	}
	store(deployment)
	n.API.OnWrite(func(_, at string) {
		if at == facts.ClusterAgentPath {
			written := Stored[appsv1.Deployment](n.API, at)
			store(written)
			onAliases(written.Spec.Template.Spec.HostAliases)
		}
	})
}
