package conf

import (
	"encoding/json"
	"strings"
)

// literal is a value to write: a scalar, or a list that holds only that.
type literal struct {
	text         string
	number, list bool
}

func (l literal) node() *node {
	n := &node{kind: scalarKind, text: l.text}
	if l.list {
		return &node{kind: listKind, items: []*node{n}}
	}
	return n
}

// inline spells the value, under key, in a way that all three formats read.
func (l literal) inline(key []string) string {
	switch {
	case len(key) > 0:
		return "{" + doubleQuoted(key[0]) + ": " + l.inline(key[1:]) + "}"
	case l.list:
		return "[" + doubleQuoted(l.text) + "]"
	case l.number, isBoolean(l.text):
		return l.text
	}
	return doubleQuoted(l.text)
}

func isBoolean(value string) bool { return value == "true" || value == "false" }

// doubleQuoted quotes text with the escapes that JSON, YAML and TOML share.
func doubleQuoted(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(quoted.String(), "\n")
}
