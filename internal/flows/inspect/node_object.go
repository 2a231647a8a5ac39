package inspect

import (
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// AcceptsThisNode reports whether the cluster is known to have this Node.
func AcceptsThisNode(env diagnosis.Env) bool {
	node, err := NodeObject(env)
	return err == nil && node.Found
}

// LeaseDuration is the age at which the cluster gives a kubelet up.
const LeaseDuration = 40 * time.Second

// NodeObject reads this node's Node and its lease.
func NodeObject(env diagnosis.Env) (facts.Registration, error) {
	return facts.NodeObject.Ask(env, env.Node.OwnObject())
}

// NotReadyEvidence quotes the Node's condition.
func NotReadyEvidence(env diagnosis.Env, node facts.Registration) diagnosis.Evidence {
	return diagnosis.Evidence{
		Text:   msg.New("evidence.not-ready"),
		Source: "kubectl describe node " + env.Node.Kubelet.NodeName, Quote: node.NotReady,
	}
}
