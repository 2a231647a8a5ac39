package flows

import (
	"strconv"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const InotifyExhausted CauseID = "inotify-exhausted"

var _ = hostSubject.AddCause(Cause{
	ID:         InotifyExhausted,
	Symptom:    Kubelet,
	Layer:      HostLayer,
	Check:      kernelCheck,
	Explains:   []CauseID{CRIUnavailable, RuntimeDown, ControlPlaneDown, ServerUnreachable},
	Remedies:   []Remedy{{ID: "raise-inotify-limits", Plan: raiseInotifyLimits}},
	Signatures: inotifyExhaustedLines,
	Inspect:    []string{"sysctl", "fs.inotify"},
})

var inotifyExhaustedLines = lines{
	proves("inotify-at-limit", "inotify_add_watch", "inotify_init", "inotify watch", "inotify object", "inotify instance", "inotify fd").
		with(noSpace, "too many open files", "limit reached", "limit exceeded"),
	suggests("inotify-used-up", "inotify resources exhausted", "inotify cannot be used", "inotify watch limit reached"),
	suggests("watcher-at-limit", "fsnotify", "Failed to allocate directory watch", "Failed to add /run/systemd/ask-password to directory watch",
		"create watcher", "creating watcher", "new watcher", "file watcher", "fs watcher", "cni conf monitor", "Failed to start cAdvisor", "raw container factory failed").
		with(noSpace, "too many open files"),
}.until(managersStarted)

// inotifyLimit is one of the two limits, and how much of it root has taken.
type inotifyLimit struct {
	key   string
	limit int
	use   facts.InotifyCount
	// generous is a limit that no sound node reaches.
	generous int
}

func inotifyComplaint(env Env) []Evidence {
	said := kubeletComplaint(env, inotifyExhaustedLines)
	if said == nil && env.Fails(runtimeCheck) {
		return runtimeComplaint(env, inotifyExhaustedLines)
	}
	return said
}

// exhaustedLimits allows for what a kubelet took before it exited, which is free again by now.
func exhaustedLimits(env Env, said []Evidence) ([]inotifyLimit, error) {
	use, err := facts.InotifyUse.Ask(env, facts.None{})
	if err != nil {
		return nil, err
	}
	var exhausted []inotifyLimit
	for _, l := range []struct {
		inotifyLimit
		errno        string
		kubeletTakes int
	}{
		{inotifyLimit{key: "fs.inotify.max_user_instances", use: use.Instances, generous: 8192}, "too many open files", 16},
		{inotifyLimit{key: "fs.inotify.max_user_watches", use: use.Watches, generous: 524288}, noSpace, 16384},
	} {
		now, err := facts.Sysctl.Ask(env, l.key)
		if err != nil {
			return nil, err
		}
		l.limit, _ = strconv.Atoi(now.Value)
		free := l.limit - l.use.Total
		if now.Value != "" && (free <= 0 || said != nil && strings.Contains(strings.ToLower(said[0].Quote), l.errno) && free < l.kubeletTakes) {
			exhausted = append(exhausted, l.inotifyLimit)
		}
	}
	return exhausted, nil
}

func checkInotify(env Env) (Result, error) {
	said := inotifyComplaint(env)
	if said == nil && (!env.Node.Privileged || !kubeletFailing(env)) {
		return nothingWrong(nil)
	}
	exhausted, err := exhaustedLimits(env, said)
	if len(exhausted) == 0 {
		return nothingWrong(err)
	}
	finding := found(InotifyExhausted, Likely)
	for _, l := range exhausted {
		text := msg.New("evidence.inotify-used", "key", l.key, "limit", itoa(l.limit), "used", itoa(l.use.Total))
		finding.Evidence = append(finding.Evidence, Evidence{Text: text, Source: "sysctl " + l.key})
		if l.use.Program != "" {
			finding.Evidence = append(finding.Evidence, Evidence{Text: msg.New("evidence.inotify-holder", "program", l.use.Program, "count", itoa(l.use.Share))})
		}
	}
	if said != nil {
		finding.Confidence, finding.Evidence = Confirmed, append(finding.Evidence, said...)
	}
	return failed(raw(exhausted[0].key+"="+itoa(exhausted[0].limit)), finding), nil
}

func raiseInotifyLimits(env Env, f Finding) (plan.Plan, error) {
	exhausted, err := exhaustedLimits(env, inotifyComplaint(env))
	if err != nil {
		return plan.Plan{}, err
	}
	wanted := make(map[string]string)
	for _, l := range exhausted {
		wanted[l.key] = itoa(max(l.generous, 2*l.limit))
	}
	steps, err := lastingSysctls(env, wanted)
	if err != nil {
		return plan.Plan{}, err
	}
	p := plan.Plan{Why: msg.New("why.raise-inotify-limits"), Steps: steps, Verify: checkIDs(kernelCheck)}
	// containerd stays up without the CRI plugin that found no instance, and never loads it again.
	runtime := env.Node.Layout.Runtime
	if _, err := runtimeOf(env); facts.Is(err, facts.Unsupported) && runtime.Service.Unit != "" && runtime.Service != env.Node.Layout.Kubelet &&
		runtimeComplaint(env, inotifyExhaustedLines) != nil {
		p.Steps, p.Risk = append(p.Steps, plan.Do(plan.Restart, runtime.Service)), plan.Disruptive
		p.Effects, p.Verify = []msg.Message{msg.New("effect.containerd-keeps-containers")}, append(p.Verify, string(runtimeCheck))
	}
	return thenRestartKubelet(env, f, p)
}
