package conf

import (
	"regexp"
	"strings"
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// assignment is a unit's setting or an environment variable.
type assignment struct {
	section string // empty outside a unit's sections
	name    string
	value   traced
	line    int
	source  span
}

// logicalLines drops comments and joins continued lines. A comment inside a
// continuation does not end it; a blank line does.
func logicalLines(content []byte) []traced {
	var lines []traced
	var pending traced
	for rest := trace(content); len(rest) > 0; {
		var line traced
		line, rest, _ = rest.cut('\n')
		if line.trimSpace().startsWithAny("#;") {
			continue
		}
		pending = append(pending, line...)
		if text := line.String(); (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1 {
			pending[len(pending)-1].value = ' '
			continue
		}
		lines, pending = append(lines, pending.trimSpace()), nil
	}
	return append(lines, pending.trimSpace())
}

func unitSettings(content []byte) []assignment {
	var settings []assignment
	section := ""
	for _, line := range logicalLines(content) {
		if line.startsWithAny("[") {
			section = strings.Trim(line.String(), "[]")
		} else if name, value, ok := line.cut('='); ok {
			settings = append(settings, assignment{
				section, name.trimSpace().String(), value.trimSpace(), line[0].line, line.span(),
			})
		}
	}
	return settings
}

// environmentSetting reads the variables of one Environment= line. Like
// systemd, it skips what is malformed and keeps the rest.
func environmentSetting(value traced) []assignment {
	words, closed := splitWords(value, unescapeC)
	if !closed {
		words = words[:len(words)-1]
	}
	var variables []assignment
	for _, w := range words {
		if name, value, ok := w.text.cut('='); ok && variableName.MatchString(name.String()) {
			variables = append(variables, assignment{name: name.String(), value: value, line: w.line, source: w.source})
		}
	}
	return variables
}

func commandWords(setting assignment) ([]word, error) {
	words, closed := splitWords(setting.value, unescapeC)
	if !closed {
		return nil, &ParseError{words[len(words)-1].line, "a quote in " + setting.name + " is never closed"}
	}
	return words, nil
}
