package logs

import (
	"bytes"
	"slices"
)

const (
	// Lines are taken to be wrapped only between these widths.
	narrowest, widest = 36, 320
	// A lone break, with nothing else to show for it, is believed only between these.
	narrowestLone, widestLone = 56, 132
	// YAML and e-mail fold at about this width, and run over it.
	foldWidth = 72
	// neighbours is how many lines on each side of a break tell where the margin is.
	neighbours = 4
)

var terminalWidths = []int{80, 100, 120, 132, 160, 200}

// margin is what the widths of the lines around a break say about it.
type margin struct {
	width int
	// full is set when the next word would not have fitted, and folded when it would have passed foldWidth.
	full, folded bool
	// hard is set when a terminal cut the line at its edge, whatever was there.
	// standard is set if terminals commonly have that width.
	hard, standard bool
	// Of the different lines near by that seem to go on, exact end at the margin and ragged short of it.
	exact, ragged int
	// others counts the full lines near by that a mere fragment follows.
	others int
}

func (a *assembler) marginAt(i int) margin {
	d, last, next := &a.open, a.lines.at(i-1), a.lines.at(i)
	from, to := i-1, i
	for from > i-1-neighbours && !a.lines.at(from-1).isEmpty() {
		from--
	}
	for to < i+neighbours && !a.lines.at(to+1).isEmpty() {
		to++
	}
	m := margin{width: last.width()}
	for j := from; j <= to; j++ {
		// Prose around a log has a width of its own, and one long word overruns any margin.
		l := a.lines.at(j)
		if (d.start <= j && j <= i || l.isHeaded() == d.first.isHeaded()) &&
			bytes.IndexByte(trimBlanks(l.text), ' ') >= 0 {
			m.width = max(m.width, l.width())
		}
	}
	reach := reachOf(last, next)
	m.folded = reach > foldWidth || reach > m.width && m.width >= narrowest
	if m.width < narrowest || m.width > widest {
		return m
	}
	m.full = reach > m.width
	for j := from; j < to; j++ {
		l, after := a.lines.at(j), a.lines.at(j+1)
		if j != i-1 && (after.isHeaded() || reachOf(l, after) <= m.width || endAlike(l.text, last.text)) {
			continue
		}
		if l.width() == m.width {
			m.exact++
		} else if l.width() < m.width-1 { // one less is a trailing space, lost in the copy
			m.ragged++
		}
		if j != i-1 && !opensMessage(after.text) {
			m.others++
		}
	}
	m.standard = slices.Contains(terminalWidths, m.width)
	m.hard = last.width() >= m.width-1 && m.exact > 2*m.ragged && (m.exact > 1 || m.standard)
	return m
}

// reachOf is the width that a line would have with the first word of the next.
func reachOf(l, next *line) int { return l.width() + 1 + len(firstWord(next.text)) }

// seam is how the two lines are joined, if they are.
func (m margin) seam(last, next *line) seam {
	word := lastWord(last.text)
	switch {
	case len(word) == 0:
		return spaced
	case word[len(word)-1] == '-' && isLetter(byteAt(word, len(word)-2)) && next.indent != 1:
		return tight
	case last.width() < m.width || !m.full:
		return spaced
	case len(word) == len(last.text) && !m.hard && !m.standard && m.ragged > 0:
		return likelySpaced // a long word, left to overrun the margin
	case next.indent+len(word)+len(firstWord(next.text)) > m.width:
		return likelyTight // a word too long for any line
	case next.indent > 0:
		return spaced
	case m.hard:
		return likelyTight
	case m.ragged == 0 && bytes.ContainsAny(word, "/=") && !bytes.ContainsAny(word[len(word)-1:], `:;,")]`):
		return likelyTight
	}
	return likelySpaced
}
