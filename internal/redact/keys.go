package redact

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"
)

const (
	// Inside a PEM block, a run this long is key material wherever it stands.
	minKeyRun = 16
	// Without the END line to go by, a run must be this long.
	minOpenKeyRun = 32
	// Shorter base64 cannot hold a secret and the words that give it away.
	minEncodedRun = 40
	// Tools wrap base64 at 64 or 76 columns.
	minWrappedLine = 64
)

var (
	privateKeyBegin = lazily(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----`)
	// A run of base64, with JSON's escapes for its symbols, or another escape to step over.
	keyPiece    = lazily(`((?:[A-Za-z0-9+/=]|\\+/|\\+u00(?:2[bBfF]|3[dD]))+)|\\+(?:u[0-9a-fA-F]{4}|.)`)
	keyLineEnd  = lazily(`^[ \t]*(?:\r?\n|\\+[nr]|$)`)
	wrappedLine = lazily(`^(\r?\n[ \t]*[A-Za-z0-9+/]+=*)(?:\r?\n|$)`)
)

// findPrivateKeys finds the body of each PEM private key, run by run, which
// spares the quotes, escapes and log prefixes between its lines.
func findPrivateKeys(text string) []span {
	var spans []span
	begins := privateKeyBegin().FindAllStringIndex(text, -1)
	for i, begin := range begins {
		start, limit := begin[1], min(len(text), begin[1]+maxValue)
		if i+1 < len(begins) {
			limit = min(limit, begins[i+1][0])
		}
		body, _, complete := strings.Cut(text[start:limit], "-----END ")
		if !complete {
			body = truncatedKeyBody(body)
		}
		for _, m := range keyPiece().FindAllStringSubmatchIndex(body, -1) {
			if m[2] < 0 {
				continue
			}
			run := body[m[2]:m[3]]
			if isKeyRun(run) || complete && (len(run) >= minKeyRun || keyLineEnd().MatchString(body[m[3]:])) {
				spans = append(spans, span{start: start + m[2], end: start + m[3]})
			}
		}
	}
	return spans
}

// truncatedKeyBody keeps the rest of the BEGIN line, and the lines after it while they hold key material.
func truncatedKeyBody(rest string) string {
	length := 0
	for line := range strings.Lines(rest) {
		holdsKey := length == 0 || strings.TrimSpace(line) == "" || strings.Contains(line, "Proc-Type:") || strings.Contains(line, "DEK-Info:")
		for _, run := range keyPiece().FindAllString(line, -1) {
			holdsKey = holdsKey || isKeyRun(run)
		}
		if !holdsKey {
			break
		}
		length += len(line)
	}
	return rest[:length]
}

// isKeyRun asks for both cases, which paths and hexadecimal IDs rarely have.
func isKeyRun(run string) bool {
	return len(run) >= minOpenKeyRun && run != strings.ToLower(run) && run != strings.ToUpper(run)
}

// findEncodedSecrets finds base64 that hides a secret: a key, a kubeconfig, registry logins.
func findEncodedSecrets(text string) []span {
	var spans []span
	for start := 0; start < len(text); start++ {
		if text[start] == '\\' {
			start++ // the letter of an escape is not part of what follows
			continue
		}
		end := base64End(text, start)
		if end-start >= minEncodedRun && !hexDigits.spells(text[start:end]) && hidesSecret(text[start:end]) {
			spans = append(spans, span{start: start, end: end})
		}
		start = max(start, end-1)
	}
	return spans
}

// base64End returns the end of the base64 at start, following it over wrapped lines.
func base64End(text string, start int) int {
	end := base64Bytes.end(text, start)
	for width := end - start; width >= minWrappedLine && text[end-1] != '=' && startsWithAny(text[end:], "\r\n"); {
		m := wrappedLine().FindStringSubmatch(text[end:])
		if m == nil {
			break
		}
		end, width = end+len(m[1]), len(strings.TrimSpace(m[1]))
	}
	for end > start && end < len(text) && text[end] == '=' {
		end++
	}
	return end
}

func hidesSecret(encoded string) bool {
	// Whatever decodes before an error still counts: logs cut long values short.
	decoded, _ := base64.RawStdEncoding.DecodeString(strings.Join(strings.Fields(strings.TrimRight(encoded, "=")), ""))
	text := string(decoded)
	return privateKeyBegin().MatchString(text) || utf8.ValidString(text) && len(findSecrets(text)) > 0
}
