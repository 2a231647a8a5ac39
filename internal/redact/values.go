package redact

import "strings"

// maxValue bounds the search for a value's end, which keeps the work linear.
const maxValue = 64 << 10

// position is what a reader knows at some point of a line.
type position struct {
	lineStart int  // an escaped newline inside quotes starts a line too
	quote     byte // the outermost open quote, or 0
}

// step reads the byte or escape at i, and returns where the next one starts.
func (p *position) step(text string, i int) int {
	switch b := text[i]; {
	case b == '\n':
		*p = position{lineStart: i + 1}
	case b == '\\' && startsWithAny(text[i+1:], "nrt\\\""):
		if text[i+1] == 'n' && p.quote != 0 {
			p.lineStart = i + 2
		}
		return i + 2
	case b == p.quote:
		p.quote = 0
	case p.quote == 0 && (b == '"' || b == '\'' && (i == 0 || !isAlphanumeric(text[i-1]))):
		p.quote = b
	}
	return i + 1
}

// after returns the position that reading text from start to end leads to.
func (p position) after(text string, start, end int) position {
	for start < end {
		start = p.step(text, start)
	}
	return p
}

// quoted returns the inside of the string that opens at start, however deeply escaped.
func (s setting) quoted(start int) (value span, ok bool) {
	rest := s.text[start:min(len(s.text), start+maxValue)]
	for _, pair := range [][2]string{{`"""`, `"""`}, {"'''", "'''"}} {
		if inside, opens := strings.CutPrefix(rest, pair[0]); opens && s.quote == 0 {
			if length := strings.Index(inside, pair[1]); length >= 0 {
				start += len(pair[0])
				return span{start: start, end: start + length}, true
			}
		}
	}
	escapes := backslashes(rest)
	if escapes > 0 && escapes%2 == 0 || !startsWithAny(rest[escapes:], `"'`) {
		// in pairs, backslashes escape each other
		return span{}, false
	}
	quote, inside := rest[escapes], rest[escapes+1:]
	start += escapes + 1
	if escapes == 0 && quote == s.quote {
		if quote == '\'' && strings.HasPrefix(inside, "'") {
			return s.word(start + 1), true // YAML doubles a quote to escape it
		}
		if inside == "" || !isAlphanumeric(inside[0]) {
			return span{}, true // the string around the name ends here
		}
	}
	length, closed := quotedLength(inside, quote, escapes, s.quote)
	if line, _, wraps := strings.Cut(inside[:length], "\n"); wraps && (!closed || !s.opensLine()) {
		length = len(line)
	}
	return span{start: start, end: start + length}, true
}

// quotedLength finds the quote escaped as deeply as the opening one. It stops
// early, unclosed, where a string around this one ends.
func quotedLength(inside string, quote byte, escapes int, outer byte) (length int, closed bool) {
	for i := 0; i < len(inside); i++ {
		run := backslashes(inside[i:])
		if i += run; i == len(inside) {
			break
		}
		switch b := inside[i]; {
		case b == '\'' && quote == b && escapes == 0:
			// A quote inside, as YAML and as a shell write one.
			switch rest := inside[i+1:]; {
			case strings.HasPrefix(rest, "'"):
				i++
			case strings.HasPrefix(rest, `\''`):
				i += len(`\''`)
			case strings.HasPrefix(rest, `"'"'`) && outer == 0:
				i += len(`"'"'`)
			default:
				return i, true
			}
		case b == quote && run%(2*escapes+2) == escapes:
			return i - escapes, true
		case b == quote && run < escapes:
			return i - run, false
		case outer != 0 && b == outer && run%2 == 0:
			return i, false
		}
	}
	return len(inside), false
}

// word returns the unquoted value at start, less the punctuation after it.
func (s setting) word(start int) span {
	end := s.bareEnd(start, " \t\r\n")
	value := s.text[start:end]
	if i := strings.IndexAny(value, "，。；（）、】》"); i >= 0 {
		value = value[:i]
	}
	return span{start: start, end: start + len(trimPunctuation(value))}
}

// restOfLine returns the unquoted value at start, spaces included, up to any comment.
func (s setting) restOfLine(start int) span {
	value := s.text[start:s.bareEnd(start, "\r\n")]
	if i := strings.Index(s.text[start-1:start]+value, " #"); i >= 0 {
		value = value[:i]
	}
	return span{start: start, end: start + len(strings.TrimRight(value, " \t"))}
}

// bareEnd finds the first of stops, or the end of the quoted text or escaped line around start.
func (s setting) bareEnd(start int, stops string) int {
	limit := min(len(s.text), start+maxValue)
	for i := start; i < limit; i++ {
		rest := s.text[i:limit]
		run := backslashes(rest)
		switch {
		case startsWithAny(rest, stops), s.quote != 0 && startsWithAny(rest, `"'`) && endsString(rest, s.quote):
			return i
		case run == 0:
		case run == 1 && s.quote == 0 && len(rest) > 2 && rest[1] == ' ' && isAlphanumeric(rest[2]) && i > start:
			i++ // a shell's escaped space
		case run%2 == 1 && (run == len(rest) || startsWithAny(rest[run:], "\r\n")):
			return i // a continued line
		case s.quote != 0 &&
			(startsWithAny(rest[run:], "nr") && run&(run-1) == 0 || startsWithAny(rest[run:], `"`) && run%2 == 1):
			return i // an escaped newline or quote; each level of quoting doubles the backslashes
		default:
			i += run - 1
		}
	}
	return limit
}

// endsString tells a closing quote from one inside a password.
func endsString(rest string, outer byte) bool {
	return rest[0] == outer || len(rest) == 1 || !isAlphanumeric(rest[1])
}

func trimPunctuation(value string) string {
	for value != "" && !strings.HasSuffix(value, Mask) &&
		startsWithAny(value[len(value)-1:], ",;)]}`") && !strings.HasPrefix(value, "${") {
		if pair := strings.IndexByte(")]}", value[len(value)-1]); pair >= 0 &&
			strings.Count(value, "([{"[pair:pair+1]) >= strings.Count(value, value[len(value)-1:]) {
			break // it closes a bracket of the value's own
		}
		value = value[:len(value)-1]
	}
	return value
}
