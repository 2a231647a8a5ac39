package redact

import (
	"slices"
	"strings"
)

// longRun is more than any name or short secret. Of a longer run without a blank or a quote, the ends say all.
const longRun = 1 << 10

// contextAfter returns what the rules need of text to read what follows it: its end, and
// from further back the lines that opened what is still open, such as a Secret's data.
func contextAfter(text string) string {
	recent, from := squeezedEnd(text)
	// The line that the end begins in keeps its start, which has its key.
	start := lineStart(text, from, len(text))
	head := text[start:min(start+maxLead, from)]
	if start+len(head) < from {
		open := position{}.after(head, 0, len(head))
		at := open.after(text, start+len(head), from)
		i := 0
		for ; i < len(recent) && at.quote != open.quote && recent[i] != '\n'; i = at.step(recent, i) {
		}
		head, recent = strings.TrimRight(head, `\`), recent[min(i, len(recent)):]
	}
	return openers(text[:start], head+lineAt(recent, 0, maxLead)) + head + recent
}

// squeezedEnd returns about lookBack bytes that stand for text[from:].
func squeezedEnd(text string) (recent string, from int) {
	var parts []string
	from = len(text)
	end := from
	for size := 0; from > 0 && size < lookBack; {
		start := wordBytes.start(text, from)
		if from-start > longRun {
			parts = append(parts, text[from-longRun/4:end])
			end, size = start+longRun/4, size-(from-start)+longRun/2
		}
		start = max(start-1, 0)
		size, from = size+from-start, start
	}
	for from > 0 && (text[from-1] == '\\' || text[from] >= 0x80) {
		from--
	}
	parts = append(parts, text[from:end])
	slices.Reverse(parts)
	return strings.Join(parts, ""), from
}

var opensBlock = lazily(`^\s*(?:- )?["']?[\w./-]+["']?:(?:\s*$| +[{\["|>])`)

// openers returns those lines of earlier that the line next is nested in, and their object's kind.
func openers(earlier, next string) string {
	if !slices.ContainsFunc([]string{"ata:", `ata":`, ": |", ": >"},
		func(opener string) bool { return strings.Contains(earlier, opener) }) {
		return ""
	}
	text := earlier + next
	lines := stripPrefixes(text, splitLines(text))
	var kept []string
	depth, hasKind := len(text), false
	for _, l := range slices.Backward(lines) {
		body := strings.TrimPrefix(l.body(text)[:min(l.end-l.start, maxLead)], "#")
		indent := blanks.end(body, 0)
		switch rest := strings.TrimLeft(body, ` -"`); {
		case l.from >= len(earlier):
			if !base64Bytes.spells(body) {
				depth = indent
			}
		case !hasKind && strings.HasPrefix(rest, "kind") && indent <= depth:
			kept, hasKind = append(kept, text[l.from:min(l.end, l.start+maxLead)]+"\n"), true
		case strings.HasPrefix(body, "---"):
			hasKind = true
		case indent < depth && !base64Bytes.spells(strings.TrimRight(body, `=",`)):
			if depth = indent; l.end-l.start < maxLead && opensBlock().MatchString(body) {
				kept = append(kept, text[l.from:l.end]+"\n")
			}
		}
		if depth == 0 && hasKind {
			break
		}
	}
	slices.Reverse(kept)
	return strings.Join(kept, "")
}
