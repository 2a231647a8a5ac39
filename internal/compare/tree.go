package compare

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/redact"
)

var (
	// usualKeys and usualSummaries serve where no field is tagged: see facts.CompareTag.
	usualKeys      = []string{"name", "path", "text", "value", "port"}
	usualSummaries = []string{"value", "text"}

	// instanceID is a container's or a pod's, in a path.
	instanceID = regexp.MustCompile(`([/_])(?:[0-9a-f]{32,64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b`)
)

func neutral(text string) string {
	return instanceID.ReplaceAllString(redact.WithoutPseudonyms(text), "$1<id>")
}

// question is a fact's key without what is particular to one machine.
type question struct{ kind, query string }

func questionOf(key facts.Key) question {
	q := question{kind: key.Kind}
	if kind := facts.Declared(key.Kind); !kind.OnePerNode {
		q.query = strings.Join(treeOf(facts.TaggedField{Type: kind.Query}, json.RawMessage(key.Query)).leaves(), " ")
	}
	return q
}

// tree is a fact reduced to what can be compared: a set of values, and named parts.
type tree struct {
	values []string
	parts  map[string]*tree
	// problem is set when the one value says why there is no fact.
	problem bool
	list    bool
	// keys and summaries name the parts that are tagged so, in their declared order.
	keys, summaries []string
}

func treesOf(bundle *facts.Bundle) map[question]*tree {
	trees := make(map[question]*tree)
	// Questions that differ only in an address become one, so their order must not vary.
	for _, key := range slices.SortedFunc(maps.Keys(bundle.Facts),
		func(a, b facts.Key) int { return cmp.Compare(a.Query, b.Query) }) {
		if answer := bundle.Facts[key]; answer.Problem != nil {
			trees[questionOf(key)] = &tree{values: []string{neutral(answer.Problem.Error())}, problem: true}
		} else {
			trees[questionOf(key)] = treeOf(facts.TaggedField{Type: facts.Declared(key.Kind).Fact}, answer.Fact)
		}
	}
	return trees
}

// treeOf reads the value of a field, or a whole query or fact.
func treeOf(field facts.TaggedField, raw json.RawMessage) *tree {
	t := &tree{parts: make(map[string]*tree)}
	var (
		text   string
		fields map[string]json.RawMessage
		items  []json.RawMessage
	)
	switch {
	case json.Unmarshal(raw, &text) == nil:
		if _, notTime := time.Parse(time.RFC3339, text); notTime != nil {
			t.addLines(text)
		}
	case json.Unmarshal(raw, &fields) == nil:
		t.addFields(field.Type, fields)
	case json.Unmarshal(raw, &items) == nil:
		t.list = true
		for _, item := range items {
			t.addItem(treeOf(field, item))
		}
	case string(raw) == "true", field.Compare == facts.CompareNumber:
		t.values = []string{string(raw)}
	}
	return t
}

// addFields reads a struct or a map of type of. That is nil where this release does not know it.
func (t *tree) addFields(of reflect.Type, values map[string]json.RawMessage) {
	for of != nil && (of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice) {
		of = of.Elem()
	}
	fields := make(map[string]facts.TaggedField)
	if of != nil && of.Kind() == reflect.Map {
		for name := range values {
			fields[name] = facts.TaggedField{Type: of.Elem()}
		}
		of = nil
	}
	for _, field := range facts.Fields(of) {
		switch fields[field.Name] = field; field.Compare {
		case facts.CompareKey:
			t.keys = append(t.keys, field.Name)
		case facts.CompareSummary:
			t.summaries = append(t.summaries, field.Name)
		default:
		}
	}
	for name, value := range values {
		if fields[name].Compare != facts.CompareIgnore {
			t.parts[neutral(name)] = treeOf(fields[name], value)
		}
	}
	if roles := t.parts["roles"]; roles != nil { // they read best whole
		roles.values = []string{strings.Join(roles.values, ", ")}
	}
}

func (t *tree) key() string     { return t.first(slices.Concat(t.keys, usualKeys)) }
func (t *tree) summary() string { return t.first(slices.Concat(t.summaries, usualSummaries)) }

func (t *tree) addLines(text string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			t.values = append(t.values, neutral(line))
		}
	}
}

func (t *tree) addItem(item *tree) {
	t.values = append(t.values, item.values...)
	if len(item.parts) == 0 {
		return
	}
	switch name := item.key(); {
	case name == "" || strings.Contains(name, "<address>"):
		t.values = append(t.values, strings.Join(item.leaves(), " "))
	case item.parts["signature"] != nil:
		t.parts["["+name+"]"] = &tree{parts: map[string]*tree{logged: {values: []string{item.summary()}}}}
	default:
		t.parts["["+name+"]"] = item
	}
}

// logged holds a log's line, which is shown where one side lacks it and never compared.
const logged = "logged"

// first is the value of the first of those fields that has one.
func (t *tree) first(fields []string) string {
	for _, field := range fields {
		if part := t.parts[field]; part != nil && len(part.values) > 0 {
			return part.values[0]
		}
	}
	return ""
}

func (t *tree) leaves() []string {
	if t == nil {
		return nil
	}
	leaves := without(t.values, nil)
	for _, name := range slices.Sorted(maps.Keys(t.parts)) {
		inner := t.parts[name].leaves()
		if slices.Equal(inner, isTrue) {
			inner = []string{name}
		}
		leaves = append(leaves, without(inner, leaves)...)
	}
	return leaves
}

var isTrue = []string{"true"}

// orFalse spells out what a fact leaves unsaid.
func orFalse(values, others []string) []string {
	if values == nil && slices.Equal(others, isTrue) {
		return []string{"false"}
	}
	return values
}

// gist stands for a whole tree.
func (t *tree) gist() []string {
	const mostLeaves = 6
	leaves := t.leaves()
	if len(leaves) == 0 || len(t.parts) == 0 {
		return leaves
	}
	return []string{cmp.Or(t.summary(), strings.Join(leaves[:min(len(leaves), mostLeaves)], ", "))}
}

func diff(path string, broken, healthy *tree) []Difference {
	if cmp.Or(broken, healthy).list { // a fact leaves an empty one out
		broken, healthy = cmp.Or(broken, &tree{}), cmp.Or(healthy, &tree{})
	}
	if broken == nil || healthy == nil || broken.problem || healthy.problem {
		if ours, theirs := broken.gist(), healthy.gist(); !slices.Equal(ours, theirs) {
			return []Difference{
				{
					Path: path, Broken: orFalse(ours, theirs), Healthy: orFalse(theirs, ours),
					unanswered: broken != nil && healthy != nil,
				},
			}
		}
		return nil
	}
	var all []Difference
	if ours, theirs := without(broken.values, healthy.values), without(healthy.values, broken.values); ours != nil ||
		theirs != nil {
		all = append(all, Difference{Path: path, Broken: orFalse(ours, theirs), Healthy: orFalse(theirs, ours)})
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(broken.parts)), maps.Keys(healthy.parts))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		inner := name
		if path != "" && !strings.HasPrefix(name, "[") {
			inner = "." + name
		}
		if name != logged {
			all = append(all, diff(path+inner, broken.parts[name], healthy.parts[name])...)
		}
	}
	return all
}

func without(values, others []string) (only []string) {
	for _, value := range values {
		if !slices.Contains(others, value) && !slices.Contains(only, value) {
			only = append(only, value)
		}
	}
	return only
}
