package facts

import (
	"cmp"
	"reflect"
	"strings"
	"sync"

	"k8s-wizard/internal/redact"
)

// CompareTag is a field's `compare` tag.
type CompareTag string

const (
	// CompareIgnore changes with time, is particular to one machine, or repeats another field.
	CompareIgnore CompareTag = "ignore"
	// CompareNumber is a number that counts. Any other is taken for a size, a count or a process's ID.
	CompareNumber CompareTag = "number"
	// CompareKey tells the items of a list apart. Without one, name, path, text or value does.
	CompareKey CompareTag = "key"
	// CompareSummary stands for an item that one node lacks. Without one, value or text does.
	CompareSummary CompareTag = "summary"
)

// TaggedField is one field of a query or a fact.
type TaggedField struct {
	// Name is its name in JSON.
	Name    string
	Type    reflect.Type
	Redact  redact.Tag
	Compare CompareTag
}

// Fields lists the JSON fields of a struct, or of the structs that a pointer, slice or map holds. t may be nil.
func Fields(t reflect.Type) (fields []TaggedField) {
	for t != nil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map) {
		t = t.Elem()
	}
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && name == "":
			fields = append(fields, Fields(field.Type)...)
		case field.IsExported() && name != "-":
			fields = append(fields, TaggedField{
				Name: cmp.Or(name, field.Name), Type: field.Type,
				Redact: redact.Tag(field.Tag.Get("redact")), Compare: CompareTag(field.Tag.Get("compare")),
			})
		}
	}
	return fields
}

// allFields lists the fields of every kind's query and fact, at any depth.
func allFields() (all []TaggedField) {
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(t reflect.Type) {
		if seen[t] {
			return
		}
		seen[t] = true
		for _, field := range Fields(t) {
			all = append(all, field)
			visit(field.Type)
		}
	}
	for _, d := range Declarations() {
		visit(d.Query)
		visit(d.Fact)
	}
	return all
}

// RedactTags collects the fields' `redact` tags. Redaction goes by the JSON name, so fields that share one share a tag.
var RedactTags = sync.OnceValue(func() redact.Tags {
	tags := redact.Tags{}
	for _, field := range allFields() {
		if field.Redact != "" {
			tags[field.Name] = field.Redact
		}
	}
	return tags
})
