package redact

import (
	"strings"
)

// line is one that is not blank. Its prefix is text[from:start], and what it says is text[start:end].
type line struct {
	from, start, end int
	blanks           int32 // after end
	// diff is set where the prefix ends in a diff's + or -, which takes the place of an indenting space.
	diff bool
	// record is set where the prefix shows that a program began a message here.
	record bool
	// apart is set where the line does not follow the one before it.
	apart bool
	wrap  wrap
}

func (l line) body(text string) string { return text[l.start:l.end] }

func splitLines(text string) []line {
	lines := make([]line, 0, min(strings.Count(text, "\n"), len(text)/2)+1)
	for from := 0; from < len(text); {
		next := lineEnd(text, from)
		content := strings.TrimRight(text[from:next], "\r\n")
		if length := len(trimBlanksRight(content)); length > 0 {
			lines = append(lines, line{
				from: from, start: from, end: from + length, blanks: int32(len(content) - length),
			})
		}
		from = next
	}
	return lines
}

func trimBlanksRight(text string) string { return text[:blanks.start(text, len(text))] }

func trimBlanksLeft(text string) string { return text[blanks.end(text, 0):] }

// commentedOut returns the runs of comment lines without their markers. They are read as a
// text of their own, since a comment's indentation says nothing about the lines around it.
func commentedOut(text string, lines []line) []line {
	var comments []line
	run := 0
	endRun := func() {
		if run == 1 {
			comments = comments[:len(comments)-1] // one line needs no context
		}
		run = 0
	}
	for i, l := range lines {
		marker := commentMarker(l.body(text))
		if marker == 0 && (run == 0 || lines[i-1].wrap == notWrapped) {
			endRun()
			continue
		}
		l.start, l.apart, l.diff, l.wrap = l.start+marker, run == 0, false, notWrapped
		comments, run = append(comments, l), run+1
	}
	endRun()
	return comments
}

func commentMarker(body string) int {
	indent := blanks.end(body, 0)
	rest := body[indent:]
	if !startsWithAny(rest, "#;") && !strings.HasPrefix(rest, "//") {
		return 0
	}
	return len(body) - len(strings.TrimPrefix(strings.TrimLeft(rest, rest[:1]), " "))
}

// lineStart returns the index after the newline that precedes i, looking back no further than reach.
func lineStart(text string, i, reach int) int {
	from := max(i-reach, 0)
	return from + strings.LastIndexByte(text[from:i], '\n') + 1
}

// lineAt returns the text from i to the end of its line, or reach bytes of it.
func lineAt(text string, i, reach int) string {
	rest, _, _ := strings.Cut(text[i:min(i+reach, len(text))], "\n")
	return rest
}
