package flows

import (
	"cmp"
	"path"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// isSupervised is true of RKE2 and k3s, whose one service, the supervisor, starts the runtime and the kubelet.
func isSupervised(n facts.Node) bool {
	return n.Distribution == facts.RKE2 || n.Distribution == facts.K3s
}

func supervisorLog(env Env) facts.LogSource { return serviceLog(env, env.Node.Layout.Kubelet) }

// serviceLog is the service's journal or container log, unless it is a supervisor that logs to a file.
func serviceLog(env Env, service facts.Service) facts.LogSource {
	if layout := env.Node.Layout; service == layout.Kubelet && layout.SupervisorLog.Path != "" {
		return layout.SupervisorLog
	}
	return facts.LogSource{Service: service}
}

// runtimeLog is where the runtime's own words are.
func runtimeLog(env Env) facts.LogSource {
	return cmp.Or(env.Node.Layout.RuntimeLog, serviceLog(env, env.Node.Layout.Runtime.Service))
}

func supervisorFile(env Env, name string) string {
	return path.Join("/etc/rancher", string(env.Node.Distribution), name)
}

func thenRestartSupervisor(env Env, edit plan.Step) plan.Plan {
	supervisor := env.Node.Layout.Kubelet
	restarts := msg.New("effect.supervisor-restarts", "unit", supervisor.Unit)
	return plan.Plan{Steps: append([]plan.Step{edit}, restart(supervisor)...), Effects: []msg.Message{restarts}, UndoEffects: []msg.Message{restarts}}
}
