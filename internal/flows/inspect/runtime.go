package inspect

import (
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
)

// Runtime asks the runtime that the kubelet really uses.
func Runtime(env diagnosis.Env) (facts.RuntimeInfo, error) {
	if env.Node.Layout.Runtime.Name == "" {
		return facts.RuntimeInfo{}, unknownKubelet(env)
	}
	return facts.RuntimeState.Ask(env, env.Node.Layout.Runtime)
}

func unknownKubelet(env diagnosis.Env) error {
	if problem := env.Node.Kubelet.Problem; problem != nil {
		return problem
	}
	return &facts.Problem{Reason: facts.Missing, Subject: "--container-runtime-endpoint"}
}
