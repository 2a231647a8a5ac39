package flows

import (
	"cmp"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// Verdict sums up a walk.
type Verdict string

const (
	Healthy Verdict = "healthy"
	Fault   Verdict = "fault"
	// OtherHost means that the fault, or the answer, is on another machine.
	OtherHost Verdict = "other-host"
	// Unexplained means that something is wrong and no known cause fits.
	Unexplained  Verdict = "unexplained"
	Incomplete   Verdict = "incomplete"
	NoKubernetes Verdict = "no-kubernetes"
)

// Verdicts lists every Verdict.
func Verdicts() []Verdict {
	return []Verdict{Healthy, Fault, OtherHost, Unexplained, Incomplete, NoKubernetes}
}

// Report is the result of one walk.
type Report struct {
	Node           facts.Node `json:"node"`
	RuntimeVersion string     `json:"runtime_version,omitempty"`
	Symptom        Symptom    `json:"symptom"`
	// Suggested is set when the fault turned up under another symptom than the one picked.
	Suggested Symptom  `json:"suggested,omitempty"`
	Verdict   Verdict  `json:"verdict"`
	Checks    []Result `json:"checks"`
	// Findings are ranked, root cause first.
	Findings []Finding `json:"findings,omitempty"`
	Resolved []Finding `json:"resolved,omitempty"`
	Warnings []Finding `json:"warnings,omitempty"`
	// Callees are the webhooks and aggregated APIs, where the walk could list them.
	Callees []Callee `json:"callees,omitempty"`
	// Redirect says which machine to try instead.
	Redirect []Instruction `json:"redirect,omitempty"`
}

// Conclude ranks what the checks found and gives the verdict.
func Conclude(env Env, symptom Symptom, results []Result) Report {
	report := Report{Node: env.Node, Symptom: symptom, Checks: results}
	ok := func(c *Check) bool {
		return slices.ContainsFunc(results, func(r Result) bool { return r.Check == c.ID && r.Status == OK })
	}
	if ok(webhookListCheck) {
		report.Callees = callees(env)
	}
	if ok(runtimeCheck) {
		info, _ := facts.RuntimeState.Ask(env, env.Node.Layout.Runtime)
		report.RuntimeVersion = info.Version
	}
	var findings []Finding
	findings, report.Resolved = reconcile(env, results)
	for _, f := range rank(withoutUnjoined(env, findings)) {
		f.Guide, f.Options = guide(env, f), options(env, f)
		if f.backend != nil && f.Cause != WebhookLeftRelaxed {
			f.Path = f.backend.path(env)
		}
		if f.Warning {
			report.Warnings = append(report.Warnings, f)
		} else {
			report.Findings = append(report.Findings, f)
		}
	}
	if env.Node.Distribution != facts.NoKubernetes {
		report.Redirect = symptom.redirect(env.Node)
		if symptom == Webhook {
			report.Redirect = append(report.Redirect, wayToWebhooks(env)...)
		}
	}
	report.Verdict = report.verdict()
	return report
}

// guide gives the steps for a finding, and first the host to visit if it lies elsewhere.
func guide(env Env, f Finding) []Instruction {
	cause := CauseByID(f.Cause)
	if !f.Elsewhere {
		return cause.steps(env, f)
	}
	visit := msg.New("guide.visit-unknown-host")
	if f.Host != "" {
		visit = msg.New("guide.visit-host", "host", f.Host)
	}
	steps := []Instruction{advise(visit, "wizard", "--symptom", string(cause.Symptom))}
	if f.seenFromAfar || cause.Check == nil {
		// The wizard on that host cannot see what Rancher sees, so the steps are given here.
		steps = append(steps, cause.steps(env, f)...)
	}
	return steps
}

// reconcile sets what was reported against what the node shows now, which outranks it.
func reconcile(env Env, results []Result) (current, resolved []Finding) {
	var reported []Finding
	for _, result := range results {
		for _, f := range result.findings {
			if f.Reported {
				reported = append(reported, f)
			} else {
				f.Evidence = slices.Clone(f.Evidence)
				current = append(current, f)
			}
		}
	}
	for _, f := range reported {
		same := slices.IndexFunc(current, func(other Finding) bool {
			return other.Cause == f.Cause && other.Host == f.Host && sameTarget(other, f)
		})
		switch live := liveResult(env, results, f); {
		case same >= 0:
			current[same].Evidence = append(current[same].Evidence, f.Evidence...)
			continue
		case f.ended:
			resolved = append(resolved, f)
			continue
		case f.Elsewhere, slices.ContainsFunc(current, func(other Finding) bool { return explains(other, f) }):
		case live.Status == NotApplicable, CauseByID(f.Cause).Symptom.redirect(env.Node) != nil:
			f.Elsewhere = true
		case live.Status == OK && !f.seenFromAfar, live.Status == Failed && len(live.findings) > 0 && f.Cause.IsRoot():
			resolved = append(resolved, f)
			continue
		case live.Status != Failed:
			f.Confidence = Possible // nothing is seen to fail here now
		}
		current = append(current, f)
	}
	return current, resolved
}

// liveResult is what the walk saw of a reported fault's own target; zero if it did not look.
func liveResult(env Env, results []Result, f Finding) Result {
	check := CauseByID(f.Cause).Check
	if check == nil || !slices.ContainsFunc(results, func(r Result) bool { return r.Check == check.ID }) {
		return Result{}
	}
	env.Target = f.Target
	return check.Run(env)
}

func sameTarget(a, b Finding) bool { return a.Target == b.Target || a.Target == "" || b.Target == "" }

// explains reports whether symptom follows from root, at the same target on the same host.
func explains(root, symptom Finding) bool {
	return root.Firm() && (!symptom.independent || root.cutsOff && symptom.Cause == ServerUnreachable) && root.Elsewhere == symptom.Elsewhere && root.Host == symptom.Host &&
		sameTarget(root, symptom) && slices.Contains(CauseByID(root.Cause).Explains, symptom.Cause)
}

// rank puts what can be acted on here first, and links each symptom to the nearest of its surest causes.
func rank(findings []Finding) []Finding {
	tier := func(f Finding) int {
		switch {
		case !f.Firm():
			return 3
		case f.Elsewhere:
			return 2
		case f.unasked:
			return 1
		}
		return 0
	}
	causes := Causes()
	place := func(f Finding) int { return slices.Index(causes, CauseByID(f.Cause)) }
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Or(tier(a)-tier(b), place(a)-place(b)) })
	for i := range findings {
		var surest Confidence
		for _, earlier := range findings[:i] {
			if explains(earlier, findings[i]) && earlier.Confidence.weight() >= surest.weight() {
				findings[i].CausedBy, surest = earlier.Cause, earlier.Confidence
			}
		}
	}
	return findings
}

func (r Report) verdict() Verdict {
	firm := slices.IndexFunc(r.Findings, Finding.Firm)
	switch {
	case firm >= 0 && !r.Findings[firm].Elsewhere:
		return Fault
	case firm >= 0:
		return OtherHost
	case r.Node.LacksKubernetes():
		return NoKubernetes
	case len(r.Redirect) > 0:
		return OtherHost
	case len(r.Findings) > 0 || slices.ContainsFunc(r.Checks, func(c Result) bool { return c.Status == Failed }):
		return Unexplained
	case !r.Node.Privileged || len(r.Node.Gaps) > 0 ||
		slices.ContainsFunc(r.Checks, func(c Result) bool { return c.Status == CouldNotCheck && !c.Advisory }):
		return Incomplete
	}
	return Healthy
}

// Settled reports whether the walk ended at a fault that nothing in another tree could explain.
func (r Report) Settled() bool {
	if r.Verdict != Fault {
		return false
	}
	top := r.Findings[0]
	return !top.Reported && (top.Cause.IsRoot() || top.independent || top.Target != "")
}

// Widen weighs a walk of one tree against a walk of all four. The wider one
// wins if it reached a fault, or a deeper cause, that the first could not.
func (r Report) Widen(all Report) Report {
	if all.Verdict != Fault {
		// Another tree refuted the pasted error, or saw something fail.
		if len(all.Resolved) > len(r.Resolved) || r.Verdict == Healthy && all.Verdict == Unexplained {
			all.Symptom = r.Symptom
			return all
		}
		return r
	}
	top := all.Findings[0]
	if r.Verdict == Fault && r.Findings[0].Cause == top.Cause && r.Findings[0].Reported == top.Reported {
		return r
	}
	all.Symptom = r.Symptom
	if suggested := CauseByID(top.Cause).Symptom; suggested != r.Symptom {
		all.Suggested = suggested
	}
	return all
}
