package flows

import (
	"slices"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const memoryCheck CheckID = "memory-suffices"

var _ = hostSubject.AddCheck(Check{
	ID:       memoryCheck,
	Run:      checkMemory,
	Reads:    []CheckID{kubeletRunningCheck},
	Advisory: true,
})

const OutOfMemory CauseID = "out-of-memory"

var _ = hostSubject.AddCause(Cause{
	ID:         OutOfMemory,
	Symptom:    Kubelet,
	Layer:      HostLayer,
	Check:      memoryCheck,
	Explains:   []CauseID{RuntimeDown, PLEGUnhealthy, ControlPlaneDown, ServerUnreachable},
	Signatures: outOfMemoryLines,
	Inspect:    []string{"journalctl", "-k", "-p", "err"},
	Guide: func(env Env, _ Finding) []Instruction {
		kills, _ := nodeKills(env)
		if len(kills) > 0 && !slices.ContainsFunc(kills, func(k facts.OOMKill) bool { return k.WholeNode }) {
			return []Instruction{advise(msg.New("guide.memory-limit", "name", kills[len(kills)-1].Program), "journalctl", "-k", "--no-pager", "--lines=200")}
		}
		return []Instruction{
			advise(msg.New("guide.memory-users"), "ps", "-eo", "rss,pid,comm", "--sort=-rss"),
			advise(msg.New("guide.memory-pods"), "kubectl", "describe", "node", env.Node.Kubelet.NodeName),
			advise(msg.New("guide.memory-reserve")),
		}
	},
})

var outOfMemoryLines = lines{
	// Some kubelets say so of a container that only hit its own limit.
	suggests("system-oom", "System OOM encountered"),
	// A container that hit its own limit is no fault of the node.
	proves("kernel-oom", "Out of memory: Kill", "global_oom").unless("Memory cgroup out of memory"),
	proves("component-oom", "Memory cgroup out of memory: Kill").with("(kubelet)", "(kube-apiserver)", "(etcd)", "(containerd)", "(dockerd)", "(k3s", "(rke2)"),
	suggests("unit-oom", "killed by the OOM killer", "with result 'oom-kill'").with(nodePrograms...).unless(".scope", ".slice"),
	suggests("go-out-of-memory", "fatal error: runtime: out of memory", "fatal error: out of memory", "runtime: cannot allocate memory").by(nodePrograms...),
	suggests("memory-pressure", "NodeHasInsufficientMemory").until(memoryEasedEvent),
	suggests("memory-condition", "KubeletHasInsufficientMemory", "node was low on resource: memory", "node had condition: [MemoryPressure]",
		"attempting to reclaim memory", `attempting to reclaim" resourceName="memory"`),
	hints("oom-killer-invoked", "invoked oom-killer").unless("oom_score_adj=9", "oom_score_adj=1000"),
}

// nodeKills are the last day's kills, without those of workloads that reached their own limits.
func nodeKills(env Env) ([]facts.OOMKill, error) {
	kills, err := facts.OOMKills.Ask(env, facts.None{})
	return slices.DeleteFunc(kills, func(k facts.OOMKill) bool {
		return k.Ago > 24*time.Hour || !k.WholeNode && killedPart(env.Node, k) == noPart
	}), err
}

// killedPart does not take a pod's own dockerd or kubelet for the node's.
func killedPart(n facts.Node, kill facts.OOMKill) nodePart {
	part := partNamed(n, kill.Program)
	if kill.InPod && (part == kubeletPart || part == runtimePart) {
		return noPart
	}
	return part
}

func checkMemory(env Env) (Result, error) {
	const justNow, lately, repeatedly, shown = 5 * time.Minute, 30 * time.Minute, 3, 3
	// On cgroup v2, one shortage kills every process of a container, each with a line of its own.
	const sameMoment = 2 * time.Second
	kills, err := nodeKills(env)
	if err != nil || len(kills) == 0 {
		return passed(msg.Message{}), err
	}
	last := kills[len(kills)-1]
	detail := msg.New("detail.oom-kills", "count", itoa(len(kills)), "name", last.Program, "ago", span(last.Ago))
	finding, recent, broke := found(OutOfMemory, Likely), 0, false
	var counted time.Duration
	for _, kill := range slices.Backward(kills) {
		part := killedPart(env.Node, kill)
		stillDown := kill.Ago <= lately && part.failing(env)
		if len(finding.Evidence) < shown || stillDown && !broke {
			text := msg.New("evidence.oom-limit", "name", kill.Program, "ago", span(kill.Ago))
			if kill.WholeNode {
				text = msg.New("evidence.oom-node", "name", kill.Program, "ago", span(kill.Ago))
			}
			finding.Evidence = append(finding.Evidence, Evidence{Text: text, Source: "dmesg", Quote: kill.Line})
		}
		// A pod's etcd may be a workload's, however often it dies.
		if kill.Ago <= lately && (kill.WholeNode || !kill.InPod) && (recent == 0 || kill.Ago-counted > sameMoment) {
			recent, counted = recent+1, kill.Ago
		}
		broke = broke || stillDown
	}
	keepsHappening := recent >= repeatedly && last.Ago <= justNow
	switch {
	case broke && keepsHappening:
		finding.Confidence = Confirmed
	case !broke && !keepsHappening:
		return warned(detail, finding), nil
	}
	return failed(detail, finding), nil
}
