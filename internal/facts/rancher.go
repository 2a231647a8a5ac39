package facts

// ClusterAgent asks the API about Rancher's cattle-cluster-agent.
var ClusterAgent = declare[Credentials, AgentDeployment]("cluster-agent")

// ClusterAgentPath is where the API keeps that Deployment.
const ClusterAgentPath = "/apis/apps/v1/namespaces/cattle-system/deployments/cattle-cluster-agent"

// Where rancher-system-agent is, on a node that Rancher provisioned with RKE2 or k3s.
const (
	SystemAgentUnit   = "rancher-system-agent.service"
	SystemAgentConfig = "/etc/rancher/agent/config.yaml"
)

// RancherAgentPods are the pods that Rancher runs in a downstream cluster.
func RancherAgentPods() []PodLogQuery {
	return []PodLogQuery{
		{Namespace: "cattle-system", Pod: "cattle-cluster-agent", Container: "cluster-register"},
		{Namespace: "cattle-system", Pod: "cattle-node-agent", Container: "agent"},
	}
}

// AgentDeployment is whom the agent calls, and whether it runs.
type AgentDeployment struct {
	URL string `json:"url,omitempty"`
	// Pin is the hash of Rancher's CA, where that is a private one.
	Pin     string      `json:"pin,omitempty"`
	Aliases []HostAlias `json:"aliases,omitempty"`
	// RolledOut is set once every pod is of the latest template, and available.
	RolledOut bool `json:"rolled_out"`
}

// HostAlias is a line of a pod's /etc/hosts, spelled as in the API.
type HostAlias struct {
	IP        string   `json:"ip"`
	Hostnames []string `json:"hostnames,omitempty" redact:"host"`
}
