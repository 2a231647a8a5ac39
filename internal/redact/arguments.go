package redact

import (
	"strings"
	"unicode/utf8"
)

// maxArguments bounds the work on a line that only looks like a command.
const maxArguments = 64

// What parts two arguments: blanks, a continued line, or the punctuation of a list in JSON or YAML.
var argumentGap = lazily(`^(?:,\s*|[ \t]*\n[ \t]*- +|(?:[ \t]*\\+(?:\n|[ \t]|\\n)[ \t]*)+|[ \t]+)`)

func (s setting) arguments() []span { return s.argumentsUpTo(maxArguments) }

// argumentsUpTo reads what follows a program's name, to the end of its command.
// A quoted argument comes without its quotes.
func (s setting) argumentsUpTo(limit int) (args []span) {
	text, i := s.text, s.end
	if closing := backslashes(text[i:]) + 1; s.start > 0 && s.start < s.end && startsWithAny(text[i+closing-1:], `"'`) {
		s.position, i = s.after(text, i, i+closing), i+closing // the name is an item of a list
	}
	for len(args) < limit {
		gap := s.gapAt(i, args)
		if gap == 0 && (len(args) > 0 || s.start < s.end && text[s.start] != '<') {
			break
		}
		i += gap
		rest := text[i:]
		if rest == "" || rest[0] >= utf8.RuneSelf || startsWithAny(rest, "|;>\n") || strings.HasPrefix(rest, "&&") ||
			strings.HasPrefix(rest, "# ") || strings.HasPrefix(rest, "2>") ||
			strings.HasPrefix(rest, "< ") || strings.HasPrefix(rest, "<<") {
			break
		}
		arg, end := s.argument(i)
		// After a comma, only a quoted one is an item. Any other is a key, a number or prose.
		if end <= i || text[i-gap] == ',' && arg.start == i || arg.start > i && startsWithAny(text[end:], ":") {
			break
		}
		args, i = append(args, arg), end
	}
	return args
}

// gapAt also lets a command go on in the next line where a flag begins that line or ends this one.
func (s setting) gapAt(i int, args []span) int {
	rest := s.text[i:]
	if len(rest) > 1 && rest[0] == ' ' && wordBytes[rest[1]] {
		return 1
	}
	if !startsWithAny(rest, " \t\n,\\") {
		return 0
	}
	if gap := argumentGap().FindString(rest); gap != "" || rest[0] != '\n' {
		return len(gap)
	}
	indent := blanks.end(rest, 1)
	next := lineAt(rest, indent, maxLead)
	first, _, more := strings.Cut(next, " ")
	afterFlag := len(args) > 0 && isFlagWord(args[len(args)-1].of(s.text))
	if startsWithAny(first, "-") || !more && indent > 1 && !strings.HasSuffix(first, ":") ||
		afterFlag && mayBePassword(strings.Trim(first, `"'`)) && continuesSecret(next) {
		return indent
	}
	return 0
}

// argument reads the one at start, and returns where it ends.
func (s setting) argument(start int) (arg span, end int) {
	past := func(open int, inside span) int {
		if quote := s.text[open:inside.start]; strings.HasPrefix(s.text[inside.end:], quote) {
			return inside.end + len(quote)
		}
		return inside.end
	}
	if inside, ok := s.quoted(start); ok {
		if inside.start <= start {
			return span{}, start
		}
		return inside, past(start, inside)
	}
	// As in -p'two words' and --user=admin:"two words".
	for i := start + 1; i < len(s.text) && i < start+maxLead && wordBytes[s.text[i-1]]; i++ {
		if i == start+2 && s.text[start] == '-' || startsWithAny(s.text[i-1:], "=:%") {
			if inside, ok := s.quoted(i); ok && inside.start > i {
				end = past(i, inside)
				return span{start: start, end: end}, end
			}
		}
	}
	arg = s.word(start)
	return arg, arg.end
}
