package redact

import (
	"strings"
)

// near masks the words that look like a password and stand free, on the line of a word that speaks of one.
func (c *scan) near(at int) {
	text := c.text
	start := max(lineStart(text, at, nearReach), c.nearEnd)
	limit := at + len(lineAt(text, at, nearReach))
	// A sentence may go on in the next line, or a program may print the secret there.
	if limit-at < nearReach/2 && limit+1 < len(text) && text[limit] == '\n' &&
		!strings.ContainsAny(text[at:limit], `="`) && !strings.Contains(text[at:limit], Mask) {
		limit += 1 + len(lineAt(text, limit+1, nearReach/2))
	}
	for start < limit {
		end := wordBytes.end(text, start)
		if end-start >= 6 && !wordBytes.at(text, start-1) {
			c.suspect(span{start: start, end: end})
		}
		start = end + 1
	}
	c.nearEnd = start
}

var (
	// What leads up to a secret that its sentence has named.
	usedAsSecret = lazily(`(?:\b(?i:use[ds]?|using|typed|entered|tried|chose|picked|` +
		`put|set it to|changed it to|new value:|it is|it's|it was)|` +
		`[是为用填入成的]|试了) ?["']?$`)
	labelled = lazily(`^-{0,2}[A-Za-z][A-Za-z_.-]*\d?[=:]`)
	// What follows a secret that comes before its name.
	calledSecret = lazily(`^["']? ?(?:(?:as|is|was|for) (?:the|my|our|a|its) (?:\w+ )?(?i:pass|token|secret|key)|` +
		`(?:就?是|作为|当作?|这个)\p{Han}{0,4} ?(?:密码|口令|密钥|token))`)
)

func (c *scan) suspect(field span) {
	text := c.text
	if field.start > 0 && endsInEscape(text[:field.start]) {
		if field.start++; text[field.start-1] == 'u' {
			field.start += len("0000")
		}
	}
	field = withoutPunctuation(text, field)
	word := field.of(text)
	if len(word) >= 8 && alphanumerics.spells(word) && strings.ContainsAny(word, digitChars) &&
		(len(word) < 12 || !hexDigits.spells(word)) && mayBePassword(word) &&
		(calledSecret().MatchString(lineAt(text, field.end, 48)) ||
			usedAsSecret().MatchString(text[lineStart(text, field.start, 16):field.start])) {
		c.spans = append(c.spans, field)
		return
	}
	if kinds := kindsIn(word); kinds&isSymbol == 0 && kinds&(isLetter|isDigit) != isLetter|isDigit && len(word) < 20 {
		return
	}
	if strings.HasPrefix(word, "-X") || strings.HasPrefix(word, "-D") { // Java's options
		return
	}
	if label := labelled().FindString(word); label != "" && strings.TrimRight(word[len(label):], "=") != "" {
		if label[len(label)-1] == '=' {
			return
		}
		field.start += len(label)
	} else if user, _, paired := strings.Cut(word, "/"); paired && smallLetters.spells(user) && len(user) > 2 {
		field.start += len(user) + 1
	}
	word = field.of(text)
	if looksLikePassword(word) && !strings.Contains(word, Mask) &&
		!classify(word).isCertain() && !publicWord().MatchString(word) &&
		!c.isPublic(field.start) {
		field.guessed = true
		c.spans = append(c.spans, field)
	}
}

func withoutPunctuation(text string, field span) span {
	word := strings.TrimLeft(field.of(text), "([{<|:=,")
	field.start = field.end - len(word)
	field.end = field.start + len(strings.TrimRight(word, ".,;:)]}>|"))
	return field
}
