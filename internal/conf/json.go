package conf

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/tailscale/hujson"
)

type jsonDocument struct {
	content []byte
	syntax  hujson.Value // has no Value when the file is blank
	root    *node
}

func parseJSON(content []byte) (document, error) {
	if len(bytes.Trim(content, " \t\r\n")) == 0 {
		return &jsonDocument{content: content, root: newTable(1)}, nil
	}
	lines := indexLines(content)
	// hujson supplies positions, but forgives what the programs themselves reject.
	if invalid, is := errors.AsType[*json.SyntaxError](json.Unmarshal(content, new(json.RawMessage))); is {
		return nil, &ParseError{lines.lineAt(max(int(invalid.Offset)-1, 0)), invalid.Error()}
	}
	syntax, err := hujson.Parse(content)
	if err != nil {
		return nil, err
	}
	return &jsonDocument{content, syntax, jsonNode(syntax, lines)}, nil
}

func jsonNode(v hujson.Value, lines lineStarts) *node {
	n := &node{line: lines.lineAt(v.StartOffset), source: span{v.StartOffset, v.EndOffset}, entry: v.StartOffset}
	switch value := v.Value.(type) {
	case *hujson.Object:
		n.kind, n.fields, n.bracketed = tableKind, map[string]*node{}, true
		for _, member := range value.Members {
			field := jsonNode(member.Value, lines)
			field.entry = member.Name.StartOffset
			n.fields[jsonNode(member.Name, lines).text] = field
		}
	case *hujson.Array:
		n.kind, n.bracketed = listKind, true
		for _, element := range value.Elements {
			n.items = append(n.items, jsonNode(element, lines))
		}
	case hujson.Literal:
		if value.Kind() != 'n' {
			n.kind, n.text = scalarKind, value.String()
		}
	}
	return n
}

func (d *jsonDocument) tree() *node { return d.root }

func (d *jsonDocument) written(n *node) (span, error) { return n.source, nil }

func (d *jsonDocument) replace(old *node, value literal) ([]byte, error) {
	return splice(d.content, old.source, value.inline(nil)), nil
}

func (d *jsonDocument) remove(_, _ *node) ([]byte, error) {
	return nil, errors.New("all of JSON is between brackets")
}

func (d *jsonDocument) add(key []string, value literal) ([]byte, error) {
	parent, rest := d.root.nearest(key)
	if parent.kind == nullKind {
		return splice(d.content, parent.source, value.inline(rest)), nil
	}
	name, scalar := doubleQuoted(rest[0]), value.inline(rest[1:])
	if d.syntax.Value == nil {
		return insertLines(d.content, len(d.content), "{", "  "+name+": "+scalar, "}"), nil
	}
	object, ok := d.syntax.Value.(*hujson.Object)
	if !ok || parent != d.root {
		return inBrackets(d.content, parent.source.start).with(name + ": " + scalar), nil
	}
	if len(object.Members) == 0 {
		member := name + ": " + scalar
		if bytes.ContainsRune(object.AfterExtra, '\n') {
			member = lineEnding(d.content) + "  " + member
		}
		return insert(d.content, d.syntax.StartOffset+1, member), nil
	}
	// The new member is spaced like the last one.
	last := object.Members[len(object.Members)-1]
	colon := string(d.content[last.Name.EndOffset:last.Value.StartOffset])
	return insert(d.content, last.Value.EndOffset, ","+string(last.Name.BeforeExtra)+name+colon+scalar), nil
}
