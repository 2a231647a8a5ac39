package conf

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"
)

// document is parsed YAML, JSON or TOML. Its edits are checked by the caller.
type document interface {
	tree() *node
	// written is where a scalar or null is spelled.
	written(n *node) (span, error)
	replace(old *node, value literal) ([]byte, error)
	// add writes a key that is absent or null, under a parent that is a table or null.
	add(key []string, value literal) ([]byte, error)
	// remove takes out a key or element that is not between brackets.
	remove(parent, old *node) ([]byte, error)
}

type kind int

const (
	nullKind kind = iota
	scalarKind
	listKind
	tableKind
)

// node is a value in any of the structured formats.
type node struct {
	kind   kind
	text   string
	items  []*node
	fields map[string]*node
	line   int
	source span // YAML knows only the start
	// entry is the offset of its key, or of itself in a list.
	entry int
	// bracketed is set on a list or table whose source starts with its bracket.
	bracketed bool
}

func newTable(line int) *node {
	return &node{kind: tableKind, fields: map[string]*node{}, line: line}
}

func parse(f Format, content []byte) (document, error) {
	switch f {
	case YAML:
		return parseYAML(content)
	case JSON:
		return parseJSON(content)
	case TOML:
		return parseTOML(content)
	default:
		return nil, fmt.Errorf("format %q has no keys and values", f)
	}
}

// read returns the node at key, or nil if there is none.
func read(f Format, content []byte, key []string) (*node, error) {
	if len(key) == 0 {
		return nil, errNoKey
	}
	_, body := cutBOM(content)
	last := lastRead.Load()
	if last == nil || last.format != f || last.content != string(body) {
		doc, err := parse(f, body)
		if err != nil {
			return nil, err
		}
		last = &parsed{f, string(body), doc.tree()}
		lastRead.Store(last)
	}
	return last.tree.find(key), nil
}

// lastRead spares parsing a file again for each of its keys. Its tree is never changed.
var lastRead atomic.Pointer[parsed]

type parsed struct {
	format  Format
	content string
	tree    *node
}

// find takes a number for a place in a list.
func (n *node) find(key []string) *node {
	for _, name := range key {
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(n.items) {
			n = n.items[i]
		} else if n = n.fields[name]; n == nil {
			return nil
		}
	}
	return n
}

// nearest follows key as far as it exists.
func (n *node) nearest(key []string) (found *node, rest []string) {
	for len(key) > 0 && n.fields[key[0]] != nil {
		n, key = n.fields[key[0]], key[1:]
	}
	return n, key
}

// put stores a value, making tables of what is absent or null on the way.
func (n *node) put(key []string, value *node) {
	for _, name := range key {
		if n.kind != tableKind {
			*n = *newTable(0)
		}
		if n.fields[name] == nil {
			n.fields[name] = &node{}
		}
		n = n.fields[name]
	}
	*n = *value
}

// equal compares meaning, not position.
func (n *node) equal(other *node) bool {
	return n.kind == other.kind && n.text == other.text &&
		slices.EqualFunc(n.items, other.items, (*node).equal) &&
		maps.EqualFunc(n.fields, other.fields, (*node).equal)
}
