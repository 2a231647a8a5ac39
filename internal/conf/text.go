package conf

import (
	"bytes"
	"iter"
	"slices"
	"sort"
	"strings"
	"unicode"
)

// span is a range of byte offsets.
type span struct{ start, end int }

// AppendLine adds a line at the end, ended as the file's other lines are.
func AppendLine(content []byte, line string) []byte {
	eol := lineEnding(content)
	if _, body := cutBOM(content); lacksFinalNewline(body) {
		line = eol + line
	}
	return slices.Concat(content, []byte(line+eol))
}

// insertLines puts lines at offset, the start of a line or the end of the
// content. A file that had no final newline still has none.
func insertLines(content []byte, offset int, lines ...string) []byte {
	eol := lineEnding(content)
	text := strings.Join(lines, eol)
	if offset == len(content) && lacksFinalNewline(content) {
		return insert(content, offset, eol+text)
	}
	return insert(content, offset, text+eol)
}

func insert(content []byte, offset int, text string) []byte {
	return splice(content, span{offset, offset}, text)
}

func splice(content []byte, old span, text string) []byte {
	return slices.Concat(content[:old.start], []byte(text), content[old.end:])
}

func lacksFinalNewline(content []byte) bool {
	return len(content) > 0 && content[len(content)-1] != '\n'
}

func lineEnding(content []byte) string {
	if 2*bytes.Count(content, []byte("\r\n")) > bytes.Count(content, []byte("\n")) {
		return "\r\n"
	}
	return "\n"
}

func cutBOM(content []byte) (bom, body []byte) {
	body = bytes.TrimPrefix(content, []byte("\ufeff"))
	return content[:len(content)-len(body)], body
}

// lineStarts holds the offset at which each line begins.
type lineStarts []int

func indexLines(content []byte) lineStarts {
	starts := lineStarts{0}
	for i, b := range content {
		if b == '\n' {
			starts = append(starts, i+1)
		}
	}
	return starts
}

func (s lineStarts) lineAt(offset int) int { return sort.SearchInts(s, offset+1) }

// nextLine returns where the line after the one holding offset begins.
func nextLine(content []byte, offset int) int {
	if i := bytes.IndexByte(content[offset:], '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(content)
}

func lineStart(content []byte, offset int) int {
	bom, _ := cutBOM(content[:offset])
	return max(bytes.LastIndexByte(content[:offset], '\n')+1, len(bom))
}

// startsLine reports whether only indentation comes before offset on its line.
func startsLine(content []byte, offset int) bool {
	return len(bytes.TrimSpace(content[lineStart(content, offset):offset])) == 0
}

// endsLine reports whether at most a comment follows offset on its line.
func endsLine(content []byte, offset int) bool {
	rest := bytes.TrimSpace(content[offset:nextLine(content, offset)])
	return len(rest) == 0 || rest[0] == '#'
}

// cut removes old with the spaces after it, and its line if nothing else is there.
func cut(content []byte, old span) []byte {
	rest := content[old.end:nextLine(content, old.end)]
	if startsLine(content, old.start) && len(bytes.TrimSpace(rest)) == 0 {
		return splice(content, span{lineStart(content, old.start), old.end + len(rest)}, "")
	}
	return splice(content, span{old.start, old.end + len(rest) - len(bytes.TrimLeft(rest, " \t"))}, "")
}

// indentAt returns the indentation of the line holding offset.
func indentAt(content []byte, offset int) string {
	line := content[lineStart(content, offset):]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// locateError finds the line of an error that its parser gave no position:
// the first line by which the same error appears.
func locateError(content []byte, want error, check func([]byte) error) int {
	starts := indexLines(content)
	return 1 + sort.Search(len(starts)-1, func(i int) bool {
		err := check(content[:starts[i+1]])
		return err != nil && err.Error() == want.Error()
	})
}

// numberedLines yields each line with its number, without its ending.
func numberedLines(content []byte) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		_, body := cutBOM(content)
		number := 0
		for line := range strings.Lines(string(body)) {
			if number++; !yield(number, strings.TrimRight(line, "\r\n")) {
				return
			}
		}
	}
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

func isSpace(b byte) bool { return b == ' ' || b == '\t' || b == '\n' || b == '\r' }
