package flows

import (
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/logs"
)

// retryHorizon is how long a component that keeps failing may stay silent.
const retryHorizon = 2 * time.Minute

// backOffHorizon is the same for a pod or an image pull, which the kubelet retries every five minutes.
const backOffHorizon = 6 * time.Minute

// nodeLogs are the kubelet's log and, where that is a file of its own, its supervisor's.
func nodeLogs(env Env) []facts.LogSource {
	layout := env.Node.Layout
	if layout.KubeletIsChild && layout.KubeletLog.Path != "" && layout.KubeletLog != layout.SupervisorLog {
		return []facts.LogSource{layout.KubeletLog, supervisorLog(env)}
	}
	return []facts.LogSource{layout.KubeletLog}
}

// joinComplaint quotes a line, mere hints aside, that a program which tries to join has just written.
func joinComplaint(env Env, source facts.LogSource, about lines) []Evidence {
	const retriesWithin = 3 * time.Minute
	return Quote(env, about.Firm().until(nodeRegistered, agentStarted), Within(retriesWithin), source)
}

// kubeletComplaint quotes one of those lines, mere hints aside, if a failing kubelet
// last exited over it, or a running one has just said it.
func kubeletComplaint(env Env, about lines) []Evidence {
	const sameExit = 5 * time.Second
	sources := []facts.LogSource{env.Node.Layout.KubeletLog}
	if !kubeletFailing(env) {
		process, _ := kubeletProcess(env) // with no uptime, no line counts
		return Quote(env, about.Firm(), Within(min(retryHorizon, process.UpFor)), sources...)
	}
	if env.Node.Layout.KubeletIsChild {
		// RKE2 makes some of the kubelet's checks itself, and then never starts it.
		sources = append(sources, supervisorLog(env))
	}
	atLastExit := func(log Log, match logs.Match) bool {
		exit, _ := log.Last(exitLines...)
		return match.Last.IsZero() && exit.LastLine <= match.LastLine || exit.Last.Sub(match.Last) <= sameExit
	}
	return Quote(env, about.Firm(), atLastExit, sources...)
}

// runtimeComplaint quotes one of those lines, mere hints aside, from the runtime's present or last run.
func runtimeComplaint(env Env, about lines) []Evidence {
	const startTakes = 5 * time.Second
	service := env.Node.Layout.Runtime.Service
	if service.Unit == "" {
		return nil
	}
	process := Optional(env, facts.ServiceState, service)
	return Quote(env, about.Firm(), sinceStart(process, startTakes), runtimeLog(env))
}

// sinceStart is the window of a running process, with some slack. For one that is down, any line counts.
func sinceStart(process facts.Process, slack time.Duration) Window {
	if !process.Running {
		return AnyTime
	}
	return Within(process.UpFor + slack)
}
