package inspect

import (
	"cmp"
	"strings"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
)

// SupervisorLog is where RKE2 or k3s itself logs.
func SupervisorLog(env diagnosis.Env) facts.LogSource {
	return ServiceLog(env, env.Node.Layout.Kubelet)
}

// ServiceLog is the service's journal or container log, unless it is a supervisor that logs to a file.
func ServiceLog(env diagnosis.Env, service facts.Service) facts.LogSource {
	if layout := env.Node.Layout; service == layout.Kubelet && layout.SupervisorLog.Path != "" {
		return layout.SupervisorLog
	}
	return facts.LogSource{Service: service}
}

// RuntimeLog is where the runtime's own words are.
func RuntimeLog(env diagnosis.Env) facts.LogSource {
	return cmp.Or(env.Node.Layout.RuntimeLog, ServiceLog(env, env.Node.Layout.Runtime.Service))
}

// SupervisorRestarts reports whether RKE2 or k3s is between two failed starts, or early in one more.
func SupervisorRestarts(env diagnosis.Env) bool {
	const failsWithin = 30 * time.Second
	process := ServiceState(env, env.Node.Layout.Kubelet)
	if process.Running {
		return process.Restarts > 0 && process.UpFor < failsWithin
	}
	return process.Exists && !strings.HasPrefix(process.State, "inactive")
}
