package flows

import (
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const kubeProxyName = "kube-proxy"

const kubeProxyCheck CheckID = "kube-proxy-runs"

var _ = networkSubject.AddCheck(Check{
	ID:  kubeProxyCheck,
	Run: checkKubeProxy,
})

const KubeProxyDown CauseID = "kube-proxy-down"

var _ = networkSubject.AddCause(Cause{
	ID:       KubeProxyDown,
	Symptom:  Kubelet,
	Layer:    NodeLayer,
	Check:    kubeProxyCheck,
	Remedies: []Remedy{{ID: "start-kube-proxy", Plan: startKubeProxy}},
	Inspect:  []string{"docker", "logs", "--tail", "100", kubeProxyName},
})

func checkKubeProxy(env Env) (Result, error) {
	if !slices.Contains(env.Node.Layout.Components, kubeProxyName) || env.Node.HasCilium() {
		return notApplicable(), nil
	}
	docker, err := facts.DockerState.Ask(env, facts.None{})
	proxy, exists := docker.Containers.Named(kubeProxyName)
	evidence := containerEvidence(faultyContainers(env, kubeProxyName))
	switch {
	case err != nil || !exists:
		return notApplicable(), err
	case evidence != nil:
		return failed(evidence[0].Text, found(KubeProxyDown, env.unlessSettling(Confirmed), evidence...)), nil
	case !proxy.Process.Running:
		return awaitsAPI(proxy), nil
	}
	return passed(msg.New("detail.up-for", "for", span(proxy.Process.UpFor))), nil
}

func startKubeProxy(env Env, _ Finding) (plan.Plan, error) {
	if !slices.ContainsFunc(containersDown(env, kubeProxyName), wasStopped) {
		return plan.Plan{}, errDoesNotApply
	}
	return plan.Plan{
		Why: msg.New("why.start-containers", "names", kubeProxyName), Risk: plan.Disruptive, UndoRisk: plan.Disruptive,
		Steps:       []plan.Step{plan.Do(plan.Start, facts.Service{Container: kubeProxyName})},
		Effects:     []msg.Message{msg.New("effect.kube-proxy-starts")},
		UndoEffects: []msg.Message{msg.New("effect.containers-stop", "names", kubeProxyName)},
		Verify:      checkIDs(kubeProxyCheck),
	}, nil
}
