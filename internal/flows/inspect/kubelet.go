// Package inspect holds the readings of a node that several subjects need. It declares no cause and no check.
package inspect

import (
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// KubeletProcess is the kubelet's own, also where a supervisor starts it.
func KubeletProcess(env diagnosis.Env) (facts.Process, error) {
	if env.Node.Layout.KubeletIsChild {
		return facts.ChildKubelet.Ask(env, env.Node.Layout.Kubelet)
	}
	return facts.ServiceState.Ask(env, env.Node.Layout.Kubelet)
}

// HasPod reports whether one of the pods has a name with that beginning.
func HasPod(pods []facts.PodName, namespace, namePrefix string) bool {
	return slices.ContainsFunc(pods, func(p facts.PodName) bool {
		return p.Namespace == namespace && strings.HasPrefix(p.Name, namePrefix)
	})
}

// KubeletInputs are the files, flags and gates that its next start would get.
func KubeletInputs(env diagnosis.Env) (facts.KubeletStart, error) {
	return facts.KubeletInputs.Ask(env, facts.None{})
}

// NeverJoined reports whether the kubelet is installed, and still waits for its first join.
func NeverJoined(env diagnosis.Env) bool {
	start, _ := KubeletInputs(env)
	return start.NeverJoined
}

// RefusedAtStart weighs a state in which the kubelet does not start. One that
// is already up has not met it yet, so there it is a warning.
func RefusedAtStart(
	env diagnosis.Env, detail msg.Message, cause diagnosis.CauseID,
	about diagnosis.Signatures, evidence ...diagnosis.Evidence,
) diagnosis.Result {
	if !KubeletFailing(env) {
		return diagnosis.Warn(detail, diagnosis.NewFinding(cause, diagnosis.Likely,
			append(evidence, diagnosis.Evidence{Text: msg.New("evidence.next-start-fails")})...))
	}
	if said := KubeletComplaint(env, about); said != nil {
		return diagnosis.Fail(detail, diagnosis.NewFinding(cause, diagnosis.Confirmed, append(evidence, said...)...))
	}
	return diagnosis.Fail(detail, diagnosis.NewFinding(cause, env.UnlessJustBooted(diagnosis.Likely), evidence...))
}

// KubeletJustStarted reports whether it has had too little time to show that it works.
func KubeletJustStarted(env diagnosis.Env) bool {
	process, _ := KubeletProcess(env)
	return process.Running && process.UpFor < time.Minute
}

// TooEarly is for a state that every restart of a healthy kubelet passes through.
func TooEarly() diagnosis.Result {
	return diagnosis.Result{Status: diagnosis.CouldNotCheck, Advisory: true, Detail: msg.New("detail.just-started")}
}

// KubeletStartingUp knows the reasons for NotReady that every kubelet gives in its first few seconds.
func KubeletStartingUp(notReady string) bool {
	return strings.Contains(notReady, "may not have completed yet") ||
		strings.Contains(notReady, "pleg has yet to be successful")
}
