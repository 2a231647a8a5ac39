package redact

import (
	"cmp"
	"slices"
	"strings"
)

func mask(text string, spans []span, keepNumbers bool) string {
	if spans = merged(text, spans); len(spans) == 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	done := 0
	for _, s := range withinStrings(text, spans) {
		out.WriteString(text[done:s.start])
		if keepNumbers && s.number && plainNumber().MatchString(s.of(text)) {
			out.WriteString(zeroFor(text, s))
		} else {
			out.WriteString(s.open.String() + Mask + s.close.String())
		}
		done = s.end
	}
	out.WriteString(text[done:])
	return out.String()
}

// merged puts spans in order, makes one of those that overlap, and drops those that are masked already.
func merged(text string, spans []span) []span {
	for i := range spans {
		spans[i] = aroundMasks(text, spans[i])
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	apart := spans[:0]
	for len(spans) > 0 {
		s := spans[0]
		for spans = spans[1:]; len(spans) > 0 && spans[0].start < s.end; spans = spans[1:] {
			next := spans[0]
			s.end, s.open, s.close, s.number = max(s.end, next.end), cmp.Or(s.open,
				next.open), cmp.Or(s.close, next.close), s.number || next.number
		}
		if s.of(text) != Mask || s.open == doubleQuote || s.close == doubleQuote {
			apart = append(apart, s)
		}
	}
	return apart
}

// aroundMasks widens a span that would split an earlier mask.
func aroundMasks(text string, s span) span {
	from := max(s.start-len(Mask)+1, 0)
	if at := strings.Index(text[from:min(s.start+len(Mask)-1, len(text))], Mask); at >= 0 {
		s.start = from + at
	}
	from = max(s.end-len(Mask)+1, 0)
	if at := strings.Index(text[from:min(s.end+len(Mask)-1, len(text))], Mask); at >= 0 {
		s.end = from + at + len(Mask)
	}
	return s
}

var plainNumber = lazily(`^-?\d+(?:\.\d+)?$`)

// zeroFor keeps a number's type. Where YAML has room for a comment, that says what happened.
func zeroFor(text string, s span) string {
	zero := "0"
	if strings.Contains(s.of(text), ".") {
		zero = "0.0"
	}
	if s.open.mark == 0 && (s.end == len(text) || startsWithAny(text[s.end:], "\r\n")) {
		return zero + " # " + Mask
	}
	return zero
}
