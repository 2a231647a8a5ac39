package redact

import (
	"slices"
	"sort"
	"strings"
)

// view is a text as the rules read it: without prefixes, blank lines and typography,
// and perhaps with wrapped lines joined. It knows where each of its bytes came from.
type view struct {
	original string
	text     string
	segments segments
	joins    []join
	// While the view is being built, it is written and then original[from:to].
	written  strings.Builder
	from, to int
	size     int // roughly, of text
}

// join is a place in the view where a line's end was.
type join struct {
	at int
	// open is set if a secret may go on past it.
	open bool
}

func newView(text string, lines []line, joined bool) *view {
	v := &view{original: text}
	for _, l := range lines {
		v.size += l.end - l.start + len(" \n")
	}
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
			v.joins = append(v.joins, join{v.written.Len() + v.to - v.from, continuesSecret(lines[i+1].body(text))})
		case startsWithAny(text[l.end:], "\n"):
			v.copy(l.end, l.end+1)
		case i+1 < len(lines):
			v.put("\n", l.end, l.end)
		}
	}
	v.finish()
	return v
}

func (v *view) finish() {
	if v.written.Len() == 0 { // most text is read as it is
		v.text = v.original[v.from:v.to]
		v.segments.add(segment{length: len(v.text), from: v.from, to: v.to, copied: true})
		return
	}
	v.flush()
	v.text = v.written.String()
}

func (v *view) copy(from, to int) {
	if from == v.to {
		v.to = to
	} else if from < to {
		v.flush()
		v.from, v.to = from, to
	}
}

// put writes text in place of original[from:to].
func (v *view) put(text string, from, to int) {
	v.flush()
	v.write(text, segment{from: from, to: to})
}

func (v *view) flush() {
	v.write(v.original[v.from:v.to], segment{from: v.from, to: v.to, copied: true})
	v.from = v.to
}

func (v *view) write(text string, g segment) {
	if text == "" {
		return
	}
	if v.written.Len() == 0 {
		v.written.Grow(v.size)
	}
	g.at, g.length = v.written.Len(), len(text)
	v.segments.add(g)
	v.written.WriteString(text)
}

// secrets returns the places in the original of what the rules find in the view.
func (v *view) secrets(guess bool) []span {
	found := applyRules(v.text, guess)
	spans := make([]span, 0, len(found))
	for _, s := range found {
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
		isQuoted := s.start > 0 && startsWithAny(text[s.start-1:], `"'`) &&
			startsWithAny(text[s.end:], text[s.start-1:s.start])
		head := text[s.start:j.at]
		if s.guessed && (isFlagWord(head) || ordinaryWord().MatchString(head) || isWellFormed(head)) {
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
	for g := range v.segments.touching(s.start, s.end) {
		from, to := g.from, g.to
		if g.copied {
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
