// Package redact masks secrets in text that is about to be shown or saved, and
// gives identities stand-ins in text that is about to be shared.
package redact

import (
	"cmp"
	"slices"
	"strings"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// maxPasses bounds the search for a stable result; ordinary text needs two.
const maxPasses = 8

// span is the place of a secret.
type span struct {
	start, end int
	quote      string // goes around the mask where a bare one would not parse
}

// Secrets masks the secrets in text. It is idempotent and keeps the number of
// lines, and JSON, YAML and TOML stay parseable.
func Secrets(text string) string {
	// Masking one secret can change how its neighbours read.
	for range maxPasses {
		masked := mask(text, findSecrets(text))
		if masked == text {
			break
		}
		text = keepYAMLValid(text, masked)
	}
	return text
}

// Args returns a copy of an argument vector or environment list with its secrets masked.
func Args(args []string) []string {
	masked := slices.Clone(args)
	// Short flags such as -t are secret only after certain commands.
	inCommand := findShapes(strings.Join(args, " "), commandShapes)
	offset := 0
	for i, arg := range args {
		name, value, assigns := strings.Cut(arg, "=")
		switch {
		case i > 0 && isSecretFlag(args[i-1]) && !strings.HasPrefix(arg, "--") && classify(args[i-1]).hides(arg):
			masked[i] = Mask
		case assigns && isName(name) && classify(name).hides(value):
			masked[i] = name + "=" + Mask
		default:
			masked[i] = Secrets(mask(arg, within(inCommand, offset, len(arg))))
		}
		offset += len(arg) + 1
	}
	return masked
}

// within returns the parts of spans that fall in one element, relative to it.
func within(spans []span, offset, length int) []span {
	var parts []span
	for _, s := range spans {
		if start, end := max(s.start-offset, 0), min(s.end-offset, length); start < end {
			parts = append(parts, span{start: start, end: end})
		}
	}
	return parts
}

func findSecrets(text string) []span {
	return slices.Concat(
		findNamedValues(text),
		findShapes(text, tokenShapes),
		findShapes(text, commandShapes),
		findPrivateKeys(text),
		findEncodedSecrets(text),
		findSecretData(text),
	)
}

// mask replaces spans, merging those that overlap.
func mask(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for len(spans) > 0 {
		s := spans[0]
		for spans = spans[1:]; len(spans) > 0 && spans[0].start < s.end; spans = spans[1:] {
			s.end = max(s.end, spans[0].end)
		}
		out.WriteString(text[done:s.start] + s.quote)
		for line := range strings.Lines(text[s.start:s.end]) {
			out.WriteString(maskLine(line))
		}
		out.WriteString(s.quote)
		done = s.end
	}
	return out.String() + text[done:]
}

// maskLine keeps the line's indentation and ending.
func maskLine(line string) string {
	secret := strings.TrimSpace(line)
	if secret == "" {
		return line
	}
	return strings.Replace(line, secret, Mask, 1)
}
