package logs

import "bytes"

// seamOfWrap is for a line that nothing marks as a start: it is the rest of a
// wrapped message, or another message, or prose.
func (a *assembler) seamOfWrap(i int) seam {
	d, last, next := &a.open, a.lines.at(i-1), a.lines.at(i)
	if next.isEmpty() || beginAlike(d.first.text, next.text) || shareColumns(last, next) {
		return apart
	}
	if next.indent > 1 && bytes.HasSuffix(d.body, []byte(`\`)) &&
		bytes.HasSuffix(d.otherBody, []byte(`\`)) && byteAt(next.text, 0) != '"' {
		return escapedBreak
	}
	m := a.marginAt(i)
	how := m.seam(last, next)
	if proven := a.seamInLiteral(d.body, next.text, how); proven != apart {
		return proven
	}
	if !d.isContinuedBy(next, m, i-d.start) {
		return apart
	}
	return how
}

// isContinuedBy weighs the evidence, the surest first. taken is how many lines the record has so far.
func (d *draft) isContinuedBy(next *line, m margin, taken int) bool {
	opens, ends, headed := opensMessage(next.text), endsMessage(d.body), d.first.isHeaded()
	switch {
	case m.hard && (m.exact > 2 || !opens && !ends || !isOpeningWord(next.text) && (!ends || headed && m.standard)):
		return true
	case next.indent > d.first.indent && next.marks == d.first.marks:
		return headed || m.folded || taken > 1 && !opens
	case bytes.HasSuffix(d.body, []byte(">")) && !m.hard && (opens || hasAt(next.text, 0, "lines ")):
		return false // cut off by a pager
	case isInQuote(d.body):
		return m.full || headed && (!opens || isInQuote(next.text))
	case headed && addsField(d.body, next.text):
		return true
	case isUnfinished(d.body):
		return m.full || !opens && len(d.body) >= narrowest
	case !m.full:
		return false
	case headed && m.others > 1:
		return true
	case ends:
		return !opens && (m.others > 0 || taken > 1 || headed && m.width >= narrowestLone)
	case opens:
		return m.others > 0
	}
	return m.others > 0 ||
		m.width >= narrowestLone && (headed || m.width <= widestLone || !isLabel(firstWord(next.text)))
}

// seamInLiteral finds the reading in which a signature's literal runs across
// the break, which proves the wrap and tells whether a space was lost.
func (a *assembler) seamInLiteral(before, after []byte, likelier seam) seam {
	const reach = 96
	before, after = before[max(len(before)-reach, 0):], after[:min(len(after), reach)]
	readings := [...]seam{spaced, tight}
	if likelier == tight || likelier == likelyTight {
		readings = [...]seam{tight, spaced}
	}
	for _, how := range readings {
		a.scratch = appendUnescaped(a.scratch[:0], before)
		end := skipBack(a.scratch, len(a.scratch), isBlank)
		if how == spaced {
			a.scratch = appendSpace(a.scratch)
		}
		start := len(a.scratch)
		a.scratch = appendUnescaped(a.scratch, after)
		if a.seams.spans(a.scratch, end-1, start) {
			return how
		}
	}
	return apart
}
