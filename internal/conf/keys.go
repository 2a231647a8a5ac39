package conf

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

var number = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.\d+)?$`)

// rewrite hands edit the parsed document. edit returns the new text and changes
// the tree to match; the text is refused unless it reads as that tree.
func rewrite(f Format, content []byte, edit func(doc document, body []byte) ([]byte, error)) ([]byte, error) {
	bom, body := cutBOM(content)
	doc, err := parse(f, body)
	if err != nil {
		return nil, err
	}
	edited, err := edit(doc, body)
	if err != nil {
		return nil, err
	}
	if got, err := parse(f, edited); err != nil || !doc.tree().equal(got.tree()) {
		return nil, errUnsafeEdit
	}
	return slices.Concat(bom, edited), nil
}

// keyEditor edits the value at a key of YAML, JSON or TOML.
type keyEditor struct {
	format Format
	key    []string
	number bool
}

func (e keyEditor) values(content []byte) ([]string, error) {
	n, err := read(e.format, content, e.key)
	if n == nil {
		return nil, err
	}
	return []string{n.text}, nil
}

func (e keyEditor) replace(content []byte, _ int, value string) ([]byte, error) {
	return e.add(content, value)
}

func (e keyEditor) add(content []byte, value string) ([]byte, error) {
	if e.number && !number.MatchString(value) {
		return nil, errors.New("the value is not a number")
	}
	return putLiteral(e.format, content, e.key, literal{text: value, number: e.number})
}

func putLiteral(f Format, content []byte, key []string, value literal) ([]byte, error) {
	return rewrite(f, content, func(doc document, _ []byte) (edited []byte, err error) {
		parent, rest := doc.tree().nearest(key)
		switch {
		case len(rest) > 0 && parent.kind != tableKind && parent.kind != nullKind:
			return nil, errors.New("its parent is not a table")
		case len(rest) > 0 || value.list:
			edited, err = doc.add(key, value)
		case parent.kind == listKind || parent.kind == tableKind:
			return nil, fmt.Errorf("line %d holds a list or table, not a single value", parent.line)
		default:
			edited, err = doc.replace(parent, value)
		}
		doc.tree().put(key, value.node())
		return edited, err
	})
}

func (e keyEditor) remove(content []byte, _ int) ([]byte, error) {
	return rewrite(e.format, content, func(doc document, body []byte) ([]byte, error) {
		parent, old := doc.tree().find(e.key[:len(e.key)-1]), doc.tree().find(e.key)
		defer delete(parent.fields, e.key[len(e.key)-1])
		return removeMember(doc, body, parent, old)
	})
}

func removeMember(doc document, body []byte, parent, old *node) ([]byte, error) {
	if parent.bracketed {
		return inBrackets(body, parent.source.start).without(old.entry)
	}
	return doc.remove(parent, old)
}

// listEditor edits a list of strings. As for Strings, a lone scalar is a list of one.
type listEditor struct {
	format Format
	key    []string
}

func (e listEditor) values(content []byte) ([]string, error) {
	return Strings(e.format, content, e.key...)
}

func (e listEditor) replace(content []byte, i int, value string) ([]byte, error) {
	return rewrite(e.format, content, func(doc document, _ []byte) ([]byte, error) {
		old := doc.tree().find(e.key)
		if old.kind == listKind {
			old = old.items[i]
		}
		defer func() { old.text = value }()
		return doc.replace(old, literal{text: value})
	})
}

func (e listEditor) remove(content []byte, i int) ([]byte, error) {
	if list, _ := read(e.format, content, e.key); list.kind == scalarKind {
		return keyEditor{format: e.format, key: e.key}.remove(content, 0)
	}
	return rewrite(e.format, content, func(doc document, body []byte) ([]byte, error) {
		list := doc.tree().find(e.key)
		defer func() { list.items = slices.Delete(list.items, i, i+1) }()
		return removeMember(doc, body, list, list.items[i])
	})
}

func (e listEditor) add(content []byte, value string) ([]byte, error) {
	if list, _ := read(e.format, content, e.key); list == nil || list.kind == nullKind {
		return putLiteral(e.format, content, e.key, literal{text: value, list: true})
	}
	return rewrite(e.format, content, func(doc document, body []byte) ([]byte, error) {
		list, added := doc.tree().find(e.key), literal{text: value}.node()
		if list.kind == scalarKind {
			place, err := doc.written(list)
			both := "[" + doubleQuoted(list.text) + ", " + doubleQuoted(value) + "]"
			*list = node{kind: listKind, items: []*node{literal{text: list.text}.node(), added}}
			return splice(body, place, both), err
		}
		defer func() { list.items = append(list.items, added) }()
		if list.bracketed {
			return inBrackets(body, list.source.start).with(doubleQuoted(value)), nil
		}
		if e.format != YAML || len(list.items) == 0 {
			return nil, errUnsafeEdit
		}
		return appendYAMLItem(body, list, value), nil
	})
}
