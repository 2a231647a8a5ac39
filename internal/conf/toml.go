package conf

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

var tomlBareKey = regexp.MustCompile(`^[\w-]+$`)

type tomlDocument struct {
	content    []byte
	lines      lineStarts
	root       *node
	statements []tomlStatement
}

// tomlStatement is a table header, or a key and value under one.
type tomlStatement struct {
	table  []string
	key    []string // empty for a header
	source span
}

func parseTOML(content []byte) (document, error) {
	if err := validateTOML(content); err != nil {
		return nil, tomlError(content, err)
	}
	d := &tomlDocument{content: content, lines: indexLines(content), root: newTable(1)}
	var parser unstable.Parser
	parser.Reset(content)
	var header []string
	table := d.root
	for parser.NextExpression() {
		expression := parser.Expression()
		key, source := tomlKey(expression)
		if expression.Kind == unstable.KeyValue {
			d.assign(table, expression)
			d.statements = append(d.statements, tomlStatement{header, key, tomlSpan(expression)})
			continue
		}
		header = key
		table = d.openTable(key, expression.Kind == unstable.ArrayTable, d.lines.lineAt(source.start))
		d.statements = append(d.statements, tomlStatement{table: header, source: source})
	}
	return d, parser.Error()
}

// validateTOML also catches keys and tables defined twice, which the bare parser lets through.
func validateTOML(content []byte) error { return toml.Unmarshal(content, new(map[string]any)) }

func tomlError(content []byte, err error) error {
	reason := strings.TrimPrefix(err.Error(), "toml: ")
	if located, is := errors.AsType[*toml.DecodeError](err); is {
		line, _ := located.Position()
		return &ParseError{line, reason}
	}
	return &ParseError{locateError(content, err, validateTOML), reason}
}

func tomlSpan(n *unstable.Node) span {
	return span{int(n.Raw.Offset), int(n.Raw.Offset + n.Raw.Length)}
}

// tomlKey returns a dotted key's parts and where the last one is written.
func tomlKey(n *unstable.Node) (key []string, last span) {
	for parts := n.Key(); parts.Next(); {
		key, last = append(key, string(parts.Node().Data)), tomlSpan(parts.Node())
	}
	return key, last
}

func (d *tomlDocument) openTable(key []string, inArray bool, line int) *node {
	if inArray {
		parent, name := descend(d.root, key[:len(key)-1], line), key[len(key)-1]
		if parent.fields[name] == nil {
			parent.fields[name] = &node{kind: listKind, line: line}
		}
		parent.fields[name].items = append(parent.fields[name].items, newTable(line))
	}
	return descend(d.root, key, line)
}

// descend follows key, creating tables and entering the newest table of an array.
func descend(table *node, key []string, line int) *node {
	for _, name := range key {
		if table.fields[name] == nil {
			table.fields[name] = newTable(line)
		}
		if table = table.fields[name]; len(table.items) > 0 {
			table = table.items[len(table.items)-1]
		}
	}
	return table
}

func (d *tomlDocument) assign(table *node, pair *unstable.Node) {
	key, source := tomlKey(pair)
	line := d.lines.lineAt(source.start)
	value := d.convert(pair.Value(), line)
	value.entry = source.start
	if value.bracketed = value.kind != scalarKind; value.kind == listKind {
		value.source.start = source.end + bytes.IndexByte(d.content[source.end:], '[') // the parser does not say
	}
	descend(table, key[:len(key)-1], line).fields[key[len(key)-1]] = value
}

func (d *tomlDocument) convert(value *unstable.Node, line int) *node {
	n := &node{line: line, source: tomlSpan(value), entry: tomlSpan(value).start}
	switch value.Kind {
	case unstable.Array:
		n.kind = listKind
		for items := value.Children(); items.Next(); {
			n.items = append(n.items, d.convert(items.Node(), line))
		}
	case unstable.InlineTable:
		n.kind, n.fields = tableKind, map[string]*node{}
		for pairs := value.Children(); pairs.Next(); {
			d.assign(n, pairs.Node())
		}
	default:
		n.kind, n.text = scalarKind, string(value.Data)
	}
	return n
}

func (d *tomlDocument) tree() *node { return d.root }

func (d *tomlDocument) written(n *node) (span, error) { return n.source, nil }

func (d *tomlDocument) remove(_, old *node) ([]byte, error) {
	for _, s := range d.statements {
		if len(s.key) > 0 && old.source != (span{}) && s.source.start <= old.entry && old.entry < s.source.end {
			return splice(d.content,
				span{lineStart(d.content, s.source.start), nextLine(d.content, s.source.end-1)}, ""), nil
		}
	}
	return nil, errors.New("it is a table, not a single key")
}

func (d *tomlDocument) replace(old *node, to literal) ([]byte, error) {
	value, scalar := to.text, to.inline(nil)
	if d.content[old.source.start] == '\'' && scalar != value && !hasControl(value) && !strings.Contains(value, "'") {
		scalar = "'" + value + "'"
	}
	return splice(d.content, old.source, scalar), nil
}

func (d *tomlDocument) add(key []string, value literal) ([]byte, error) {
	entry := func(depth int) string { return tomlDottedKey(key[depth:]) + " = " + value.inline(nil) }
	parent := key[:len(key)-1]
	// An inline table is closed to everything outside its braces.
	for depth := len(parent); depth > 0; depth-- {
		if n := d.root.find(key[:depth]); n != nil && n.kind == tableKind && n.source != (span{}) {
			if len(n.fields) == 0 {
				return insert(d.content, n.source.start+1, entry(depth)), nil
			}
			return insert(d.content, n.source.start+1, " "+entry(depth)+","), nil
		}
	}
	for _, s := range slices.Backward(d.statements) {
		if !s.belongsTo(parent) {
			continue
		}
		indent := indentAt(d.content, s.source.start)
		if len(s.key) == 0 && indent != "" {
			indent += "  "
		}
		return insertLines(d.content, nextLine(d.content, s.source.end), indent+entry(len(s.table))), nil
	}
	if len(parent) == 0 {
		return insertLines(d.content, d.topLevelEnd(), entry(0)), nil
	}
	lines := []string{"[" + tomlDottedKey(parent) + "]", entry(len(parent))}
	if len(d.content) > 0 {
		lines = slices.Insert(lines, 0, "")
	}
	return insertLines(d.content, len(d.content), lines...), nil
}

// belongsTo reports whether another key of table can follow the statement.
func (s tomlStatement) belongsTo(table []string) bool {
	if len(s.key) == 0 {
		return slices.Equal(s.table, table)
	}
	path := slices.Concat(s.table, s.key)
	return len(s.table) <= len(table) && len(table) < len(path) && slices.Equal(path[:len(table)], table)
}

// topLevelEnd is where the first top-level key goes: above the first table.
func (d *tomlDocument) topLevelEnd() int {
	if len(d.statements) == 0 {
		return len(d.content)
	}
	return d.lines[d.lines.lineAt(d.statements[0].source.start)-1]
}

func tomlDottedKey(key []string) string {
	parts := slices.Clone(key)
	for i, part := range parts {
		if !tomlBareKey.MatchString(part) {
			parts[i] = doubleQuoted(part)
		}
	}
	return dotted(parts)
}
