package view

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable keeps text from a log or an object from moving the cursor or reordering a line.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return -1
		case r == '\n':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return '?'
		}
		return r
	}, strings.ReplaceAll(text, "\t", "    "))
}

// PrintableJSON is the same document, with escapes for the characters that a terminal would obey and JSON lets pass.
func PrintableJSON(document []byte) []byte {
	escaped := make([]byte, 0, len(document))
	for _, r := range string(document) {
		if r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}
