package redact

import (
	"encoding/json"
	"strings"
)

// withinStrings confines spans, which are in order and apart, to the strings of the lines that are JSON.
// Whatever a rule made of such a line, it then still parses.
func withinStrings(text string, spans []span) []span {
	confined := make([]span, 0, len(spans))
	isDocument := startsWithAny(strings.TrimLeft(text, " \t\r\n"), `{["`) && json.Valid([]byte(text))
	for len(spans) > 0 {
		from := lineStart(text, spans[0].start, len(text))
		line := lineAt(text, from, len(text))
		count := 1
		for count < len(spans) && spans[count].start < from+len(line) {
			count++
		}
		if isDocument || isJSONLine(line) {
			confined = appendConfined(confined, text[:from+len(line)], from, spans[:count])
		} else {
			confined = append(confined, spans[:count]...)
		}
		spans = spans[count:]
	}
	return confined
}

// isJSONLine knows a whole value, and one member or item of an indented document.
func isJSONLine(line string) bool {
	line = strings.TrimSuffix(strings.TrimSpace(line), ",")
	return startsWithAny(line, `{["`) && (json.Valid([]byte(line)) || json.Valid([]byte("{"+line+"}")))
}

func appendConfined(confined []span, text string, i int, spans []span) []span {
	inString := false
	for _, s := range spans {
		first := len(confined)
		for i < s.end {
			next := i + 1
			if text[i] == '\\' {
				if next++; text[i+1] == 'u' {
					next += len("0000")
				}
			}
			last := len(confined) - 1
			switch {
			case text[i] == '"':
				inString = !inString
			case !inString && i == s.start && s.open == doubleQuote && isWholeNumber(text, s):
				confined = append(confined, s)
			case !inString || next <= s.start:
			case last >= first && confined[last].end == i:
				confined[last].end = next
			default:
				confined = append(confined, span{start: i, end: next})
			}
			i = next
		}
		// YAML inside the string needs its quotes too.
		if len(confined) == first+1 && confined[first].start == s.start &&
			confined[first].end == s.end && s.open != doubleQuote && s.close != doubleQuote {
			confined[first] = s
		}
	}
	return confined
}

func isWholeNumber(text string, s span) bool {
	return number().MatchString(s.of(text)) && !nameBytes.at(text, s.start-1) && !nameBytes.at(text, s.end)
}
