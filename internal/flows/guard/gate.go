package guard

import (
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/etcdstate"
	"k8s-wizard/internal/lists"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// CheckPreconditions fails unless what a gate asks of other machines, or of the runtime, holds now.
func CheckPreconditions(env diagnosis.Env, gate plan.Gate) error {
	answers := lists.Parallel(gate.Silent, func(port facts.EtcdEndpoint) bool {
		view, err := facts.EtcdPeer.Ask(env, port)
		return err != nil || view.Answers
	})
	if i := slices.Index(answers, true); i >= 0 {
		return msg.Fail("refuse.peer-answers", "host", etcdstate.HostOf(gate.Silent[i].URL))
	}
	if gate.Gone == nil {
		return nil
	}
	running, err := facts.RunningPods.Ask(env, env.Node.Layout.Runtime)
	for _, manifest := range gate.Gone {
		name := strings.TrimSuffix(path.Base(manifest), ".yaml") + "-" + env.Node.Kubelet.NodeName
		if slices.Contains(running, facts.PodName{Namespace: "kube-system", Name: name}) {
			return msg.Fail("refuse.pod-stays", "pod", name)
		}
	}
	return err
}
