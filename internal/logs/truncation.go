package logs

import (
	"bytes"
	"slices"
)

// truncation counts the lines that were shortened to fit a terminal.
type truncation struct {
	// marked lines end in a pager's >.
	marked int
	// hinted is set by the line with which systemctl status owns up.
	hinted bool
	// A cut leaves no line wider than the terminal. Of the lines that have the
	// greatest width, elided have lost their middle and unclosed end inside a quotation.
	width, widest, elided, unclosed int
}

// observe takes a record that has one line.
func (t *truncation) observe(l *line) {
	switch {
	case !l.isHeaded():
		t.hinted = t.hinted || hasAt(l.text, 0, "Hint: Some lines were ellipsized")
	case l.envelope.form == criEnvelope || l.envelope.form == jsonEnvelope:
	case endsInPagerMark(l):
		t.marked++
	case t.width <= widest && len(l.whole) >= t.width:
		t.merge(measure(l))
	}
}

func measure(l *line) truncation {
	t := truncation{width: l.width(), widest: 1}
	if l.envelope.form == syslogEnvelope && isElided(l.body) {
		t.elided = 1
	} else if isInQuote(l.body) {
		t.unclosed = 1
	}
	return t
}

func (t *truncation) merge(other truncation) {
	t.marked, t.hinted = t.marked+other.marked, t.hinted || other.hinted
	if other.width > t.width {
		t.width, t.widest, t.elided, t.unclosed = other.width, 0, 0, 0
	}
	if other.width == t.width {
		t.widest, t.elided, t.unclosed = t.widest+other.widest, t.elided+other.elided, t.unclosed+other.unclosed
	}
}

// lines is how many are cut, at least.
func (t *truncation) lines() int {
	isEdge := t.elided > 0 || t.unclosed > 0 && (t.widest > 1 || slices.Contains(terminalWidths, t.width))
	if isEdge && narrowestLone <= t.width && t.width <= widest {
		return t.marked + t.widest
	}
	if t.hinted {
		return max(t.marked, 1)
	}
	return t.marked
}

// endsInPagerMark finds a > that closes nothing, unlike that of <nil> or of klog's err=<.
func endsInPagerMark(l *line) bool {
	if byteAt(l.whole, len(l.whole)-1) != '>' || l.width() < narrowestLone || l.width() > widest {
		return false
	}
	before := trimBlanks(l.body[:max(len(l.body)-1, 0)])
	count := func(mark string) int { return bytes.Count(before, []byte(mark)) }
	return len(before) > 0 && count("<") <= count(">")-count("->") && !bytes.HasSuffix(before, []byte(" -"))
}

// isElided finds the ellipsis that systemctl status puts near the end of a message, with no regard for words.
func isElided(body []byte) bool {
	tail := body[len(body)-len(body)/5:]
	for _, mark := range []string{ellipsis, "…"} {
		if before, after, found := bytes.Cut(tail, []byte(mark)); found && len(before) > 0 && isWordStart(after) {
			return true
		}
	}
	return false
}

func isWordStart(text []byte) bool { return isLetter(byteAt(text, 0)) || isDigit(byteAt(text, 0)) }
