package ui

import (
	"slices"
	"strconv"
	"strings"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/view"
)

// room leaves a margin on both sides; the right one absorbs characters that a
// Chinese terminal draws wider than they are measured.
func (s *Screen) room() int { return max(s.width-3, 16) }

// layOut gives the body whatever the fixed parts leave.
func (s *Screen) layOut() {
	v := s.link.View()
	height := max(s.height-len(s.top(v))-len(s.controls(v))-2, 1)
	rows := s.bodyRows(v, s.page.Body)
	for _, brief := range s.page.Briefs {
		if len(rows) > height {
			rows = s.bodyRows(v, brief)
		}
	}
	if s.help {
		rows = view.Layout(helpLines(v), s.room(), Paint)
	}
	s.body.Width, s.body.Height = s.room(), min(height, max(len(rows), 1))
	s.body.SetContent(strings.Join(rows, "\n"))
	if s.page.Busy && !s.help || s.body.PastBottom() {
		s.body.GotoBottom()
	}
}

func (s *Screen) bodyRows(v view.View, body Block) []string {
	if body == nil {
		return nil
	}
	lines := body(v)
	for i, line := range lines {
		if line.Style == view.Busy {
			lines[i].Status = s.spinner.View()
		}
	}
	return view.Layout(lines, s.room(), Paint)
}

func (s *Screen) View() string {
	v := s.link.View()
	rows := slices.Concat(s.top(v), strings.Split(s.body.View(), "\n"), []string{s.scrollHint(v)}, s.controls(v))
	for len(rows) < s.height-1 {
		rows = append(rows, "")
	}
	rows = append(rows, s.footer(v))
	for i, row := range rows {
		rows[i] = strings.TrimRight(" "+row, " ")
	}
	return strings.Join(rows, "\n")
}

func (s *Screen) top(v view.View) []string {
	key := "L"
	if s.page.Input != nil || s.page.spelled() {
		key = "Ctrl+L"
	}
	name, language := v.Say(msg.New("app.name")), v.Say(msg.New("key.language", "key", key))
	badge := ""
	if !s.page.Header.Badge.IsZero() {
		badge = " [" + v.Say(s.page.Header.Badge) + "]"
	}
	free := s.room() - view.Width(name+badge+language) - 2
	identity := ""
	if node := s.page.Header.Node; node != nil {
		// The runtime's version comes late, and must not push out what was shown without it.
		identity = fit(v.Identity(*node, ""), " | ", free-2)
		versioned := fit(v.Identity(*node, s.page.Header.RuntimeVersion), " | ", free-2)
		if strings.Count(versioned, " | ") == strings.Count(identity, " | ") {
			identity = versioned
		}
	}
	rows := []string{accent.Render(name) + Paint(view.Caution, badge) + "  " + identity +
		strings.Repeat(" ", max(free-view.Width(identity), 1)) + Paint(view.Muted, language)}
	title := ""
	if s.help {
		title = v.Say(msg.New("help.title"))
	} else if s.page.Title != nil {
		title = s.page.Title(v)
	}
	return append(append(rows, view.Layout([]view.Line{{Style: view.Heading, Text: title}}, s.room(), Paint)...), "")
}

// fit joins as many of the parts, from the first, as there is room for.
func fit(parts []string, separator string, room int) string {
	for n := len(parts); n > 0; n-- {
		if joined := view.Printable(strings.Join(parts[:n], separator)); view.Width(joined) <= room {
			return joined
		}
	}
	return ""
}

func (s *Screen) scrollHint(v view.View) string {
	total := s.body.TotalLineCount()
	if total <= s.body.Height {
		return ""
	}
	shown := strconv.Itoa(min(s.body.YOffset+s.body.Height, total))
	hint := msg.New("key.scroll-more", "shown", shown, "total", strconv.Itoa(total))
	if s.body.AtBottom() {
		hint = msg.New("key.scroll-end")
	}
	return Paint(view.Busy, view.Wrap(v.Say(hint), s.room())[0])
}

func (s *Screen) controls(v view.View) []string {
	var rows []string
	say := func(style view.Style, m msg.Message) {
		rows = append(rows, view.Layout([]view.Line{v.Line(style, m)}, s.room(), Paint)...)
	}
	switch {
	case s.help:
		return nil
	case s.stopping:
		say(view.Caution, msg.New("busy.stopping"))
	case s.page.Busy:
		rows = append(rows, Paint(view.Busy, s.spinner.View()))
	case s.page.Input != nil:
		say(view.Heading, s.page.Input.Prompt)
		rows = append(rows, s.field.rows(s.room(), s.height)...)
	default:
		if rows = s.menu(v); s.typed != "" {
			say(view.Plain, msg.New("key.typed", "text", s.typed))
		}
	}
	switch s.notice {
	case pasteIgnored:
		say(view.Caution, msg.New("key.paste-ignored"))
	case noSuchAnswer:
		say(view.Caution, msg.New("key.no-such-answer"))
	case exportQueued:
		say(view.Muted, msg.New("key.export-queued"))
	default:
	}
	return rows
}

func (s *Screen) menu(v view.View) []string {
	const lead = 5 // cursor, number and gap
	column := 0
	for _, choice := range s.page.Choices {
		if choice.Note != nil {
			column = max(column, view.Width(choice.Label(v))+3)
		}
	}
	var rows []string
	for i, choice := range s.page.Choices {
		mark, paint := "  ", func(text string) string { return text }
		if i == s.cursor {
			mark, paint = "> ", func(text string) string { return accent.Render(text) }
		}
		label := view.Wrap(view.Printable(choice.Label(v)), s.room()-lead)
		for j, row := range label {
			prefix := strings.Repeat(" ", lead)
			if j == 0 {
				prefix = (mark + strconv.Itoa(i+1) + "  ")[:lead]
			}
			rows = append(rows, paint(prefix+row))
		}
		if choice.Note == nil {
			continue
		}
		note, used := view.Printable(choice.Note(v)), view.Width(label[len(label)-1])
		if lead+column+view.Width(note) <= s.room() {
			rows[len(rows)-1] += strings.Repeat(" ", column-used) + Paint(view.Muted, note)
		} else {
			rows = append(rows, view.Layout([]view.Line{{
				Style: view.Muted, Indent: lead + 2, Text: note,
			}}, s.room(), Paint)...)
		}
	}
	// A menu longer than half the screen shows the part around the cursor.
	if limit := max(s.height/2, 3); len(rows) > limit {
		at := slices.IndexFunc(rows, func(row string) bool {
			return strings.Contains(row, "> "+strconv.Itoa(s.cursor+1)+" ")
		})
		limit--
		start := min(max(at-limit/2, 0), len(rows)-limit)
		hint := v.Say(msg.New("key.more-choices", "count", strconv.Itoa(len(s.page.Choices))))
		return append(rows[start:start+limit], Paint(view.Busy, view.Wrap(hint, s.room())[0]))
	}
	return rows
}

func (s *Screen) footer(v view.View) string {
	var keys []msg.Message
	switch {
	case s.help:
		keys = []msg.Message{msg.New("key.close-help")}
	case s.page.Busy:
		keys = []msg.Message{msg.New("key.stop"), msg.New("key.help"), msg.New("key.quit")}
	case s.page.Input != nil, s.page.spelled():
		keys = []msg.Message{msg.New("key.submit"), msg.New("key.cancel"), msg.New("key.quit-typing")}
		if s.page.Input == nil {
			keys[0] = msg.New("key.choose")
		}
		if slices.Contains(s.page.Shortcuts, Export) {
			keys = slices.Insert(keys, 2, msg.New("key.export-typing"))
		}
	default:
		if keys = []msg.Message{msg.New("key.choose")}; !s.page.First {
			keys = append(keys, msg.New("key.back"))
		}
		for _, intent := range s.page.Shortcuts {
			keys = append(keys, map[Intent]msg.Message{
				Again: msg.New("key.again"), Paste: msg.New("key.paste"), Export: msg.New("key.export"),
			}[intent])
		}
		keys = append(keys, msg.New("key.help"), msg.New("key.quit"))
	}
	labels := make([]string, len(keys))
	for i, key := range keys {
		labels[i] = v.Say(key)
	}
	// On a narrow screen the shortcuts go first; help still lists them.
	for len(labels) > 3 && view.Width(strings.Join(labels, "  ")) > s.room() {
		labels = slices.Delete(labels, len(labels)-3, len(labels)-2)
	}
	return Paint(view.Muted, fit(labels, "  ", s.room()))
}

func helpLines(v view.View) []view.Line {
	var lines []view.Line
	for _, m := range []msg.Message{
		msg.New("help.choose"), msg.New("help.scroll"), msg.New("help.back"),
		msg.New("help.shortcuts"), msg.New("help.language"), msg.New("help.quit"),
	} {
		lines = append(lines, view.Line{Bullet: "-", Text: v.Say(m)})
	}
	return view.Sections(lines, []view.Line{v.Line(view.Plain, msg.New("help.safety"))})
}
