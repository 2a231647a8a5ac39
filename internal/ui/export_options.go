package ui

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/redact"
	"k8s-wizard/internal/session"
	"k8s-wizard/internal/transcript"
	"k8s-wizard/internal/view"
)

// fillIn puts the questions that are open or, once none is, all of them again. Going back keeps the answers so far.
func (d *Dialogue) fillIn() {
	questions := func() []transcript.Question { return d.draft().in(d.front.View()).Questions }
	again := !slices.ContainsFunc(questions(), func(q transcript.Question) bool { return q.Answer == "" })
	var put []transcript.Field
	for {
		// One answer may settle another question.
		left := slices.DeleteFunc(questions(), func(q transcript.Question) bool {
			return slices.Contains(put, q.Field) || q.Answer != "" && !again
		})
		if len(left) == 0 ||
			!d.askField(left[0].Field,
				says(msg.New("export.question", "number", strconv.Itoa(len(put)+1),
					"count", strconv.Itoa(len(put)+len(left))))) {
			return
		}
		put = append(put, left[0].Field)
	}
}

// askField returns false if the operator went back.
func (d *Dialogue) askField(field transcript.Field, title Phrase) bool {
	page := Page{Title: title, Body: func(v view.View) []view.Line {
		lines := telling(field.Prompt())(v)
		if earlier := d.Session.Log().OperatorInput.Fields[string(field)]; earlier != "" {
			lines = append(lines,
				v.Line(view.Muted, msg.New("export.answer-so-far", "answer", v.Say(field.Answer(earlier)))))
		}
		return lines
	}}
	for _, choice := range field.Choices() {
		page.Choices = append(page.Choices, labelled(field.Answer(choice)))
	}
	if page.Choices == nil {
		page.Input = &Input{
			Prompt: msg.New("export.type-or-skip"), Multiline: field == transcript.Steps || field == transcript.Install,
		}
	} else {
		page.Choices = append(page.Choices, labelled(msg.New("choice.skip")))
	}
	reply := d.prompt(page)
	answer := strings.TrimSpace(reply.Text)
	if reply.Intent == Choose && reply.Index < len(field.Choices()) {
		answer = field.Choices()[reply.Index]
	}
	if answer != "" {
		d.tell(session.OperatorInput{Fields: map[string]string{string(field): answer}})
	}
	return reply.Intent == Choose || reply.Intent == Submit
}

func (d *Dialogue) tell(more session.OperatorInput) {
	d.Session.Amend(func(told session.OperatorInput) session.OperatorInput { return told.With(more) })
}

func (d *Dialogue) postOptions() {
	for again := true; again; {
		posts, told := d.draft(), d.Session.Log().OperatorInput
		var m menu[bool]
		option := func(label msg.Message, now func(transcript.Post) msg.Message, change func()) {
			m.add(Choice{Label: says(label), Note: func(v view.View) string {
				return v.Say(now(posts.in(v)))
			}}, do(change))
		}
		counted := func(texts []string) func(transcript.Post) msg.Message {
			return func(transcript.Post) msg.Message { return msg.New("raw", "text", strconv.Itoa(len(texts))) }
		}
		option(msg.New("choice.note"), counted(told.Notes), d.addNote)
		option(msg.New("choice.template"), func(p transcript.Post) msg.Message {
			return p.Template.Title()
		}, d.chooseTemplate)
		option(msg.New("choice.post-language"), func(p transcript.Post) msg.Message {
			return msg.New("language." + string(p.Language))
		}, func() {
			post := posts.in(d.front.View())
			d.post.template, d.post.language = post.Template, post.Language.Other()
		})
		option(msg.New("choice.identities"), func(p transcript.Post) msg.Message {
			if p.Pseudonyms {
				return msg.New("export.identities-replaced")
			}
			return msg.New("export.identities-kept")
		}, func() { d.post.keepIdentities = !d.post.keepIdentities })
		option(msg.New("choice.hide"), counted(told.Hidden), d.hideWords)
		m.add(labelled(msg.New("choice.title")), do(func() {
			d.askField(transcript.Title, says(msg.New("choice.title")))
		}))
		if len(told.Notes)+len(told.Hidden) > 0 {
			m.add(labelled(msg.New("choice.clear-notes")), do(func() {
				d.Session.Amend(func(told session.OperatorInput) session.OperatorInput {
					told.Notes, told.Hidden = nil, nil
					return told
				})
			}))
		}
		again = d.pick(Page{Title: says(msg.New("choice.post-options")), Body: func(v view.View) []view.Line {
			return telling(msg.New("post.proposed-title", "title", posts.in(v).Title))(v)
		}}, m)
	}
}

func (d *Dialogue) chooseTemplate() {
	var m menu[bool]
	for _, template := range transcript.Templates() {
		m.add(labelled(template.Title()), do(func() { d.post.template, d.post.language = template, "" }))
	}
	d.pick(Page{Title: says(msg.New("choice.template"))}, m)
}

func (d *Dialogue) addNote() {
	reply := d.prompt(Page{
		Title: says(msg.New("choice.note")), Body: telling(msg.New("export.note-about")),
		Input: &Input{Prompt: msg.New("export.type-or-skip"), Multiline: true},
	})
	d.tell(session.OperatorInput{Notes: []string{strings.TrimSpace(reply.Text)}})
}

func (d *Dialogue) hideWords() {
	page := Page{
		Title: says(msg.New("choice.hide")), Body: telling(msg.New("export.hide-about")),
		Input: &Input{Prompt: msg.New("export.type-or-skip")},
	}
	for {
		words := strings.FieldsFunc(d.prompt(page).Text, func(r rune) bool { return strings.ContainsRune(" ,，、　", r) })
		short := slices.IndexFunc(words, func(word string) bool {
			return utf8.RuneCountInString(word) < redact.ShortestWord
		})
		if short < 0 {
			d.tell(session.OperatorInput{Hidden: words})
			return
		}
		page.Body = telling(msg.New("error.hide-word", "word", words[short]))
	}
}
