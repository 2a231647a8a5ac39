package view

import (
	"slices"
	"strconv"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/msg"
)

// Detail is what a check saw, or why it could not look.
func (v View) Detail(r flows.Result) string {
	if r.Problem != nil {
		return v.problem(r.Problem)
	}
	return v.Say(r.Detail)
}

// Check is one row of the path. Its status is spelled out, never left to colour.
func (v View) Check(r flows.Result) Line {
	row := Line{Indent: 1, Text: spaces(2*r.Depth) + v.Say(r.Title()), Aside: v.Detail(r)}
	row.Style, row.Status = v.status(r.Status)
	switch {
	case r.Warned:
		row.Style, row.Status = Caution, v.Say(msg.New("status.warning"))
	case r.Status == flows.CouldNotCheck:
		row.Aside = v.Say(msg.New("status.could-not-check", "reason", row.Aside))
	}
	return row
}

// Checks is the path taken. Checks that do not apply to this node are left out.
func (v View) Checks(results []flows.Result) []Line {
	var rows []Line
	for _, r := range results {
		if r.Status != flows.NotApplicable {
			rows = append(rows, v.Check(r))
		}
	}
	return rows
}

// FoldedChecks is the path cut down to that many checks, failures kept longest, with a count of all.
func (v View) FoldedChecks(results []flows.Result, limit int) []Line {
	count := make(map[flows.Status]int)
	var kept []int
	for _, status := range []flows.Status{flows.Failed, flows.CouldNotCheck, flows.OK} {
		for i, r := range results {
			if r.Status == status {
				count[status]++
				kept = append(kept, i)
			}
		}
	}
	var rows []Line
	for _, i := range slices.Sorted(slices.Values(kept[:min(limit, len(kept))])) {
		r := results[i]
		r.Depth = 0 // its parent may be gone
		rows = append(rows, v.Check(r))
	}
	tally := v.Line(Muted, msg.New("checks.tally", "ok", strconv.Itoa(count[flows.OK]),
		"failed", strconv.Itoa(count[flows.Failed]), "unknown", strconv.Itoa(count[flows.CouldNotCheck])))
	tally.Indent = 1
	return append(rows, tally)
}

// Clues is the evidence of checks that failed without naming a cause.
func (v View) Clues(results []flows.Result) []Line {
	var evidence []flows.Evidence
	for _, r := range results {
		if r.Status == flows.Failed {
			evidence = append(evidence, r.Evidence...)
		}
	}
	if len(evidence) == 0 {
		return nil
	}
	return slices.Concat([]Line{v.Line(Heading, msg.New("heading.clues"))}, v.Evidence(evidence, true))
}

func (v View) status(status flows.Status) (Style, string) {
	switch status {
	case flows.OK:
		return Good, v.Say(msg.New("status.ok"))
	case flows.Failed:
		return Bad, v.Say(msg.New("status.failed"))
	case flows.CouldNotCheck:
		return Caution, v.Say(msg.New("status.unknown"))
	case flows.Running:
		return Busy, v.Say(msg.New("status.running"))
	default:
		return Muted, "-"
	}
}
