package view

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/session"
)

// PlanTitle names a fix, or the undo of one.
func (v View) PlanTitle(p plan.Plan) string {
	if p.Undoes != "" {
		return v.Say(msg.New("undo.title", "id", p.Undoes, "title", v.Say(p.Title)))
	}
	if p.Finishes != "" {
		return v.Say(msg.New("finish.title", "id", p.Finishes, "title", v.Say(p.Title)))
	}
	return v.Say(p.Title)
}

// Stakes is a plan's risk and whether it can be undone, in a few words.
func (v View) Stakes(p plan.Plan) string {
	risk, undo := v.Say(msg.New("risk."+string(p.Risk))), msg.New("preview.no-undo")
	switch {
	case p.Undoes != "", p.Finishes != "":
		return risk
	case p.OnlyCopies():
		undo = msg.New("preview.only-copies")
	case p.Undoable() && !p.Net().Undoable() && !slices.ContainsFunc(p.Steps, func(s plan.Step) bool { return s.DeletePod != nil }):
		undo = msg.New("preview.puts-back")
	case !p.Net().Undoable():
	case slices.ContainsFunc(p.Steps, plan.Step.Final):
		undo = msg.New("preview.partly-undoable")
	default:
		undo = msg.New("preview.undoable")
	}
	return v.Say(msg.New("preview.stakes", "risk", risk, "undo", v.Say(undo)))
}

// Preview is all the operator should know before confirming.
func (v View) Preview(p plan.Plan) []Line {
	style := map[plan.Risk]Style{plan.Safe: Good, plan.Disruptive: Caution, plan.Destructive: Bad}[p.Risk]
	intro := []Line{v.Line(Plain, p.Why), v.Line(style, msg.New("preview.risk", "stakes", v.Stakes(p)))}
	for _, effect := range p.Effects {
		intro = append(intro, Line{Indent: 2, Bullet: "-", Text: v.Say(effect)})
	}
	return Sections(intro, v.listed(msg.New("heading.ruled-out"), p.RuledOut, false), v.Steps(p), v.then(p), v.lasting(p))
}

func (v View) then(p plan.Plan) []Line { return v.listed(msg.New("heading.other-nodes"), p.Then, true) }

func (v View) listed(heading msg.Message, items []msg.Message, numbered bool) []Line {
	if len(items) == 0 {
		return nil
	}
	lines := []Line{v.Line(Heading, heading)}
	for i, item := range items {
		if lines = append(lines, Line{Indent: 2, Bullet: "-", Text: v.Say(item)}); numbered {
			lines[i+1].Bullet = strconv.Itoa(i+1) + "."
		}
	}
	return lines
}

// Question is what a fix asks, and why.
func (v View) Question(q *flows.Question) []Line {
	if q.Because.IsZero() {
		return []Line{v.Line(Plain, q.Prompt())}
	}
	return []Line{v.Line(Caution, q.Because), v.Line(Plain, q.Prompt())}
}

// Unfinished tells of a fix that stopped part of the way.
func (v View) Unfinished(record fixes.Record) Line {
	return v.Line(Bad, msg.New("home.interrupted", "id", record.ID, "title", v.PlanTitle(record.Plan)))
}

func (v View) lasting(p plan.Plan) []Line {
	if p.Lasting.IsZero() {
		return nil
	}
	return []Line{v.Line(Heading, msg.New("heading.lasting")), {Indent: 2, Text: v.Say(p.Lasting)}}
}

// Steps numbers a plan's steps, each with its diff or its command.
func (v View) Steps(p plan.Plan) []Line {
	var lines []Line
	for i, step := range p.Steps {
		line := Line{Indent: 1, Bullet: strconv.Itoa(i+1) + ".", Text: v.Step(step)}
		switch {
		case step.Always:
			line.Aside = v.Say(msg.New("step.always"))
		case step.Commits:
			line.Aside = v.Say(msg.New("step.commits"))
		case step.Final():
			line.Aside = v.Say(msg.New("preview.no-undo"))
		}
		lines = append(append(lines, line), v.toolLines(step.Rebuild)...)
		if step.Edit != nil {
			if target := step.Edit.Before.LinksTo; target != "" {
				lines = append(lines, Line{Style: Caution, Indent: 4, Text: v.Say(msg.New("step.through-link", "path", target))})
			}
			diff, _ := step.Edit.Diff() // it was proved to apply when it was planned
			lines = append(lines, diffLines(diff, 4)...)
		}
		if note := runNote(step.Run); !note.IsZero() && p.Undoes == "" {
			lines = append(lines, Line{Style: Muted, Indent: 4, Text: v.Say(note)})
		}
	}
	return lines
}

func runNote(run *plan.Run) msg.Message {
	switch {
	case run == nil:
	case run.Evidence:
		return msg.New("step.saves-output")
	case run.Keep != nil:
		return msg.New("step.keeps", "paths", strings.Join(run.Keep, ", "))
	case run.Undo != nil:
		return msg.New("step.undone-by", "command", command(run.Undo, 0).Text)
	}
	return msg.Message{}
}

// Step says what one step does.
func (v View) Step(s plan.Step) string {
	switch {
	case s.Edit != nil && s.Edit.Replace != nil && s.Edit.Replace.Absent:
		return v.Say(msg.New("step.move-aside", "path", s.Edit.File.String()))
	case s.Edit != nil && s.Edit.Creates():
		return v.Say(msg.New("step.create", "path", s.Edit.File.String(), "mode", fmt.Sprintf("%04o", s.Edit.NewFileMode())))
	case s.Edit != nil:
		return v.Say(msg.New("step.edit", "path", s.Edit.File.String()))
	case s.Control != nil:
		return command(s.Control.Command(), 0).Text
	case s.Test != nil:
		return command(s.Test.Command(), 0).Text
	case s.Object() != "", s.DeletePod != nil, s.Await != nil:
		return v.Say(clusterStep(s))
	case s.Run != nil:
		return command(s.Run.Args, 0).Text
	case s.Restore != nil:
		return v.Say(msg.New("step.restore", "paths", strings.Join(s.Files(), ", ")))
	case s.MoveAside != nil:
		return v.Say(msg.New("step.set-aside", "path", s.MoveAside.Path))
	case s.PutBack != nil && s.PutBack.Displaces:
		return v.Say(msg.New("step.swap-back", "path", s.PutBack.Path, "aside", s.PutBack.From))
	case s.PutBack != nil:
		return v.Say(msg.New("step.put-back", "path", s.PutBack.Path, "aside", s.PutBack.From))
	case s.Sysctl != nil && s.Sysctl.From == "":
		return v.Say(msg.New("step.sysctl", "key", s.Sysctl.Key, "to", s.Sysctl.To))
	case s.Sysctl != nil:
		return v.Say(msg.New("step.sysctl-from", "key", s.Sysctl.Key, "from", s.Sysctl.From, "to", s.Sysctl.To))
	case s.Truncate != nil && s.Truncate.Size == 0:
		return v.Say(msg.New("step.truncate", "path", s.Truncate.Path))
	case s.Truncate != nil:
		return v.Say(msg.New("step.truncate-sized", "path", s.Truncate.Path, "size", units.BytesSize(float64(s.Truncate.Size))))
	case s.Safeguard != nil:
		return v.Say(safeguardStep(*s.Safeguard))
	case s.Recovers():
		return v.Say(etcdStep(s))
	}
	return ""
}

func clusterStep(s plan.Step) msg.Message {
	object := plan.ObjectName(s.Object())
	switch {
	case s.Scale != nil:
		kind := cmp.Or(map[string]string{facts.StatefulSets: "StatefulSet"}[s.Scale.Kind], "Deployment")
		return msg.New("step.scale", "kind", kind, "name", s.Scale.Namespace+"/"+s.Scale.Deployment, "from", strconv.Itoa(int(s.Scale.From)), "to", strconv.Itoa(int(s.Scale.To)))
	case s.SetField != nil && s.SetField.Source != nil:
		return msg.New("step.copy-field", "field", s.SetField.Name(), "source", plan.ObjectName(s.SetField.Source.Object)+" "+s.SetField.Source.Field.String())
	case s.SetField != nil && facts.IsDigest(s.SetField.To):
		return msg.New("step.restore-field", "field", s.SetField.Name())
	case s.SetField != nil && facts.IsDigest(s.SetField.From) && s.SetField.To == facts.Absent:
		return msg.New("step.remove-field", "field", s.SetField.Name())
	case s.SetField != nil:
		return msg.New("step.set-field", "field", s.SetField.Name(), "from", s.SetField.From, "to", s.SetField.To)
	case s.Policy != nil && s.Policy.Relax:
		return msg.New("step.relax", "object", object, "names", strings.Join(s.Policy.Webhooks, ", "))
	case s.Policy != nil:
		return msg.New("step.enforce", "object", object, "names", strings.Join(s.Policy.Webhooks, ", "))
	case s.Delete != nil:
		return msg.New("step.delete-object", "object", object)
	case s.Recreate != nil:
		return msg.New("step.restore", "paths", object)
	case s.DeletePod != nil:
		return msg.New("step.delete-pod", "pod", s.DeletePod.Pod.String())
	case s.Await.Retry != "":
		return msg.New("step.retry-and-await", "object", plan.ObjectName(s.Await.Retry), "service", s.Await.Service.String())
	}
	return msg.New("step.await", "service", s.Await.Service.String())
}

func diffLines(diff string, indent int) []Line {
	var lines []Line
	for row := range strings.Lines(diff) {
		style, changed := map[byte]Style{'+': Added, '-': Removed}[row[0]]
		if !changed {
			style = Context
		}
		lines = append(lines, Line{Style: style, Indent: indent, Text: strings.TrimRight(row, "\r\n")})
	}
	return lines
}

// Progress is a fix's steps and its verification, as far as they have got.
func (v View) Progress(r session.Repair) []Line {
	var steps []Line
	for i, entry := range r.Record.Steps {
		row := Line{Indent: 1, Text: v.Step(r.Record.Plan.Steps[i])}
		var word msg.Message
		switch {
		case entry.State == fixes.Finished:
			row.Style, word = Good, msg.New("status.done")
		case entry.State == fixes.StepFailed:
			row.Style, word = Bad, msg.New("status.failed")
		case r.Record.State != fixes.Applying:
			row.Style, word = Muted, msg.New("status.skipped")
		case entry.State == fixes.Started:
			row.Style, word = Busy, msg.New("status.running")
		default:
			continue
		}
		if row.Status = v.Say(word); row.Style == Busy && entry.Percent > 0 {
			const cells = 20
			filled := entry.Percent * cells / 100
			row.Aside = "[" + strings.Repeat("#", filled) + strings.Repeat("-", cells-filled) + "] " + strconv.Itoa(entry.Percent) + "%"
		}
		steps = append(steps, row)
	}
	if len(r.Checks) == 0 {
		return steps
	}
	return Sections(steps, append([]Line{v.Line(Heading, msg.New("heading.verification"))}, v.Checks(r.Checks)...))
}

// Waiting says what a fix under way is waiting for.
func (v View) Waiting(r session.Repair) []Line {
	switch {
	case r.Holding:
		return []Line{v.Line(Muted, msg.New("fix.holding"))}
	case r.Record.State == fixes.Unverified:
		return []Line{v.Line(Muted, msg.New("fix.verifying"))}
	}
	return nil
}

// Result says how a fix ended.
func (v View) Result(record fixes.Record) []Line {
	line := v.Line(Bad, msg.New("outcome."+string(record.State), "id", record.ID))
	if record.State.Succeeded() {
		line.Style = Good
	}
	if record.State == fixes.Done && record.Plan.Undoes != "" {
		line.Text = v.Say(msg.New("outcome.undone", "id", record.Plan.Undoes))
	}
	lines := []Line{line}
	if record.Failure != nil {
		lines = append(lines, v.Failure(record.Failure)...)
	}
	evidence := ""
	for _, entry := range record.Steps {
		if entry.Copy != "" {
			lines = append(lines, v.Line(Plain, msg.New("outcome.copy", "path", entry.Copy)))
		}
		if entry.Aside != "" && record.State != fixes.RolledBack && record.State != fixes.Undone {
			lines = append(lines, v.Line(Plain, msg.New("outcome.aside", "path", entry.Aside)))
		}
		evidence = cmp.Or(entry.Evidence, evidence)
	}
	if evidence != "" {
		lines = append(lines, v.Line(Plain, msg.New("outcome.evidence", "path", filepath.Dir(evidence))))
	}
	return lines
}

// Outcome is a finished fix: how it ended, what ran, and what is still to be made lasting.
func (v View) Outcome(r session.Repair) []Line {
	blocks := [][]Line{v.Result(r.Record), v.Progress(r)}
	if r.Record.State == fixes.Verified {
		blocks = append(blocks, v.then(r.Record.Plan), v.lasting(r.Record.Plan))
	} else {
		blocks = slices.Insert(blocks, 2, v.Clues(r.Checks))
	}
	return Sections(blocks...)
}
