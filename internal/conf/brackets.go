package conf

import (
	"bytes"
	"slices"
	"strings"
)

// bracketed is a list or table between brackets, which JSON, YAML and TOML write alike.
type bracketed struct {
	content []byte
	open    int
	members []member
}

// member is one element, or one key with its value. comma is zero if none follows it.
type member struct {
	span
	comma int
}

// inBrackets finds the members after the bracket at open, in content that has been parsed.
func inBrackets(content []byte, open int) bracketed {
	b := bracketed{content: content, open: open}
	depth, fresh, previous := 0, true, content[open]
	for i := open + 1; i < len(content); i++ {
		c, start := content[i], i
		switch {
		case isSpace(c):
			continue
		case c == '#' && (isSpace(content[i-1]) || strings.IndexByte(`,["'`, content[i-1]) >= 0):
			i = nextLine(content, i) - 1
			continue
		case depth == 0 && (c == ']' || c == '}'):
			return b
		case depth == 0 && c == ',' && len(b.members) > 0:
			b.members[len(b.members)-1].comma, fresh, previous = i, true, c
			continue
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case (c == '"' || c == '\'') && strings.IndexByte("[{,:=.'", previous) >= 0:
			// not the apostrophe of a bare word
			for i++; i < len(content)-1 && content[i] != c; i++ {
				if c == '"' && content[i] == '\\' {
					i++
				}
			}
		}
		if fresh {
			b.members = append(b.members, member{span: span{start: start}})
		}
		b.members[len(b.members)-1].end, fresh, previous = min(i+1, len(content)), false, c
	}
	return b
}

// without removes the member that holds offset, and one comma.
func (b bracketed) without(offset int) ([]byte, error) {
	i := slices.IndexFunc(b.members, func(m member) bool { return m.start <= offset && offset < m.end })
	if i < 0 {
		return nil, errUnsafeEdit
	}
	old := b.members[i]
	switch {
	case old.comma > 0:
		return cut(b.content, span{old.start, old.comma + 1}), nil
	case i == 0:
		return cut(b.content, old.span), nil
	}
	comma := b.members[i-1].comma
	if !bytes.ContainsRune(b.content[comma:old.start], '#') {
		return splice(b.content, span{comma, old.end}, ""), nil
	}
	return splice(cut(b.content, old.span), span{comma, comma + 1}, ""), nil
}

// with adds a last member, laid out as the one before it.
func (b bracketed) with(text string) []byte {
	if len(b.members) == 0 {
		if endsLine(b.content, b.open+1) {
			return insertLines(b.content, nextLine(b.content, b.open), indentAt(b.content, b.open)+"  "+text)
		}
		return insert(b.content, b.open+1, text)
	}
	last := b.members[len(b.members)-1]
	if !startsLine(b.content, last.start) || !endsLine(b.content, max(last.end, last.comma+1)) {
		return insert(b.content, last.end, ", "+text)
	}
	line := indentAt(b.content, last.start) + text
	if last.comma > 0 {
		return insertLines(b.content, nextLine(b.content, last.comma), line+",")
	}
	return insert(insertLines(b.content, nextLine(b.content, last.end), line), last.end, ",")
}
