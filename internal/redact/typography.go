package redact

import (
	"html"
	"strings"
	"unicode"
	"unicode/utf8"
)

// typography undoes, along one line, what a forum, a word processor or an input method did to plain text.
type typography struct {
	// inString is set between a program's own double quotes, where another must be read as escaped.
	inString bool
	// codeEnd is where the backtick that closes inline code is, and codeQuote what it is read as.
	codeEnd   int
	codeQuote string
}

var (
	decorations = func() *byteSet {
		set := byteSetOf("&*`<[\\\x1b\"")
		for b := 0xc2; b <= 0xef; b++ {
			set[b] = true
		}
		return set
	}()
	entity = lazily(`^&(?:#\d{2,5}|#x[0-9a-fA-F]{2,4}|quot|apos|amp|lt|gt|nbsp|[lr][sd]quo|[mn]dash);`)
	tag    = lazily(`^(?:</?(b|i|u|p|em|tt|br|td|th|tr|li|div|pre|code|span|font|mark|` +
		`strong)(?: [^<>]{0,200}|/)?>|\[/?(?:b|i|u|code|quote)\]|\x1b\[[0-9;:?]*[A-Za-z])`)
)

// write adds original[from:to] to the view.
func (t *typography) write(v *view, from, to int) {
	text := v.original[:to]
	for i := from; i < to; i++ {
		if !decorations[text[i]] {
			continue
		}
		plain, length := t.read(text, i)
		if length > 0 {
			if plain == `"` && t.inString {
				plain = `\"`
			}
			v.copy(from, i)
			v.put(plain, i, i+length)
			from = i + length
			i = from - 1
		} else if text[i] == '\\' && startsWithAny(text[i+1:], `\"`) {
			i++
		}
	}
	v.copy(from, to)
}

// read returns what the length bytes at i stand for. A length of zero leaves them as they are.
func (t *typography) read(text string, i int) (plain string, length int) {
	switch rest := text[i:]; rest[0] {
	case '"':
		t.inString = !t.inString
	case '\\':
		if startsWithAny(rest[1:], "_*-") {
			return rest[1:2], 2
		}
	case '*':
		if strings.HasPrefix(rest, "**") && !strings.HasPrefix(rest, "***") && !strings.HasSuffix(text[:i], "*") {
			return "", 2
		}
	case '`':
		return t.backtick(text, i)
	case '&':
		if strings.Contains(rest[:min(len(rest), len("&#x0000;"))], ";") {
			name := entity().FindString(rest)
			r, _ := utf8.DecodeRuneInString(html.UnescapeString(name))
			return plainRune(r), len(name)
		}
	case '<', '[', '\x1b':
		if len(rest) > 2 && !digits[rest[1]] {
			return readTag(rest)
		}
	default:
		r, size := utf8.DecodeRuneInString(rest)
		if r < 0x3100 || r >= 0xfe00 && r != utf8.RuneError {
			if plain := plainRune(r); plain != rest[:size] {
				return plain, size
			}
		}
	}
	return "", 0
}

func readTag(text string) (plain string, length int) {
	m := tag().FindStringSubmatch(text)
	switch {
	case m == nil:
		return "", 0
	case m[1] == "td" || m[1] == "th":
		if text[1] != '/' {
			plain = " | "
		}
	case m[1] == "br" || m[1] == "p" || m[1] == "li" || m[1] == "tr" || m[1] == "div":
		plain = " "
	}
	return plain, len(m[0])
}

// backtick reads inline code of one word as quoted, and a longer one as bare. A shell's own follows an equals sign.
func (t *typography) backtick(text string, i int) (plain string, length int) {
	if i == t.codeEnd && t.codeQuote != "" {
		return t.codeQuote, 1
	}
	code, _, closed := strings.Cut(text[i+1:min(i+maxWidth, len(text))], "`")
	end := i + 1 + len(code)
	if !closed || code == "" || i > 0 && wordBytes[text[i-1]] && !startsWithAny(text[i-1:], ":(*|") ||
		alphanumerics.at(text, end+1) {
		return "", 0
	}
	if t.codeEnd, t.codeQuote = end, `"`; strings.ContainsAny(code, ` "'\`) {
		t.codeQuote = " "
	}
	return t.codeQuote, 1
}

func plainRune(r rune) string {
	switch {
	case strings.ContainsRune("“”„«»「」『』＂″", r):
		return `"`
	case strings.ContainsRune("‘’‚′", r):
		return "'"
	case strings.ContainsRune("‐‑‒–—―−", r):
		return "-"
	case r == '│' || r == '┃':
		return "|"
	case r == '→' || r == '⇒':
		return " -> "
	case '！' <= r && r <= '～' && !strings.ContainsRune("，；（）", r): // those end a word of a sentence
		return string(r - '！' + '!')
	case unicode.Is(unicode.Zs, r):
		return " "
	case unicode.Is(unicode.Cf, r):
		return ""
	}
	return string(r)
}
