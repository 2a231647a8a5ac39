package flows

import (
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const kubeletRunningCheck CheckID = "kubelet-running"

var _ = kubeletSubject.AddCheck(Check{
	ID:         kubeletRunningCheck,
	Run:        checkKubeletRunning,
	DependsOn:  []CheckID{runtimeCheck, kubeletConfigCheck, kernelCheck, cgroupDriverCheck, checkpointCheck, portsCheck, certificatesCheck, binariesCheck, cleanCheck, diskCheck, memoryCheck, selinuxCheck},
	NeedsAgent: true,
})

const podsCheck CheckID = "pods-start"

var _ = kubeletSubject.AddCheck(Check{
	ID:         podsCheck,
	Run:        checkPods,
	DependsOn:  []CheckID{kubeletRunningCheck, runtimeCheck, cgroupDriverCheck, imagesCheck, kubeletConfigCheck},
	NeedsAgent: true,
})

// restartDelay covers the pause that units make before a restart: kubeadm's is the longest, at 10 seconds.
const restartDelay = 15 * time.Second

func kubeletProcess(env Env) (facts.Process, error) {
	if env.Node.Layout.KubeletIsChild {
		return facts.ChildKubelet.Ask(env, env.Node.Layout.Kubelet)
	}
	return facts.ServiceState.Ask(env, env.Node.Layout.Kubelet)
}

func checkKubeletRunning(env Env) (Result, error) {
	// The slowest known crash loop, the CSINode one, comes round every 45 seconds.
	const provenAfter, loopRestarts = 90 * time.Second, 2
	// One that refuses to start says so within this time.
	const stillStarting = 10 * time.Second
	process, err := kubeletProcess(env)
	var detail msg.Message
	switch {
	case err != nil:
		return Result{}, err
	case !process.Exists && env.Node.Layout.Kubelet.Unit != "":
		return Result{}, &facts.Problem{Reason: facts.Missing, Subject: env.Node.Layout.Kubelet.Unit}
	case !process.Exists:
		return failed(msg.New("detail.missing", "names", env.Node.Layout.Kubelet.Container)), nil
	case !process.Running:
		detail = raw(process.State)
	case process.Restarts >= loopRestarts && process.UpFor < provenAfter:
		detail = msg.New("detail.restarting", "count", itoa(process.Restarts), "for", span(process.UpFor))
	case process.Restarts > 0 && process.UpFor < stillStarting && exited(env, 1, process.UpFor+restartDelay):
		detail = msg.New("detail.just-exited", "for", span(process.UpFor))
	case process.UpFor < provenAfter && keepsExiting(env):
		detail = msg.New("detail.keeps-exiting", "for", span(process.UpFor))
	default:
		return passed(msg.New("detail.up-for", "for", span(process.UpFor))), nil
	}
	return failedWithoutCause(detail, Quote(env, exitLines, AnyTime, env.Node.Layout.KubeletLog)...), nil
}

// forgettingRestarts clears the count of a crash loop that the plan ends. systemd
// keeps it across a restart, and the cured kubelet would still look like a looping one.
func forgettingRestarts(env Env, p plan.Plan) plan.Plan {
	kubelet := env.Node.Layout.Kubelet
	i := slices.IndexFunc(p.Steps, func(s plan.Step) bool {
		return s.Does(plan.Restart, kubelet)
	})
	if i < 0 || kubelet.Unit == "" {
		return p
	}
	if process, _ := facts.ServiceState.Ask(env, kubelet); process.Restarts > 0 {
		p.Steps = slices.Insert(slices.Clone(p.Steps), i, plan.Do(plan.ResetFailed, kubelet))
	}
	return p
}

// keepsExiting reads the log where nothing counts restarts: under RKE2, and under systemd before 235.
func keepsExiting(env Env) bool {
	const repeatedly = 3
	return exited(env, repeatedly, restartDelay)
}

// exited reports whether the kubelet gave up that often, last within that time, and has not registered since.
func exited(env Env, times int, lately time.Duration) bool {
	last, said := OptionalLog(env, env.Node.Layout.KubeletLog).Latest(exitLines, Within(lately))
	return said && last.Count >= times
}

// checkPods expects the static pods, and any pod whose sandbox failed just now, to be running.
func checkPods(env Env) (Result, error) {
	if _, err := runtimeOf(env); err != nil {
		return Result{}, err
	}
	running, err := facts.RunningPods.Ask(env, env.Node.Layout.Runtime)
	if err != nil {
		return Result{}, err
	}
	due, err := duePods(env)
	if err != nil {
		return Result{}, err
	}
	waiting := slices.DeleteFunc(due, func(name string) bool {
		return slices.ContainsFunc(running, func(pod facts.PodName) bool { return pod.String() == name })
	})
	switch {
	case len(waiting) > 0:
		named := Evidence{Text: msg.New("evidence.pods-waiting", "names", strings.Join(waiting, ", "))}
		said := Quote(env, sandboxFailLines, Within(backOffHorizon), env.Node.Layout.KubeletLog)
		return failedWithoutCause(msg.New("detail.pods-waiting", "count", itoa(len(waiting))), append([]Evidence{named}, said...)...), nil
	case len(running) == 0:
		return notApplicable(), nil
	}
	return passed(msg.New("detail.pods-running", "count", itoa(len(running)))), nil
}

func duePods(env Env) ([]string, error) {
	const sandboxRetry = time.Minute // the kubelet retries a sandbox several times a minute
	var due []string
	if dir := env.Node.Kubelet.StaticPodDir; dir != "" {
		static, err := facts.StaticPods.Ask(env, dir)
		if err != nil {
			return nil, err
		}
		for _, pod := range static {
			due = append(due, pod.String()+"-"+env.Node.Kubelet.NodeName)
		}
	}
	log, err := ReadLog(env, env.Node.Layout.KubeletLog)
	for _, match := range log.Current(sandboxFailLines, Within(sandboxRetry)) {
		due = append(due, match.Fields["pod"])
	}
	slices.Sort(due)
	return slices.Compact(due), err
}

func hasPod(pods []facts.PodName, namespace, namePrefix string) bool {
	return slices.ContainsFunc(pods, func(p facts.PodName) bool { return p.Namespace == namespace && strings.HasPrefix(p.Name, namePrefix) })
}
