package redact

import (
	"strings"
	"unicode/utf8"
)

// wrap says how a line may go on in the next one.
type wrap uint8

const (
	notWrapped wrap = iota
	// atSpace is as an editor or a mail program wraps.
	atSpace
	// inWord is as a terminal does.
	inWord
	// inIndentedWord is inWord where the rest was indented afterwards.
	inIndentedWord
)

const (
	// wrapReach is how many lines on each side show the width of the screen.
	wrapReach = 8
	// No screen is narrower than minWidth, and few are narrower than usualWidth.
	minWidth, usualWidth = 20, 60
	maxWidth             = 1000
)

var (
	// What begins a line of configuration, of a shell session or of a log, and so continues nothing.
	opensOwnLine = lazily(`^` + oneOf(
		`["']?[A-Za-z_][\w./-]*["']?(?::(?:\s|$)|\s+=|=[^=\s])|[A-Z_]{2}[A-Z0-9_]*_[A-Z0-9_]+=$`, // a setting
		// an item, a comment or a rule
		`[-*#$%>+](?:\s|$)|#+\s|-{3}|={3}|\.{3}|`+"```",
		// a section, a tag or a bracket
		`\[[^\]]*(?:\]$|[ @/])|</?\w+[> ]|[\]})]+[,;]?$|[{\[](?:$|")`,
		`\S+@\S+:[~/]|--\w|(?:EOF|EOT|END|OK|fi|done|esac|exit|else|then|end)$`, // a shell's
		`[IWEF]\d{4} |\d{4}[-/]\d\d[-/]`,                                        // a log's
		// an address or a path
		`\d+(?:\.\d+){3}\b|https?://|\.{0,2}/[a-z]+/`,
	))
	// The end of a line of PEM, and the start of a block of YAML.
	endsItself   = lazily(`[A-Z]-{5}$|[:-] [|>][+-]?$`)
	ordinaryWord = lazily(`^(?:[A-Z]?[a-z]+(?:['_./-][a-z]+)*|[A-Z]+|[a-z]+(?:-[a-z0-9]+)+|[a-z]+\d{1,2})[.,:;!?]?$`)
)

// width is a line's in characters, as a script counts, and in columns, as a screen does.
type width struct{ characters, columns int }

func widthOf(text string) width {
	var w width
	for _, r := range text {
		w.characters++
		switch {
		case r == '\t':
			w.columns += 8 - w.columns%8
		case r >= 0x2e80:
			w.columns += 2
		default:
			w.columns++
		}
	}
	return w
}

// markWraps finds the lines that may go on in the next. Nothing in a paste says so for certain,
// so the rules read the lines both apart and joined.
func markWraps(text string, lines []line) (found bool) {
	var widths []width
	for i := 0; i+1 < len(lines); i++ {
		l, next := &lines[i], lines[i+1]
		if next.apart || l.end-l.from < minWidth/2 || l.end-l.from > maxWidth ||
			next.record && l.record && !isFragment(next.body(text)) {
			continue
		}
		if widths == nil {
			widths = make([]width, len(lines))
		}
		from, to := max(i-wrapReach, 0), min(i+wrapReach+1, len(lines))
		for j := from; j < to; j++ {
			if other := lines[j]; widths[j].characters == 0 {
				widths[j] = widthOf(text[other.from:min(other.end+min(int(other.blanks), 1), other.from+3*maxWidth)])
			}
		}
		l.wrap = wrapOf(l.body(text), next.body(text), widths[i], widths[from:to])
		if l.wrap == inWord && l.blanks > 1 {
			l.wrap = inIndentedWord // the blanks only pad it
		}
		found = found || l.wrap != notWrapped
	}
	return found
}

// isFragment is for a log's line, which seldom continues another: its first word is no word.
func isFragment(body string) bool {
	start := len(body) - len(strings.TrimLeft(body, ":"))
	end := tokenBytes.end(body, start)
	word, after := body[start:end], body[end:]
	if word == "" || strings.HasPrefix(after, " --- ") { // Spring's header
		return startsWithAny(after, "@")
	}
	return after == "" || startsWithAny(after, "@'\"") || strings.HasPrefix(after, "::") || start > 0 ||
		!startsWithAny(after, "=:[.") &&
			(strings.ContainsAny(word, digitChars) || !strings.ContainsAny(word, "aeiouyAEIOU"))
}

var tokenBytes = byteSetOf(digitChars + letterChars + "-_+/!#$%^&*")

func wrapOf(body, next string, own width, around []width) wrap {
	widest, same := width{}, -1
	for _, w := range around {
		widest = width{max(widest.characters, w.characters), max(widest.columns, w.columns)}
		if w.characters == own.characters || w.columns == own.columns {
			same++
		}
	}
	short := min(widest.characters-own.characters, widest.columns-own.columns)
	rest := trimBlanksLeft(next)
	word := rest[:wordBytes.end(rest, 0)]
	full := short <= 1 && own.columns >= minWidth
	switch {
	case strings.Contains(body, Mask), // a mask has changed its width
		startsWithAny(body[len(body)-1:], "-+|>") && endsItself().MatchString(body[max(len(body)-8, 0):]):
		return notWrapped
	case full && same > 0 && continuesSecret(rest),
		own.columns >= usualWidth && same > 1, full && splitsAName(body, rest):
		if indent := len(next) - len(rest); indent > 1 && indent == blanks.end(body, 0) {
			return inIndentedWord
		}
		return inWord
	case !full && short > len(word) && !looksLikeRest(word):
		return notWrapped
	case !continuesSecret(rest):
		// The name may end this line, and its value stand further on in the next.
		if full && own.columns >= usualWidth && next == rest && !strings.HasPrefix(rest, "- ") &&
			(own.columns%20 == 0 || same > 0 || startsWithAny(rest, "-#$%>+*")) {
			return inWord
		}
		return notWrapped
	case !ordinaryWord().MatchString(word) &&
		(full || looksLikeRest(word) && (own.columns >= usualWidth/2 || word == rest) && endsInSecret(body)):
		if len(next)-len(rest) > 1 || !full {
			return inIndentedWord
		}
		return inWord
	case full && own.columns >= usualWidth &&
		!commonWords[strings.ToLower(strings.TrimRight(word, "!:"))] && !isCommand(word) &&
		(!opensSentence(rest[len(word):]) || !strings.ContainsAny(word, "aeiouyAEIOU") ||
			own.columns%20 == 0 && !proseWord().MatchString(word) || strings.Contains(rest, " -")):
		return inWord
	case widest.columns >= usualWidth && short <= len(word) && !isCommand(word):
		return atSpace
	}
	return notWrapped
}

// endsInSecret reports whether a line's last word could be the start of one.
func endsInSecret(body string) bool {
	last := body[alphanumerics.start(body, len(body)):]
	return !ordinaryWord().MatchString(last) && !startsWithAny(body[len(body)-1:], `"',;:]})`) ||
		strings.ContainsAny(body[wordBytes.start(body, len(body)):], "=@")
}

func opensSentence(afterWord string) bool {
	return len(afterWord) > 1 && afterWord[0] == ' ' && (alphanumerics[afterWord[1]] || afterWord[1] >= utf8.RuneSelf)
}

// looksLikeRest reports whether a word could be the end of a secret, and hardly anything else.
func looksLikeRest(word string) bool {
	word, _, _ = strings.Cut(strings.TrimRight(word, "=,;"), "@")
	return isOpaque(word) || looksLikePassword(word) ||
		len(word) >= 8 && hexAndColons.spells(word) || strings.Contains(word, "::server:")
}

// splitsAName reports whether only the two lines together name a secret, as in K3S_TO and KEN=.
func splitsAName(body, next string) bool {
	head, tail := body[nameBytes.start(body, len(body)):], next[:nameEnd(next, 0)]
	return head != "" && strings.ContainsAny(tail, letterChars) &&
		classify(head+tail).isCertain() && !classify(tail).isCertain()
}

// continuesSecret reports whether a secret that reaches the end of a line may go on in rest, the next one.
func continuesSecret(rest string) bool {
	rest = trimBlanksLeft(rest)
	rest = rest[:min(len(rest), maxLead)]
	return rest != "" && rest[0] < utf8.RuneSelf && !opensOwnLine().MatchString(rest)
}
