package redact

import (
	"regexp"
	"slices"
	"strings"
)

// maxRows bounds the work under a line that only looks like a heading.
const maxRows = 500

var (
	// In the order in which they are tried.
	cellSeparators = []func() *regexp.Regexp{
		lazily(`\s*\|\s*`), lazily(` *\t\s*`), lazily(` {2,}`), lazily(`\s*(?:,|，|;)\s*`), lazily(` +`),
	}
	tableRule    = lazily(`^[\s|+:=─┼├┤-]+$`)
	otherHeading = lazily(`(?i)\b(?:user(?:name)?|login|account|host(?:name)?|ip|address|url)\b|用户|[账帐][号户]|主机|地址`)
)

// table reads a table that has the name between start and end in one of its cells: as a row's label,
// or as a column's heading.
func (c *scan) table(start, end int, of class) {
	const longestLabel = 32
	text := c.text
	from := lineStart(text, start, maxLead)
	heading := lineAt(text, from, 2*maxLead)
	if from > 0 && text[from-1] != '\n' || len(heading) == 2*maxLead ||
		strings.ContainsAny(heading, "{\\") && !strings.Contains(heading, "|") {
		return
	}
	// A cell is short, so a separator is near.
	around := text[max(start-longestLabel, from):min(end+longestLabel, from+len(heading))]
	if !strings.ContainsAny(around, "|\t") && !strings.Contains(trimBlanksLeft(around), "  ") &&
		(len(heading) > 100 || strings.ContainsAny(heading, "=:.")) {
		return
	}
	for kind, separator := range cellSeparators {
		cells := splitCells(text, from, heading, separator())
		column := slices.IndexFunc(cells, func(cell span) bool { return cell.start <= start && end <= cell.end })
		if len(cells) < 2 || column < 0 {
			continue
		}
		if label := cells[column].of(text); len(label) > longestLabel || strings.ContainsAny(label, "=:") {
			return
		}
		at := from + len(heading) + 1
		ruled := at < len(text) && tableRule().MatchString(lineAt(text, at, maxWidth))
		hasValues := slices.ContainsFunc(cells, func(cell span) bool {
			return looksRandom(cell.of(text)) || cell.of(text) == Mask
		})
		isHeading := !hasValues && (ruled || kind == 2 && heading == strings.ToUpper(heading) && len(cells) > 2 ||
			otherHeading().MatchString(heading) && !strings.ContainsAny(heading, "=:"))
		if isHeading {
			c.column(at, separator(), column, len(cells), of, kind <= 1 || ruled)
		} else if kind <= 2 && column+1 < len(cells) {
			c.cell(cells[column+1], of, kind == 0 && cells[column].end == end)
		}
		return
	}
}

func (c *scan) column(at int, separator *regexp.Regexp, column, columns int, of class, certain bool) {
	for n := 0; n < maxRows && at < len(c.text); n++ {
		row := lineAt(c.text, at, maxWidth)
		cells := splitCells(c.text, at, row, separator)
		if at += len(row) + 1; tableRule().MatchString(row) {
			continue
		}
		if len(cells) <= column || len(cells) < columns-1 || len(cells) > columns+1 || len(row) == maxWidth {
			return
		}
		cell := cells[column]
		if column == columns-1 && len(cells) > columns &&
			!strings.Contains(c.text[cell.end:cells[columns].start], " ") {
			cell.end = cells[columns].end // the password holds the separator
		}
		c.cell(cell, of, certain && len(cells) == columns)
	}
}

func (c *scan) cell(cell span, of class, certain bool) {
	cell = unquoted(c.text, cell)
	word := cell.of(c.text)
	if strings.ContainsAny(word, `"\`) &&
		strings.Contains(c.text[lineStart(c.text, cell.start, maxWidth):cell.start], `"`) || !of.hides(word) {
		return
	}
	if mayBePassword(word) || certain && of.isCertain() && isASCII(word) && len(word) >= 4 &&
		!strings.Contains(word, " ") && !proseWord().MatchString(word) && !isPath(word) {
		c.spans = append(c.spans, cell)
	}
}

// splitCells leaves out the empty cells that a table's edges would make.
func splitCells(text string, from int, row string, separator *regexp.Regexp) []span {
	var cells []span
	start := from + blanks.end(row, 0)
	end := max(from+len(trimBlanksRight(row)), start)
	base := start
	for _, m := range separator.FindAllStringIndex(text[base:end], -1) {
		if m[0] > 0 {
			cells = append(cells, span{start: start, end: base + m[0]})
		}
		start = base + m[1]
	}
	if start < end {
		cells = append(cells, span{start: start, end: end})
	}
	return cells
}
