package view

import (
	"slices"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/webhook"
	"k8s-wizard/internal/msg"
)

// arrow leads to a station: whole while the call gets through, crossed where it fails, and dotted beyond.
func arrow(s diagnosis.Station) string {
	switch s.Status {
	case diagnosis.Failed:
		return "-X "
	case diagnosis.NotApplicable:
		return ".. "
	default:
		return "-> "
	}
}

// Path draws the way of the API server's call, a hop to a row.
func (v View) Path(path []diagnosis.Station) []Line {
	if len(path) == 0 {
		return nil
	}
	lines := []Line{{Style: Heading, Indent: 2, Text: v.Say(msg.New("heading.call-path"))}}
	for i, station := range path {
		row := Line{Indent: 2, Text: v.Say(station.Title()), Aside: v.Say(station.Detail)}
		if row.Style, row.Status = v.status(station.Status); i > 0 {
			row.Text = " " + arrow(station) + row.Text
		}
		lines = append(lines, row)
	}
	return lines
}

// PathInBrief is the same way in one line, as far as the last hop that fails.
func (v View) PathInBrief(path []diagnosis.Station) Line {
	var parts []string
	shown := len(path)
	for i, station := range path {
		part := v.Say(station.Title())
		if station.Status == diagnosis.Failed {
			part, shown = "["+part+"]", i+1
		}
		if i > 0 {
			part = arrow(station) + part
		}
		parts = append(parts, part)
	}
	return Line{Style: Caution, Indent: 2, Text: strings.Join(parts[:shown], " ")}
}

// Callees lists the webhooks by their Service, with its health and what each one blocks.
func (v View) Callees(callees []diagnosis.Callee) []Line {
	if len(callees) == 0 {
		return nil
	}
	lines := []Line{v.Line(Heading, msg.New("heading.webhooks"))}
	for _, c := range callees {
		row := Line{Indent: 1, Text: c.Target}
		if row.Style, row.Status = v.status(c.Status); c.Status == diagnosis.Failed && c.FailsOpen() {
			row.Style, row.Status = Caution, v.Say(msg.New("status.warning"))
		}
		i := slices.IndexFunc(c.Path, func(s diagnosis.Station) bool { return s.Status == c.Status })
		if i >= 0 && c.Status != diagnosis.OK {
			row.Aside = v.Say(msg.New("finding.headline",
				"label", v.Say(c.Path[i].Title()), "title", v.Say(c.Path[i].Detail)))
		}
		lines = append(lines, row)
		for _, hook := range c.Webhooks {
			text := v.Say(webhook.Blocks(hook))
			if hook.Admits() && hook.FailsOpen {
				text = v.Say(msg.New("blocks.nothing", "name", hook.Name, "requests", text))
			} else if hook.Admits() {
				text = v.Say(msg.New("blocks.requests", "name", hook.Name, "requests", text))
			}
			lines = append(lines, Line{Indent: 7, Bullet: "-", Text: text})
		}
	}
	return lines
}
