package logs

import (
	"unicode/utf8"
)

// line is a clean line, taken apart: a margin, a collector's envelope, and a
// body that may begin with the program's own header.
type line struct {
	number int
	whole  []byte
	// text is what follows the margin and the indentation.
	text []byte
	// marks counts the quotation marks of the margin, and indent the blanks after them.
	marks, indent int
	envelope      envelope
	body          []byte
	header        header
	columns       int
}

// parse returns what follows a collector's JSON entry on the same line.
func (l *line) parse(clean []byte) (rest []byte) {
	if first := byteAt(clean, 0); first == '[' || isDigit(first) {
		clean = afterTerminalStamp(clean)
	}
	*l = line{whole: clean}
	start, margin := skip(clean, 0, isBlank), 0
	for size := quoteMark(clean, start); size > 0; size = quoteMark(clean, start) {
		l.marks++
		margin = start + size + len(" ")
		start = skip(clean, start+size, isBlank)
	}
	l.text, l.indent = clean[start:], max(start-margin, 0)
	if byteAt(l.text, 0) == '{' {
		l.body, rest = l.envelope.readJSON(l.text)
	}
	if l.envelope.form == noEnvelope {
		l.body = l.envelope.readText(l.text)
	}
	l.header.read(l.body)
	return rest
}

// parsePart is for a piece of a record, whose escapes are already undone.
func (l *line) parsePart(text []byte) {
	*l = line{whole: text, text: text}
	l.body = l.envelope.readText(text)
	l.header.read(l.body)
}

// quoteMark measures the mark with which Markdown, e-mail or terraform set off a line.
func quoteMark(text []byte, i int) int {
	switch after := byteAt(text, i+1); {
	case byteAt(text, i) == '>' && (after == 0 || after == '>' || isBlank(after)):
		return 1
	case hasAt(text, i, "│"):
		return len("│")
	}
	return 0
}

func (l *line) isEmpty() bool { return len(l.text) == 0 }

// isHeaded reports whether a collector or a program marked the line as the start of something.
func (l *line) isHeaded() bool { return l.envelope.form != noEnvelope || l.header.form != noHeader }

// isLoose reports a date with nothing after it that belongs to a log. It may be the middle of a sentence.
func (l *line) isLoose() bool {
	switch {
	case l.envelope.form == stampEnvelope:
		return l.header.form == noHeader && l.envelope.stamp.fraction == 0 && !hasLevel(l.body, 0)
	case l.envelope.form == noEnvelope && l.header.form == datedForm:
		return !hasLevel(l.body, l.header.length)
	}
	return false
}

func (l *line) width() int {
	if l.columns == 0 {
		l.columns = utf8.RuneCount(l.whole)
	}
	return l.columns
}
