package probes

import (
	"context"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/kube"
	"k8s-wizard/internal/node"
)

func init() { register(facts.ClusterAgent, (*Run).clusterAgent) }

func (run *Run) clusterAgent(
	ctx context.Context, credentials facts.Credentials,
) (agent facts.AgentDeployment, err error) {
	api, err := run.api(ctx, credentials)
	if err != nil {
		return agent, err
	}
	deployment, err := node.Fetch[kube.Deployment](ctx, api, facts.ClusterAgentPath, nil)
	pod, status := deployment.Spec.Template.Spec, deployment.Status
	for _, container := range pod.Containers {
		for _, variable := range container.Env {
			switch variable.Name {
			case "CATTLE_SERVER":
				agent.URL = variable.Value
			case "CATTLE_CA_CHECKSUM":
				agent.Pin = variable.Value
			}
		}
	}
	for _, alias := range pod.HostAliases {
		agent.Aliases = append(agent.Aliases, facts.HostAlias{IP: alias.IP, Hostnames: alias.Hostnames})
	}
	agent.RolledOut = status.ObservedGeneration >= deployment.Generation &&
		status.Replicas > 0 && status.UpdatedReplicas == status.Replicas && status.AvailableReplicas == status.Replicas
	return agent, err
}
