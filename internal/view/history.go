package view

import (
	"time"

	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/session"
)

func localTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// FixRow is one line of the history.
func (v View) FixRow(r fixes.Record) string {
	return v.Say(msg.New("history.fix", "id", r.ID, "time", localTime(r.Started),
		"title", v.PlanTitle(r.Plan), "state", v.Say(msg.New("state."+string(r.State)))))
}

// History lists fixes and sessions, newest first.
func (v View) History(logs []session.Log, records []fixes.Record) []Line {
	if len(logs)+len(records) == 0 {
		return []Line{v.Line(Plain, msg.New("history.empty"))}
	}
	var applied, sessions []Line
	if len(records) > 0 {
		applied = append(applied, v.Line(Heading, msg.New("history.fixes")))
	}
	for _, record := range records {
		applied = append(applied, Line{Indent: 2, Text: v.FixRow(record)})
	}
	if len(logs) > 0 {
		sessions = append(sessions, v.Line(Heading, msg.New("history.sessions")))
	}
	for _, log := range logs {
		line := Line{Indent: 2, Bullet: log.ID + " ", Text: localTime(log.Started)}
		if r := log.FirstReport(); r != nil && len(r.Findings) > 0 {
			line.Text = v.Say(r.Findings[0].Cause.Title())
		} else if r != nil {
			line.Text = v.Verdict(*r)[0].Text
		}
		sessions = append(sessions, line)
	}
	return Sections(applied, sessions)
}
