package logs

import (
	"encoding/binary"
	"slices"
	"strconv"
	"unicode/utf16"
)

// appendUnescaped undoes any depth of quoting in a clean line, and leaves single spaces.
func appendUnescaped(buffer, text []byte) []byte {
	// Nothing grows, so whole words can be stored before they are examined.
	buffer = slices.Grow(buffer, len(text)+wordSize)
	out, n := buffer[len(buffer):cap(buffer)], 0
	for i := 0; i < len(text); {
		if text[i] != ' ' || byteAt(out, n-1) != ' ' {
			plain := copyPlain(out[n:], text[i:])
			if i, n = i+plain, n+plain; i == len(text) {
				break
			}
		}
		switch b := text[i]; {
		case b == '\\' && byteAt(text, i+1) == '"':
			out[n], i, n = '"', i+2, n+1
		case b == '\\':
			unescaped, size := appendEscape(out[:n], text[i:])
			i, n = i+size, len(unescaped)
		case isBlank(b):
			i, n = skip(text, i, isBlank), len(appendSpace(out[:n]))
		default:
			out[n], i, n = b, i+1, n+1
		}
	}
	return buffer[:len(buffer)+n]
}

// copyPlain stops at a backslash, a tab or a repeated space. Near the end it stops at any space.
func copyPlain(out, text []byte) int {
	i := 0
	for ; i+len(pair{}) <= len(text); i += wordSize {
		from := pairAt(text, i)
		word := from.word(0)
		binary.LittleEndian.PutUint64(out[i:i+wordSize], word)
		mask := zeroMask(word^'\\'*ones) | zeroMask(word^'\t'*ones) | zeroMask((word^' '*ones)|(from.word(1)^' '*ones))
		if mask != 0 {
			return i + firstInMask(mask)
		}
	}
	for ; i < len(text) && text[i] > ' ' && text[i] != '\\'; i++ {
		out[i] = text[i]
	}
	return i
}

func appendSpace(out []byte) []byte {
	if byteAt(out, len(out)-1) == ' ' {
		return out
	}
	return append(out, ' ')
}

// appendEscape takes a run of backslashes for one, as each level of quoting doubles them.
func appendEscape(out, text []byte) (_ []byte, size int) {
	i := skipBackslashes(text, 0)
	switch b := byteAt(text, i); b {
	case '"', '\'', '/':
		return append(out, b), i + 1
	case 'n', 'r', 't':
		return appendSpace(out), i + 1
	}
	r, end := escapedRune(text, i)
	if utf16.IsSurrogate(r) {
		low, after := escapedRune(text, skipBackslashes(text, end))
		r, end = utf16.DecodeRune(r, low), after
	}
	switch {
	case end == i:
		return append(out, '\\'), i
	case r == escape:
		return out, end + sequenceLength(text[end:])
	}
	longer := appendPlain(out, r)
	if len(longer) > len(out) && longer[len(out)] == ' ' {
		return appendSpace(out), end
	}
	return longer, end
}

func skipBackslashes(text []byte, i int) int {
	return skip(text, i, func(b byte) bool { return b == '\\' })
}

// escapedRune reads what follows the backslash of \u003e or \x1b. It returns i if there is neither.
func escapedRune(text []byte, i int) (r rune, end int) {
	if hasAt(text, i, "x1b") {
		return escape, i + len("x1b")
	}
	if end = i + len("u003e"); byteAt(text, i) == 'u' && end <= len(text) {
		if code, err := strconv.ParseUint(string(text[i+1:end]), 16, 16); err == nil {
			return rune(code), end
		}
	}
	return 0, i
}
