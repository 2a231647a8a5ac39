package redact

import (
	"encoding/base64"
	"strings"
)

const (
	// maxRepeated bounds the number of secrets that are sought again, each of which costs a search of the text.
	maxRepeated = 96
	// A longer secret needs no name to be recognised.
	maxRepeatedLength = 128
)

// findRepeats finds a known secret where nothing else marks it, as typed or in or out of base64.
func findRepeats(text string, known []span) []span {
	var spans []span
	sought := make(map[string]bool)
	seek := func(secret string) {
		if sought[secret] || len(sought) >= maxRepeated {
			return
		}
		sought[secret] = true
		for done := 0; ; {
			at := strings.Index(text[done:], secret)
			if at < 0 {
				return
			}
			start := done + at
			done = start + len(secret)
			if !endsInEscape(text[:start]) &&
				(len(secret) >= 10 || !alphanumerics.at(text, start-1) && !alphanumerics.at(text, done)) {
				spans = append(spans, span{start: start, end: done})
			}
		}
	}
	for _, s := range known {
		secret := s.of(text)
		if s.guessed || len(secret) > maxRepeatedLength || sought[secret] || !isDistinctive(secret) {
			continue
		}
		seek(secret)
		seek(base64.StdEncoding.EncodeToString([]byte(secret)))
		seek(base64.StdEncoding.EncodeToString([]byte(secret + "\n")))
		decoded, err := base64.StdEncoding.DecodeString(secret)
		if err == nil && isDistinctive(strings.TrimSpace(string(decoded))) {
			seek(strings.TrimSpace(string(decoded)))
		}
	}
	return spans
}

// isDistinctive rules out a secret such as "rancher", which is also an ordinary word of the text.
func isDistinctive(secret string) bool {
	return wordBytes.spells(secret) && !strings.Contains(secret, Mask) && !number().MatchString(secret) &&
		(looksLikePassword(secret) || isOpaque(secret) ||
			len(secret) >= 8 && alphanumerics.spells(secret) && mayBePassword(secret))
}

// endsInEscape reports whether the next byte belongs to a backslash's escape.
func endsInEscape(text string) bool {
	return strings.Contains(text[max(len(text)-len(`\u000`), 0):], `\u`) ||
		(len(text)-len(strings.TrimRight(text, `\`)))%2 == 1
}
