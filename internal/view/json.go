package view

import (
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/session"
)

// Schema is the version of the JSON that commands print. These types are that
// public format; the types they are filled from may change freely.
const Schema = 1

// ReportJSON is what diagnose prints.
type ReportJSON struct {
	Schema    int           `json:"schema"`
	Node      nodeJSON      `json:"node"`
	Symptom   flows.Symptom `json:"symptom"`
	Suggested flows.Symptom `json:"suggested_symptom,omitempty"`
	Verdict   flows.Verdict `json:"verdict"`
	Findings  []findingJSON `json:"findings"`
	Resolved  []findingJSON `json:"resolved"`
	Warnings  []findingJSON `json:"warnings"`
	Checks    []checkJSON   `json:"checks"`
	Webhooks  []webhookJSON `json:"webhooks"`
	// NextSteps says which machine to try, when this one cannot answer.
	NextSteps []nextStepJSON `json:"next_steps"`
}

// errorJSON has a code for programs, and a message for people.
type errorJSON struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Detail  string `json:"detail,omitempty"`
}

func (v View) errorJSON(err *msg.Error) *errorJSON {
	if err == nil {
		return nil
	}
	_, code, _ := strings.Cut(err.Message.ID, ".")
	return &errorJSON{Code: code, Message: v.Say(err.Message), Detail: err.Detail}
}

type nodeJSON struct {
	Hostname       string             `json:"hostname"`
	OS             string             `json:"os"`
	Arch           string             `json:"arch"`
	Root           bool               `json:"root"`
	Sudo           string             `json:"sudo,omitempty"`
	Distribution   facts.Distribution `json:"distribution"`
	Roles          []facts.Role       `json:"roles"`
	Kubernetes     string             `json:"kubernetes,omitempty"`
	Runtime        facts.RuntimeName  `json:"runtime,omitempty"`
	RuntimeVersion string             `json:"runtime_version,omitempty"`
	RancherServer  string             `json:"rancher_server,omitempty"`
	Gaps           []*errorJSON       `json:"gaps"`
}

type findingJSON struct {
	Cause      flows.CauseID    `json:"cause"`
	Confidence flows.Confidence `json:"confidence"`
	Title      string           `json:"title"`
	Target     string           `json:"target,omitempty"`
	Elsewhere  bool             `json:"elsewhere,omitempty"`
	Host       string           `json:"host,omitempty"`
	CausedBy   flows.CauseID    `json:"caused_by,omitempty"`
	Evidence   []evidenceJSON   `json:"evidence"`
	Path       []stationJSON    `json:"path,omitempty"`
	Remedies   []remedyJSON     `json:"remedies"`
	NextSteps  []nextStepJSON   `json:"next_steps"`
}

type evidenceJSON struct {
	Text   string `json:"text"`
	Source string `json:"source,omitempty"`
	Quote  string `json:"quote,omitempty"`
	// A quoted log line stands for Count of them, written between First and Last.
	Count int       `json:"count,omitempty"`
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`
}

type remedyJSON struct {
	ID         string     `json:"id"`
	Title      string     `json:"title"`
	Risk       plan.Risk  `json:"risk,omitempty"`
	Refused    *errorJSON `json:"refused,omitempty"`
	LastResort bool       `json:"last_resort,omitempty"`
}

type nextStepJSON struct {
	Text    string   `json:"text"`
	Command []string `json:"command,omitempty"`
}

type checkJSON struct {
	ID       string         `json:"id"`
	Status   flows.Status   `json:"status"`
	Title    string         `json:"title"`
	Detail   string         `json:"detail,omitempty"`
	Reason   facts.Reason   `json:"reason,omitempty"`
	Warned   bool           `json:"warned,omitempty"`
	Evidence []evidenceJSON `json:"evidence,omitempty"`
}

// convert maps a list; an empty one is [] in JSON, never null.
func convert[From, To any](items []From, one func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = one(item)
	}
	return converted
}

// ReportJSON is a walk in the public format.
func (v View) ReportJSON(r flows.Report) ReportJSON {
	n := r.Node
	node := nodeJSON{
		Hostname: n.Hostname, OS: n.OS, Arch: n.Arch, Root: n.Privileged, Distribution: n.Distribution,
		Roles: append([]facts.Role{}, n.Roles...), Kubernetes: n.Version, Runtime: n.Layout.Runtime.Name, RuntimeVersion: r.RuntimeVersion,
		Gaps: convert(n.Gaps, func(gap facts.Problem) *errorJSON { return v.errorJSON(facts.Explain(&gap)) }),
	}
	if n.RancherServer != nil {
		node.RancherServer = n.RancherServer.Image
	}
	if !n.Privileged {
		node.Sudo = v.Sudo
	}
	return ReportJSON{
		Schema: Schema, Node: node, Symptom: r.Symptom, Suggested: r.Suggested, Verdict: r.Verdict,
		Findings: convert(r.Findings, v.findingJSON), Resolved: convert(r.Resolved, v.findingJSON),
		Warnings: convert(r.Warnings, v.findingJSON), Checks: convert(r.Checks, v.checkJSON), NextSteps: convert(r.Redirect, v.nextStepJSON),
		Webhooks: v.webhooksJSON(r.Callees),
	}
}

func (v View) findingJSON(f flows.Finding) findingJSON {
	return findingJSON{
		Cause: f.Cause, Confidence: f.Confidence, Title: v.Say(f.Cause.Title()), Target: f.Target,
		Elsewhere: f.Elsewhere, Host: f.Host, CausedBy: f.CausedBy, Evidence: convert(f.Evidence, v.evidenceJSON),
		Remedies: convert(f.Options, func(o flows.Option) remedyJSON {
			if refusal := o.Refusal(); refusal != nil {
				return remedyJSON{ID: o.Remedy, Title: v.Say(o.Title), Refused: v.errorJSON(refusal)}
			}
			return remedyJSON{ID: o.Remedy, Title: v.Say(o.Title), Risk: o.Plan.Risk, LastResort: o.LastResort}
		}),
		Path: convert(f.Path, v.stationJSON), NextSteps: convert(f.Guide, v.nextStepJSON),
	}
}

func (v View) evidenceJSON(e flows.Evidence) evidenceJSON {
	evidence := evidenceJSON{Text: v.Say(e.Text), Source: e.Source, Quote: e.Quote}
	if r := e.Repeats; r != nil {
		evidence.Count, evidence.First, evidence.Last = r.Count, r.First, r.Last
	}
	return evidence
}

func (v View) checkJSON(r flows.Result) checkJSON {
	check := checkJSON{ID: r.Check, Status: r.Status, Title: v.Say(r.Title()), Detail: v.Detail(r), Warned: r.Warned, Evidence: convert(r.Evidence, v.evidenceJSON)}
	if r.Problem != nil {
		check.Reason = r.Problem.Reason
	}
	return check
}

func (v View) nextStepJSON(i flows.Instruction) nextStepJSON {
	return nextStepJSON{Text: v.Say(i.Text), Command: i.Command}
}

// CausesJSON is what causes prints.
type CausesJSON struct {
	Schema int         `json:"schema"`
	Causes []causeJSON `json:"causes"`
}

type causeJSON struct {
	ID          flows.CauseID `json:"id"`
	Title       string        `json:"title"`
	Explanation string        `json:"explanation"`
	NextStep    nextStepJSON  `json:"next_step"`
	// Live is set when diagnose can prove it on a node, and Logs when explain can read it in a log.
	Live     bool            `json:"live"`
	Logs     bool            `json:"logs"`
	Symptom  flows.Symptom   `json:"symptom"`
	Explains []flows.CauseID `json:"explains"`
	Remedies []remedyJSON    `json:"remedies"`
}

// CausesJSON is the catalogue in the public format.
func (v View) CausesJSON(causes []*flows.Cause) CausesJSON {
	return CausesJSON{Schema: Schema, Causes: convert(causes, func(c *flows.Cause) causeJSON {
		return causeJSON{
			ID: c.ID, Title: v.Say(c.ID.Title()), Explanation: v.Say(c.ID.Explanation()), Symptom: c.Symptom,
			NextStep: v.nextStepJSON(c.Advice()), Live: c.Check != nil, Logs: c.ShowsInLogs(),
			Explains: append([]flows.CauseID{}, c.Explains...),
			Remedies: convert(c.Remedies, func(r flows.Remedy) remedyJSON { return remedyJSON{ID: r.ID, Title: v.Say(flows.RemedyTitle(r.ID))} }),
		}
	})}
}

// Result words that no journal holds, because nothing ran.
const (
	Previewed fixes.State = "previewed"
	Declined  fixes.State = "declined"
	Refused   fixes.State = "refused"
	NotFound  fixes.State = "not-found"
)

// FixJSON is what fix and undo print.
type FixJSON struct {
	Schema int `json:"schema"`
	fixJSON
	Why      string      `json:"why,omitempty"`
	Effects  []string    `json:"effects"`
	RuledOut []string    `json:"ruled_out,omitempty"`
	Then     []string    `json:"on_other_nodes,omitempty"`
	Lasting  string      `json:"lasting,omitempty"`
	Steps    []stepJSON  `json:"steps"`
	Checks   []checkJSON `json:"checks"`
}

type fixJSON struct {
	ID       string      `json:"id,omitempty"`
	State    fixes.State `json:"state"`
	Cause    string      `json:"cause,omitempty"`
	Remedy   string      `json:"remedy,omitempty"`
	Target   string      `json:"target,omitempty"`
	Title    string      `json:"title,omitempty"`
	Risk     plan.Risk   `json:"risk,omitempty"`
	Undoes   string      `json:"undoes,omitempty"`
	Undoable bool        `json:"undoable"`
	Session  string      `json:"session,omitempty"`
	Started  time.Time   `json:"started,omitzero"`
	Error    *errorJSON  `json:"error,omitempty"`
}

type stepJSON struct {
	Text    string          `json:"text"`
	State   fixes.StepState `json:"state,omitempty"`
	Diff    string          `json:"diff,omitempty"`
	Copy    string          `json:"copy,omitempty"`
	Aside   string          `json:"aside,omitempty"`
	Command []string        `json:"command,omitempty"`
}

func (v View) fixJSON(r fixes.Record) fixJSON {
	p := r.Plan
	return fixJSON{
		ID: r.ID, State: r.State, Cause: p.Cause, Remedy: p.Remedy, Target: p.Target, Title: v.PlanTitle(p),
		Risk: p.Risk, Undoes: p.Undoes, Session: r.Session, Started: r.Started, Error: v.errorJSON(r.Failure),
		Undoable: r.Undoable() && (r.ID != "" || r.State == Previewed),
	}
}

// FixJSON is a fix in the public format.
func (v View) FixJSON(r session.Repair) FixJSON {
	steps := convert(r.Record.Plan.Steps, func(s plan.Step) stepJSON {
		step := stepJSON{Text: v.Step(s)}
		if s.Edit != nil {
			step.Diff, _ = s.Edit.Diff() // it was proved to apply when it was planned
		}
		if s.Rebuild != nil && s.Rebuild.Tool != nil {
			step.Command = s.Rebuild.Tool.Args
		}
		return step
	})
	for i, entry := range r.Record.Steps {
		steps[i].State, steps[i].Copy, steps[i].Aside = entry.State, entry.Copy, entry.Aside
	}
	p := r.Record.Plan
	return FixJSON{
		Schema: Schema, fixJSON: v.fixJSON(r.Record), Why: v.Say(p.Why), Effects: convert(p.Effects, v.Say), Lasting: v.Say(p.Lasting),
		RuledOut: convert(p.RuledOut, v.Say), Then: convert(p.Then, v.Say), Steps: steps, Checks: convert(r.Checks, v.checkJSON),
	}
}

// HistoryJSON is what history prints.
type HistoryJSON struct {
	Schema   int           `json:"schema"`
	Sessions []sessionJSON `json:"sessions"`
	Fixes    []fixJSON     `json:"fixes"`
}

type sessionJSON struct {
	ID      string        `json:"id"`
	Started time.Time     `json:"started"`
	Symptom flows.Symptom `json:"symptom,omitempty"`
	Verdict flows.Verdict `json:"verdict,omitempty"`
	Cause   flows.CauseID `json:"cause,omitempty"`
}

// HistoryJSON is the sessions and fixes in the public format.
func (v View) HistoryJSON(logs []session.Log, records []fixes.Record) HistoryJSON {
	return HistoryJSON{Schema: Schema, Fixes: convert(records, v.fixJSON), Sessions: convert(logs, func(log session.Log) sessionJSON {
		entry := sessionJSON{ID: log.ID, Started: log.Started}
		if r := log.FirstReport(); r != nil {
			entry.Symptom, entry.Verdict = r.Symptom, r.Verdict
			if len(r.Findings) > 0 {
				entry.Cause = r.Findings[0].Cause
			}
		}
		return entry
	})}
}
