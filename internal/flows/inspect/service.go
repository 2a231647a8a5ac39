package inspect

import (
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
)

// ServiceState needs the state of a service. One that this node does not have, such as the kubelet
// of a host with only etcd, has no name to ask for, and does not exist.
func ServiceState(env diagnosis.Env, service facts.Service) facts.Process {
	if service == (facts.Service{}) {
		return facts.Process{}
	}
	return diagnosis.Need(env, facts.ServiceState, service)
}
