package redact

import (
	"slices"
	"strings"
)

var (
	// Programs that read a secret from their input, and files named as if they held one.
	readsSecret = lazily(`(?i)passw|stdin|sudo(?: -\w+)* -\w*S|base64|kinit|cryptsetup|` +
		`\blogin\b|secret|token|\bpass\b|pwd|\bsu\b|cred|vault|[._-]key\b|\bpw\b`)
	hasOwnName = lazily(`^\s*(?:export )?["']?[\w.-]+["']?(?:=[^=]|: | = )|^[{\[<]|^%s|^\w+://`)
)

// piped finds what echo, printf or a here-string gives to a program that reads a secret.
func (c *scan) piped(i int) int {
	s := c.settingAt(i)
	var args []span
	reader := c.text[lineStart(c.text, i, maxLead):i]
	if c.text[i] == '<' {
		s.start, s.end = i, i+len("<<<")
		args = s.argumentsUpTo(1)
	} else if args = s.arguments(); len(args) > 0 {
		// The pipe may have no spaces around it.
		last := &args[len(args)-1]
		if at := slices.IndexFunc(args, func(a span) bool {
			return strings.ContainsAny(a.of(c.text), "|>") && !startsWithAny(c.text[a.start-1:], `"'`)
		}); at >= 0 {
			args, last = args[:at+1], &args[at]
			last.end = last.start + strings.IndexAny(last.of(c.text), "|>")
		}
		reader = strings.TrimLeft(strings.ReplaceAll(c.text[last.end:min(last.end+maxLead, len(c.text))], "\\\n", ""),
			"\\\"' )\n")
		if reader = lineAt(reader, 0, maxLead); !startsWithAny(reader, "|>") || strings.Contains(reader, "grep ") {
			return s.end
		}
	}
	if !readsSecret().MatchString(reader) {
		return s.end
	}
	for _, arg := range args {
		word := arg.of(c.text)
		if isFlagWord(word) || hasOwnName().MatchString(word) && !isOpaque(word) && !isSurelyPassword(word) ||
			!keyOrPath.hides(word) {
			continue
		}
		if secret, ok := passwordIn(c.text, arg, ":"); ok && strings.Contains(reader, "chpasswd") {
			arg = secret
		} else if strings.Contains(word, ":"+Mask) {
			continue
		}
		c.spans = append(c.spans, arg)
	}
	return s.end
}
