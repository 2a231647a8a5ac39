package flows

import (
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const (
	// csiNodePatience is how long the kubelet waits for its Node before it exits.
	csiNodePatience = 23 * time.Second
	// leaseDuration is the age at which the cluster gives a kubelet up.
	leaseDuration = 40 * time.Second
)

const registeredCheck CheckID = "node-registered"

var _ = kubeletSubject.AddCheck(Check{
	ID:         registeredCheck,
	Run:        checkRegistered,
	DependsOn:  []CheckID{serverCheck, kubeletRunningCheck, acceptedCheck, identityCheck, versionCheck, nameLookupCheck, certificatesCheck},
	NeedsAgent: true,
})

const heartbeatCheck CheckID = "kubelet-reports"

var _ = kubeletSubject.AddCheck(Check{
	ID:         heartbeatCheck,
	Run:        checkHeartbeat,
	DependsOn:  []CheckID{kubeletRunningCheck, serverCheck, httpProxyCheck, certificatesCheck, identityCheck},
	Requires:   registeredCheck,
	NeedsAgent: true,
})

const readyCheck CheckID = "node-ready"

var _ = kubeletSubject.AddCheck(Check{
	ID:         readyCheck,
	Run:        checkReady,
	DependsOn:  []CheckID{heartbeatCheck, runtimeCheck, plegCheck, cniCheck, diskCheck, memoryCheck},
	Requires:   registeredCheck,
	NeedsAgent: true,
})

const CSINodeInitTimeout CauseID = "csinode-init-timeout"

var _ = kubeletSubject.AddCause(Cause{
	ID:         CSINodeInitTimeout,
	Symptom:    Kubelet,
	Layer:      NodeLayer,
	Check:      registeredCheck,
	Signatures: csiNodeInitTimeoutLines,
	Guide: func(env Env, _ Finding) []Instruction {
		return []Instruction{
			advise(msg.New("guide.why-not-registered"), logCommand(env.Node.Layout.KubeletLog)...),
			advise(msg.New("guide.no-csimigration")),
		}
	},
})

var csiExitLines = csiNodeInitTimeoutLines.Only("csinode-gave-up")

var csiNodeInitTimeoutLines = lines{
	// With "could not find the requested resource" it is version skew instead.
	suggests("csinode-without-node", "Failed to initialize CSINode").with(`nodes "`).with("not found").by(byKubelet...),
	suggests("csinode-gave-up", "Failed to initialize CSINode after retrying", "Failed to initialize CSINodeInfo after retrying").by(byKubelet...),
	hints("csinode-retrying", "Failed to initialize CSINode").with("error updating CSINode annotation").by(byKubelet...).alsoAtStart(),
}.until(nodeRegistered)

func registration(env Env) (facts.Registration, error) {
	return facts.NodeObject.Ask(env, env.Node.OwnObject())
}

func notReadyEvidence(env Env, node facts.Registration) Evidence {
	return Evidence{Text: msg.New("evidence.not-ready"), Source: "kubectl describe node " + env.Node.Kubelet.NodeName, Quote: node.NotReady}
}

// csiNodeLoop reports whether the kubelet keeps giving up on its Node, and has not registered since.
func csiNodeLoop(env Env) (Confidence, bool) {
	const repeatedly, loopHorizon = 4, 10 * time.Minute
	log := OptionalLog(env, env.Node.Layout.KubeletLog)
	last, said := log.Latest(csiNodeInitTimeoutLines.Firm(), Within(loopHorizon))
	if !said {
		return "", false
	}
	if _, exited := log.Latest(csiExitLines, AnyTime); exited {
		return Confirmed, true
	}
	return Likely, last.Count >= repeatedly
}

func checkRegistered(env Env) (Result, error) {
	name := env.Node.Kubelet.NodeName
	node, err := registration(env)
	if err != nil || node.Found {
		return passed(raw(name)), err
	}
	result := failed(msg.New("detail.no-node", "name", name))
	evidence := append([]Evidence{{Text: msg.New("evidence.no-node", "name", name), Source: "kubectl get node " + name}}, Quote(env, rejectedLines, AnyTime, env.Node.Layout.KubeletLog)...)
	if confidence, looping := csiNodeLoop(env); looping {
		said := Quote(env, csiNodeInitTimeoutLines.Firm(), AnyTime, env.Node.Layout.KubeletLog)
		result.Findings = []Finding{found(CSINodeInitTimeout, confidence, append(evidence, said...)...)}
	} else {
		result.Evidence = evidence
	}
	return result, nil
}

func checkHeartbeat(env Env) (Result, error) {
	node, err := registration(env)
	switch {
	case err != nil:
		return Result{}, err
	case node.Heartbeat == nil:
		return failed(msg.New("detail.no-lease")), nil
	}
	detail := msg.New("detail.heartbeat", "ago", span(*node.Heartbeat))
	switch age := *node.Heartbeat; {
	case age <= leaseDuration:
		return passed(detail), nil
	case age <= 2*leaseDuration && kubeletJustStarted(env):
		return tooEarly(), nil
	}
	return failed(detail), nil
}

func kubeletJustStarted(env Env) bool {
	process, _ := kubeletProcess(env)
	return process.Running && process.UpFor < time.Minute
}

// tooEarly is for a state that every restart of a healthy kubelet passes through.
func tooEarly() Result {
	return Result{Status: CouldNotCheck, Advisory: true, Detail: msg.New("detail.just-started")}
}

// kubeletStartingUp knows the reasons for NotReady that every kubelet gives in its first few seconds.
func kubeletStartingUp(notReady string) bool {
	return strings.Contains(notReady, "may not have completed yet") || strings.Contains(notReady, "pleg has yet to be successful")
}

func checkReady(env Env) (Result, error) {
	node, err := registration(env)
	if err != nil || node.Ready {
		return passed(raw("Ready")), err
	}
	if kubeletStartingUp(node.NotReady) && kubeletJustStarted(env) {
		return tooEarly(), nil
	}
	return failedWithoutCause(raw("NotReady"), notReadyEvidence(env, node)), nil
}
