package logs

import (
	"bytes"
	"encoding/binary"
	"html"
	"unicode"
	"unicode/utf8"
)

const escape = 0x1b

// unixNewlines rewrites CRLF and bare CR in place.
func unixNewlines(text []byte) []byte {
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	out := text[:0]
	for {
		before, after, found := bytes.Cut(text, []byte{'\r'})
		out, text = append(out, before...), after
		if !found {
			return out
		}
		// A terminal's recording, converted once more, has two CRs before the LF.
		if !hasAnyAt(text, 0, "\n", "\r\n") {
			out = append(out, '\n')
		}
	}
}

// printableLength measures the printable ASCII that text begins with.
func printableLength(text []byte) int {
	odd := func(b []byte) uint64 {
		word := binary.LittleEndian.Uint64(b)
		return (word | (word - ' '*ones) | (word + ones)) & highs
	}
	i := 0
	for ; i+4*wordSize <= len(text); i += 4 * wordSize {
		b := (*[4 * wordSize]byte)(text[i : i+4*wordSize])
		if odd(b[0:])|odd(b[8:])|odd(b[16:])|odd(b[24:]) != 0 {
			break
		}
	}
	for ; i+wordSize <= len(text); i += wordSize {
		// A carry or a borrow can only mark bytes after the first true one.
		if mask := odd(text[i:]); mask != 0 {
			return i + firstInMask(mask)
		}
	}
	return skip(text, i, func(b byte) bool { return ' ' <= b && b <= '~' })
}

func hasEncodedRunes(text []byte) bool { return hasEncodedRune(text, '&') || hasEncodedRune(text, '#') }

func hasEncodedRune(line []byte, mark byte) bool {
	for {
		i := bytes.IndexByte(line, mark)
		if i < 0 {
			return false
		}
		if _, size := encodedRune(line[i:]); size > 1 {
			return true
		}
		line = line[i+1:]
	}
}

// appendClean undoes what terminals, editors and forums do to a line, and keeps
// its layout. The result is UTF-8 with no control character but tabs.
func appendClean(out, line []byte) []byte {
	line = asUTF8(line)
	for len(line) > 0 {
		plain := skip(line, 0, func(b byte) bool { return ' ' <= b && b <= '~' && b != '&' && b != '#' })
		if out, line = append(out, line[:plain]...), line[plain:]; len(line) == 0 {
			break
		}
		r, size := encodedRune(line)
		line = line[size:]
		switch {
		case r == escape:
			line = line[sequenceLength(line):]
		case r == '\t':
			out = append(out, '\t')
		case r == 0 && byteAt(line, 0) == 0:
			out, line = append(out, ' '), bytes.TrimLeft(line, "\x00")
		case r == '–' && byteAt(out, len(out)-1) == ' ' && isLower(byteAt(line, 0)):
			out = append(out, "--"...) // a forum's idea of a flag
		default:
			out = appendPlain(out, r)
		}
	}
	return out
}

// encodedRune reads one character, which may be an HTML entity or rsyslog's octal for a control.
func encodedRune(text []byte) (r rune, size int) {
	switch {
	case text[0] == '&':
		return entity(text)
	case hasAt(text, 0, "#033["):
		return escape, len("#033")
	case hasAt(text, 0, "#011"):
		return '\t', len("#011")
	case hasAt(text, 0, "#012"):
		return '\n', len("#012")
	}
	return utf8.DecodeRune(text)
}

func entity(text []byte) (r rune, size int) {
	const longestName = 8
	start := 1
	for hasAt(text, start, "amp;") {
		start += len("amp;")
	}
	end := skip(text[:min(len(text), start+longestName)], start, func(b byte) bool {
		return isLetter(b) || isDigit(b) || b == '#'
	})
	if byteAt(text, end) == ';' {
		if runes := []rune(html.UnescapeString("&" + string(text[start:end+1]))); len(runes) == 1 {
			return runes[0], end + 1
		}
	}
	return '&', start
}

// sequenceLength measures what follows the escape byte of a colour, a title or a character set.
func sequenceLength(text []byte) int {
	switch byteAt(text, 0) {
	case '[':
		return min(skip(text, 1, func(b byte) bool { return ' ' <= b && b <= '?' })+len("m"), firstNonASCII(text))
	case '(', ')':
		return min(len("(B"), firstNonASCII(text))
	case ']':
		const longestTitle = 512
		end := skip(text[:min(len(text), longestTitle)], 0, func(b byte) bool { return b != '\a' && b != escape })
		if byteAt(text, end) == '\a' || byteAt(text, end) == escape {
			return end
		}
	case '\\':
		return 1
	}
	return 0
}

// firstNonASCII looks only as far as a sequence reaches, so that a broken one cannot split a character.
func firstNonASCII(text []byte) int {
	const longestSequence = 64
	return skip(text[:min(len(text), longestSequence)], 0, func(b byte) bool { return b < utf8.RuneSelf })
}

func appendPlain(out []byte, r rune) []byte {
	switch {
	case r == '“', r == '”', r == '„':
		return append(out, '"')
	case r == '‘', r == '’':
		return append(out, '\'')
	case unicode.IsSpace(r):
		return append(out, ' ')
	case unicode.In(r, unicode.Cc, unicode.Cf):
		return out
	}
	return utf8.AppendRune(out, r)
}
