package logs

import "bytes"

// seam is how a line relates to the one before it.
type seam int8

const (
	apart seam = iota
	spaced
	tight
	// Where a line ends exactly at the margin, a space may or may not have been there.
	likelySpaced
	likelyTight
	// escapedBreak is YAML's backslash at the end of a folded line.
	escapedBreak
)

// seamBefore decides whether line i continues the open record.
func (a *assembler) seamBefore(i int) seam {
	d, last, next := &a.open, a.lines.at(i-1), a.lines.at(i)
	collected := next.envelope.form != noEnvelope && (!next.isLoose() || d.first.envelope.form == stampEnvelope)
	switch {
	case collected:
		return d.seamOfEntry(last, next, i <= d.valueEnd)
	case i <= d.valueEnd:
		if how := a.seamOfWrap(i); how != apart {
			return how
		}
		return spaced
	case next.isEmpty(), d.first.envelope.form == jsonEnvelope:
		return apart
	case len(trimBlanks(d.body)) == 0:
		return spaced // the line was wrapped right after its envelope
	case next.header.form != noHeader && !next.isLoose():
		return a.seamOfHeader(i)
	case next.isLoose() && d.first.header.form == datedForm && d.first.isLoose():
		return apart
	}
	return a.seamOfWrap(i)
}

// seamOfEntry is for a line in its own envelope, which no terminal has wrapped.
func (d *draft) seamOfEntry(last, next *line, inValue bool) seam {
	switch {
	case next.envelope.form != d.first.envelope.form || !bytes.Equal(next.envelope.sender, d.first.envelope.sender):
		return apart
	case last.envelope.partial && (next.header.form == noHeader || last.envelope.form == criEnvelope):
		return tight
	case inValue, isIndented(next.body) && next.header.form == noHeader && d.first.header.form != noHeader:
		return spaced
	}
	return apart
}

func isIndented(body []byte) bool { return isBlank(byteAt(body, 0)) || hasAt(body, 0, `\t`) }

// seamOfHeader joins a header only where a wrapped message was about to quote another program.
func (a *assembler) seamOfHeader(i int) seam {
	d, next := &a.open, a.lines.at(i)
	if (d.first.isHeaded() || i > d.start+1) &&
		next.header.form != d.first.header.form && next.header.form <= jsonForm &&
		introducesQuote(d.body) && a.marginAt(i).full {
		return spaced
	}
	return apart
}

func opensValue(body []byte) bool {
	end := skipBack(body, len(body), isBlank)
	return hasAt(body, end-len("=<"), "=<") || hasAt(body, end-len(`=\u003c`), `=\u003c`)
}

// findValueEnd returns the line that closes klog's err=< with >, or zero if the paste lacks it.
func (a *assembler) findValueEnd(from int) int {
	const reach = windowSize - 2*neighbours - 4
	for i := from; i < from+reach && a.lines.has(i); i++ {
		l := a.lines.at(i)
		if l.marks > a.open.first.marks || hasAnyAt(trimBlanks(l.body), 0, ">", `\u003e`) {
			return i
		}
		if l.header.form != noHeader && l.indent == 0 && !isIndented(l.body) {
			break
		}
	}
	return 0
}
