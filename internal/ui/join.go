package ui

import (
	"strings"

	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/joincmd"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/view"
)

// startFromJoinCommand asks until it can read the command, then walks the join tree with it.
func (d *Dialogue) startFromJoinCommand() {
	var unread error
	for {
		complaint := unread
		reply := d.ask(Page{
			Title: says(msg.New("choice.join-command")),
			Body: func(v view.View) []view.Line {
				if complaint != nil {
					return v.Failure(complaint)
				}
				return []view.Line{v.Line(view.Plain, msg.New("join-command.about"))}
			},
			Input: &Input{Prompt: msg.New("paste.prompt"), Multiline: true},
		})
		if reply.Intent != Submit || strings.TrimSpace(reply.Text) == "" {
			return
		}
		if _, _, unread = joincmd.Parse(reply.Text); unread == nil {
			d.Session.Answer(ids.AnswerJoin, reply.Text)
			d.investigate(ids.Join)
			return
		}
	}
}
