package redact

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// view is a text as the rules read it: without prefixes, blank lines and typography,
// and perhaps with wrapped lines joined. It knows where each of its bytes came from.
type view struct {
	original string
	text     string
	length   int // of text, while it is being built
	segments []segment
	joins    []join
}

// segment says that the view, from at to the next segment, stands for original[from:to].
type segment struct {
	at, from, to int
	plain        string // what it is read as, unless it is copied
}

// join is a place in the view where a line's end was.
type join struct {
	at int
	// open is set if a secret may go on past it.
	open bool
}

func newView(text string, lines []line, joined bool) *view {
	v := &view{original: text, segments: make([]segment, 0, min(len(lines), 2048))}
	before := notWrapped
	var quotes typography
	for i, l := range lines {
		switch {
		case l.apart:
			v.put("---\n", l.start, l.start)
		case before == atSpace, before == inIndentedWord:
			l.start = blanks.end(text, l.start)
		case l.diff && before == notWrapped:
			v.put(" ", l.start, l.start)
		}
		if before == notWrapped {
			quotes = typography{}
		}
		quotes.write(v, l.start, l.end)
		if before = notWrapped; joined {
			before = l.wrap
		}
		switch {
		case before != notWrapped:
			if before == atSpace || before == inWord && l.blanks > 0 {
				v.put(" ", l.end, l.end)
			}
			v.joins = append(v.joins, join{v.length, continuesSecret(lines[i+1].body(text))})
		case startsWithAny(text[l.end:], "\n"):
			v.copy(l.end, l.end+1)
		case i+1 < len(lines):
			v.put("\n", l.end, l.end)
		}
	}
	v.text = v.assembled()
	return v
}

func (v *view) assembled() string {
	if len(v.segments) == 1 && v.segments[0].plain == "" {
		return v.original[v.segments[0].from:v.segments[0].to]
	}
	var text strings.Builder
	text.Grow(v.length)
	for _, g := range v.segments {
		text.WriteString(cmp.Or(g.plain, v.original[g.from:g.to]))
	}
	return text.String()
}

func (v *view) copy(from, to int) {
	if last := len(v.segments) - 1; last >= 0 && v.segments[last].plain == "" && v.segments[last].to == from {
		v.segments[last].to = to
	} else if from < to {
		v.segments = append(v.segments, segment{at: v.length, from: from, to: to})
	}
	v.length += to - from
}

// put writes text in place of original[from:to].
func (v *view) put(text string, from, to int) {
	if text != "" {
		v.segments = append(v.segments, segment{v.length, from, to, text})
		v.length += len(text)
	}
}

// secrets returns the places in the original of what the rules find in the view.
func (v *view) secrets(guess bool) []span {
	var spans []span
	text := v.text
	for _, s := range applyRules(text, guess) {
		if s.start < s.end && !v.runsOn(s) {
			spans = v.appendPieces(spans, s)
		}
	}
	return spans
}

// runsOn reports whether a span takes in the start of a line that only seemed to be wrapped.
func (v *view) runsOn(s span) bool {
	first := sort.Search(len(v.joins), func(i int) bool { return v.joins[i].at >= s.start })
	last := sort.Search(len(v.joins), func(i int) bool { return v.joins[i].at >= s.end })
	text := v.text
	return slices.ContainsFunc(v.joins[first:last], func(j join) bool {
		isQuoted := s.start > 0 && startsWithAny(text[s.start-1:], `"'`) && startsWithAny(text[s.end:], text[s.start-1:s.start])
		if head := text[s.start:j.at]; s.guessed && (isFlagWord(head) || ordinaryWord().MatchString(head) || isWellFormed(head)) {
			return true // two words only look like a secret together
		}
		return !isQuoted && (!j.open || j.at > s.start && strings.Contains(text[s.start:s.end], " "))
	})
}

// appendPieces adds a span for each line of the original that s touches, which spares prefixes and indentation.
func (v *view) appendPieces(spans []span, s span) []span {
	first := len(spans)
	add := func(from, to int) {
		if last := len(spans) - 1; last >= first && !strings.Contains(v.original[spans[last].end:from], "\n") {
			spans[last].end = to
		} else {
			spans = append(spans, span{start: from, end: to, guessed: s.guessed})
		}
	}
	i := sort.Search(len(v.segments), func(i int) bool { return v.segments[i].at > s.start }) - 1
	for ; i < len(v.segments) && v.segments[i].at < s.end; i++ {
		g := v.segments[i]
		from, to := g.from, g.to
		if g.plain == "" {
			from, to = g.from+max(s.start-g.at, 0), min(g.from+s.end-g.at, g.to)
		}
		for part := range strings.Lines(v.original[from:to]) {
			if content := strings.Trim(part, " \t\r\n"); content != "" {
				start := from + strings.Index(part, content)
				add(start, start+len(content))
			}
			from += len(part)
		}
	}
	if last := len(spans) - 1; last >= first {
		spans[first].open, spans[last].close, spans[first].number = s.open, s.close, s.number && last == first
	}
	return spans
}
