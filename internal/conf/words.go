package conf

import (
	"slices"
	"strconv"
	"strings"
)

// char is one byte of decoded text and the source that spelled it.
type char struct {
	value  byte
	line   int
	source span
}

// traced is text that remembers, through joining and unquoting, where it was written.
type traced []char

// word is one unquoted word. Its source includes the quotes, so even an empty word has a place.
type word struct {
	text   traced
	line   int
	source span
}

func trace(content []byte) traced {
	bom, body := cutBOM(content)
	text, line := make(traced, 0, len(body)), 1
	for i, b := range body {
		if b == '\r' && i+1 < len(body) && body[i+1] == '\n' {
			continue
		}
		text = append(text, char{b, line, span{len(bom) + i, len(bom) + i + 1}})
		if b == '\n' {
			line++
		}
	}
	return text
}

func (t traced) String() string {
	text := make([]byte, len(t))
	for i, c := range t {
		text[i] = c.value
	}
	return string(text)
}

// span is where the text, which is not empty, is written.
func (t traced) span() span { return span{t[0].source.start, t[len(t)-1].source.end} }

func (t traced) cut(separator byte) (before, after traced, found bool) {
	i := slices.IndexFunc(t, func(c char) bool { return c.value == separator })
	if i < 0 {
		return t, nil, false
	}
	return t[:i:i], t[i+1:], true
}

func (t traced) trimSpace() traced {
	for len(t) > 0 && isSpace(t[0].value) {
		t = t[1:]
	}
	for len(t) > 0 && isSpace(t[len(t)-1].value) {
		t = t[:len(t)-1]
	}
	return t
}

func (t traced) startsWithAny(set string) bool {
	return len(t) > 0 && strings.IndexByte(set, t[0].value) >= 0
}

// decodedAs returns text as if all of t had spelled each of its bytes.
func (t traced) decodedAs(text string) traced {
	decoded := make(traced, len(text))
	for i := range decoded {
		decoded[i] = char{text[i], t[0].line, t.span()}
	}
	return decoded
}

// unescaper decodes the escape that starts text, which holds at least two bytes.
type unescaper func(text traced) (decoded, rest traced)

// unescapeNext takes the byte after a backslash literally.
func unescapeNext(text traced) (decoded, rest traced) {
	return text[:2].decodedAs(text[1:2].String()), text[2:]
}

// unescapeC decodes the escapes of unit files, and keeps an unknown one as written.
func unescapeC(text traced) (decoded, rest traced) {
	const longestEscape = len(`\U0010ffff`)
	if text[1].value == 's' {
		return text[:2].decodedAs(" "), text[2:]
	}
	escape := text[:min(len(text), longestEscape)].String()
	r, multibyte, tail, err := strconv.UnquoteChar(escape, escape[1])
	if err != nil {
		return text[:2], text[2:]
	}
	size, value := len(escape)-len(tail), string([]byte{byte(r)})
	if multibyte {
		value = string(r)
	}
	return text[:size].decodedAs(value), text[size:]
}

// splitWords splits and unquotes as systemd does. If a quote is never closed,
// the last word runs to the end.
func splitWords(text traced, unescape unescaper) (words []word, closed bool) {
	closed = true
	for len(text) > 0 {
		if isSpace(text[0].value) {
			text = text[1:]
			continue
		}
		var w word
		w, text, closed = nextWord(text, unescape)
		words = append(words, w)
	}
	return words, closed
}

func nextWord(text traced, unescape unescaper) (w word, rest traced, closed bool) {
	var quote byte
	for rest = text; len(rest) > 0 && (quote != 0 || !isSpace(rest[0].value)); {
		switch b := rest[0].value; {
		case b == '\\' && len(rest) > 1:
			var decoded traced
			decoded, rest = unescape(rest)
			w.text = append(w.text, decoded...)
			continue
		case quote != 0 && b == quote:
			quote = 0
		case quote == 0 && (b == '"' || b == '\''):
			quote = b
		default:
			w.text = append(w.text, rest[0])
		}
		rest = rest[1:]
	}
	w.line = text[0].line
	w.source = span{text[0].source.start, text[len(text)-len(rest)-1].source.end}
	return w, rest, quote == 0
}

// splitVariable splits a variable's value as $NAME does on a command line.
func splitVariable(value traced) []word {
	words, _ := splitWords(value, unescapeNext) // systemd forgives an open quote here
	return words
}
