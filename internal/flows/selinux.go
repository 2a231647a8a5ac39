package flows

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const selinuxCheck CheckID = "selinux-allows"

var _ = hostSubject.AddCheck(Check{
	ID:       selinuxCheck,
	Run:      checkSELinux,
	Reads:    []CheckID{kubeletRunningCheck, podsCheck},
	Advisory: true,
})

const SELinuxDenied CauseID = "selinux-denied"

var _ = hostSubject.AddCause(Cause{
	ID:         SELinuxDenied,
	Symptom:    Kubelet,
	Layer:      HostLayer,
	Check:      selinuxCheck,
	Explains:   []CauseID{RuntimeDown, EtcdDataDirPermission, ControlPlaneDown, ServerUnreachable},
	Remedies:   []Remedy{{ID: "restore-labels", Plan: restoreLabels, LeavesWarning: true}},
	Signatures: selinuxDeniedLines,
	Inspect:    []string{"ausearch", "-m", "avc", "-ts", "today"},
	Guide: func(env Env, _ Finding) []Instruction {
		packages := []string{"container-selinux"}
		if env.Node.Layout.Runtime.Generated {
			packages = append(packages, string(env.Node.Distribution)+"-selinux")
		}
		return []Instruction{
			advise(msg.New("guide.selinux-list"), "ausearch", "-m", "avc", "-ts", "today"),
			advise(msg.New("guide.selinux-packages"), append([]string{"rpm", "-q"}, packages...)...),
			advise(msg.New("guide.selinux-keep")),
		}
	},
})

var selinuxDeniedLines = lines{
	suggests("avc-denied", "avc: denied", "SELinux is preventing").
		with(append([]string{"runc", "container_runtime_t", "iptables", "flannel", "calico"}, nodePrograms...)...).unless("permissive=1"),
	hints("any-avc-denied", "avc: denied", "SELinux is preventing").unless("permissive=1"),
	suggests("selinux-label-refused", "/proc/self/attr/keycreate", "/proc/self/attr/exec", "/attr/keycreate").with("permission denied", "invalid argument"),
	hints("selinux-policy-absent", "but process is not running in context").with("SELinux"),
}

// denial is one that concerns a part of the node, with the file it names if that was found.
type denial struct {
	facts.Denial
	part  nodePart
	label facts.Label
}

// nodeDenials are the last day's, newest first, without those whose file has been relabelled since.
func nodeDenials(env Env) (facts.Denials, []denial, error) {
	const most = 20
	all, err := facts.SELinux.Ask(env, facts.None{})
	var list []denial
	for _, d := range slices.Backward(all.List) {
		part := partNamed(env.Node, d.Program)
		switch {
		case strings.HasPrefix(d.Program, "runc") || d.Program == "containerd-shim":
			part = runtimePart
		case strings.Contains(d.Context, ":container_t:") && (part == kubeletPart || part == runtimePart):
			part = noPart // a pod's own
		}
		if part == noPart || d.Ago > 24*time.Hour || len(list) == most {
			continue
		}
		var label facts.Label
		if d.File.Name != "" {
			label, _ = facts.Labels.Ask(env, d.File) // the denial stands without it
		}
		if label.Now == "" || label.Now == d.Target {
			list = append(list, denial{d, part, label})
		}
	}
	return all, list, err
}

// breaks reports whether the denied part, or the pods that it starts, fail now.
func (d denial) breaks(env Env) bool {
	// A unit that has given up tries no more, but its file is as wrong as it was.
	if d.Ago > 10*time.Minute && d.label.Wanted == "" {
		return false
	}
	return d.part == runtimePart && env.Fails(podsCheck) || d.part.failing(env)
}

func checkSELinux(env Env) (Result, error) {
	const shown = 3
	all, denials, err := nodeDenials(env)
	switch {
	case err != nil:
		return Result{}, err
	case !all.Enforcing:
		return notApplicable(), nil
	case len(denials) == 0:
		return passed(raw("enforcing")), nil
	}
	breaking := slices.DeleteFunc(slices.Clone(denials), func(d denial) bool { return !d.breaks(env) })
	if len(breaking) > 0 {
		denials = breaking
	}
	finding := found(SELinuxDenied, Likely)
	for _, d := range atMost(shown, denials) {
		text := msg.New("evidence.selinux-denial", "name", d.Program, "count", itoa(d.Count), "ago", span(d.Ago))
		finding.Evidence = append(finding.Evidence, Evidence{Text: text, Source: all.Source, Quote: d.Line})
		if d.label.Wanted != "" {
			finding.Confidence = Confirmed
			finding.Evidence = append(finding.Evidence, Evidence{Text: msg.New("evidence.selinux-label", "now", d.label.Now, "wanted", d.label.Wanted), Source: d.label.Path})
		}
	}
	detail := msg.New("detail.selinux-denies", "name", denials[0].Program)
	if len(breaking) == 0 {
		return warned(detail, finding), nil
	}
	return failed(detail, finding), nil
}

func restoreLabels(env Env, _ Finding) (plan.Plan, error) {
	_, denials, err := nodeDenials(env)
	if err != nil {
		return plan.Plan{}, err
	}
	denials = slices.DeleteFunc(denials, func(d denial) bool { return d.label.Wanted == "" })
	if len(denials) == 0 {
		return plan.Plan{}, errDoesNotApply
	}
	slices.SortStableFunc(denials, func(a, b denial) int { return cmp.Compare(a.label.Path, b.label.Path) })
	p := plan.Plan{Why: msg.New("why.restore-labels"), Risk: plan.Safe, UndoRisk: plan.Disruptive, Verify: checkIDs(selinuxCheck)}
	for _, d := range slices.CompactFunc(slices.Clone(denials), func(a, b denial) bool { return a.label == b.label }) {
		file := d.label.Path
		p.Steps = append(p.Steps, plan.Step{Action: &plan.Run{
			Args: []string{"restorecon", file}, Undo: []string{"chcon", d.label.Now, file},
			Done: &plan.Sign{Args: []string{"stat", "-c", "%C", file}, Words: d.label.Wanted},
		}})
	}
	// A static pod is retried by its kubelet, but systemd may have given a unit up.
	for _, retry := range []struct {
		part    nodePart
		service facts.Service
		check   CheckID
	}{{runtimePart, env.Node.Layout.Runtime.Service, runtimeCheck}, {kubeletPart, env.Node.Layout.Kubelet, kubeletRunningCheck}} {
		if retry.service.Name() != "" && slices.ContainsFunc(denials, func(d denial) bool { return d.part == retry.part }) && retry.part.failing(env) {
			if retry.service == env.Node.Layout.Runtime.Service {
				if err := dockerDiskMounted(env); err != nil {
					return p, err
				}
			}
			p.Steps, p.Risk = append(p.Steps, plan.Do(plan.Restart, retry.service)), plan.Disruptive
			p.Effects = append(p.Effects, msg.New("effect.service-starts-again", "name", retry.service.Name()))
			p.Verify = append(p.Verify, string(retry.check))
		}
	}
	return p, nil
}
