package inspect

import (
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// APIServerName is that of its container and its static pod.
const APIServerName = "kube-apiserver"

// APIServerManifest is zero on a node without static pods.
func APIServerManifest(env diagnosis.Env) (facts.APIServerManifest, error) {
	if env.Node.Kubelet.StaticPodDir == "" {
		return facts.APIServerManifest{}, nil
	}
	return facts.APIServerFiles.Ask(env, env.Node.Kubelet.StaticPodDir)
}

// StaticPodLog finds the log of a control-plane pod; zero if there is none.
func StaticPodLog(env diagnosis.Env, name string) facts.PodLog {
	return diagnosis.Optional(env, facts.PodLogs, StaticPodQuery(name)) // it only adds evidence
}

// StaticPodQuery asks for that log, for a check that cannot do without it.
func StaticPodQuery(name string) facts.PodLogQuery {
	return facts.PodLogQuery{Namespace: "kube-system", Pod: name + "-", Container: name}
}

// ComponentLogs are the logs in which a control-plane component may say why it ended, its own first.
func ComponentLogs(env diagnosis.Env, name string, service facts.Service) []facts.LogSource {
	if service.Container != "" {
		return []facts.LogSource{{Service: service}}
	}
	if log := StaticPodLog(env, name); log.Path != "" {
		return append([]facts.LogSource{{Path: log.Path, Component: name}}, NodeLogs(env)...)
	}
	return NodeLogs(env)
}

// APIServerService is its container, or else the service that starts it.
func APIServerService(env diagnosis.Env) facts.Service {
	if profile := distro.Of(env.Node); profile.RunsInContainers() {
		return profile.ControlPlaneService(APIServerName)
	}
	return env.Node.Layout.Kubelet
}

// HopEvidence says how far a connection to the server got.
func HopEvidence(server facts.Server) diagnosis.Evidence {
	if server.FailedAt == "" {
		return diagnosis.Evidence{Text: msg.New("evidence.server-answers", "address", server.Address)}
	}
	return diagnosis.Evidence{
		Text: msg.New("evidence.hop."+string(server.FailedAt), "address", server.Address), Quote: server.Error,
	}
}
