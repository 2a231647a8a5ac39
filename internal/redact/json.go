package redact

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"
)

// withCommon adds the fields of reports, plans and messages' arguments to those that facts declare.
func (tags Tags) withCommon() Tags {
	all := Tags{
		"node": NodeName, "host": HostNames, "names": HostNames, "address": HostNames, "control_plane_hosts": HostNames,
	}
	for name := range strings.FieldsSeq(`id kind signature check verify cause caused_by remedy status state verdict
symptom suggested confidence risk undo_risk reason format field verb`) {
		all[name] = Keep
	}
	maps.Copy(all, tags)
	return all
}

var code = lazily(`^[a-z0-9.-]*$`)

// JSON redacts every string of the wizard's own documents, all with the same knowledge
// of hosts. Nothing else changes, not even the order of keys, so a query still finds its fact.
func (r *Redactor) JSON(tags Tags, documents ...json.RawMessage) ([]json.RawMessage, error) {
	tags = tags.withCommon()
	trees := make([]hujson.Value, len(documents))
	var pins []pin
	found := make(sightings)
	for i, document := range documents {
		var err error
		if trees[i], err = hujson.Parse(document); err != nil {
			return nil, err
		}
		pins = append(pins, pinsIn(&trees[i])...)
		tags.eachText(&trees[i], "", func(field string, texts []string) []string {
			texts = maskAll(texts)
			for name, as := range discover(strings.Join(texts, " ")) {
				found.add(name, as)
			}
			if tag := tags[field]; tag == NodeName {
				r.Learn(slices.DeleteFunc(slices.Clone(texts), func(name string) bool {
					return strings.Contains(name, " ")
				})...)
			} else if tag == HostNames {
				found.addList(strings.Join(texts, " "), asServer)
			}
			return texts
		})
	}
	r.note(found)
	for i := range trees {
		tags.eachText(&trees[i], "", func(_ string, texts []string) []string {
			for i, text := range texts {
				texts[i] = r.replace(text)
			}
			return texts
		})
	}
	for _, p := range pins {
		p.renew()
	}
	redacted := make([]json.RawMessage, len(trees))
	for i, tree := range trees {
		redacted[i] = tree.Pack()
	}
	return redacted, nil
}

func maskAll(texts []string) []string {
	for i, text := range texts {
		texts[i] = Plain(text)
	}
	if len(texts) == 1 {
		return []string{Secrets(texts[0])}
	}
	return Args(texts)
}

func stringOf(value *hujson.Value) (text string, isString bool) {
	literal, isLiteral := value.Value.(hujson.Literal)
	if !isLiteral || literal.Kind() != '"' {
		return "", false
	}
	return literal.String(), true
}

func setString(value *hujson.Value, text string) {
	if old, _ := stringOf(value); old != text {
		encoded, _ := json.Marshal(text) // a string always encodes
		value.Value = hujson.Literal(encoded)
	}
}

// eachText rewrites the strings under value. Those of one list come together, since they may be a command.
func (tags Tags) eachText(value *hujson.Value, field string, rewrite func(field string, texts []string) []string) {
	values := []*hujson.Value{value}
	switch v := value.Value.(type) {
	case *hujson.Object:
		for i := range v.Members {
			member := &v.Members[i]
			name, _ := stringOf(&member.Name)
			switch {
			case strings.ContainsAny(name, "/."): // a map's key, such as a mount point
				tags.eachText(&member.Name, "", rewrite)
			case field == "args" && tags[name] == Keep: // a message's argument is never an ID
				name = ""
			case name == "value" && field == "exempt":
				name = field
			}
			tags.eachText(&member.Value, name, rewrite)
		}
		return
	case *hujson.Array:
		values = nil
		for i := range v.Elements {
			if _, isString := stringOf(&v.Elements[i]); isString {
				values = append(values, &v.Elements[i])
			} else {
				tags.eachText(&v.Elements[i], field, rewrite)
			}
		}
	}
	var texts []string
	values = slices.DeleteFunc(values, func(v *hujson.Value) bool {
		text, isString := stringOf(v)
		_, notTime := time.Parse(time.RFC3339, text)
		if !isString || notTime == nil || tags[field] == Keep && code().MatchString(text) {
			return true
		}
		texts = append(texts, text)
		return false
	})
	if len(texts) > 0 {
		for i, text := range rewrite(field, texts) {
			setString(values[i], text)
		}
	}
}

// pin is a file's text beside the hash of its real bytes, by which a guess at what was taken out could be tested.
type pin struct {
	text, hash *hujson.Value
	// whole is set when no secret had been masked in the text.
	whole bool
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func pinsIn(tree *hujson.Value) []pin {
	var pins []pin
	for value := range tree.All() {
		if _, isObject := value.Value.(*hujson.Object); !isObject {
			continue
		}
		if p := (pin{text: value.Find("/text"), hash: value.Find("/sha256")}); p.text != nil && p.hash != nil {
			text, _ := stringOf(p.text)
			hash, _ := stringOf(p.hash)
			p.whole = hash == hashOf(text)
			pins = append(pins, p)
		}
	}
	return pins
}

// renew hashes the text as it now is, so that it matches if and only if it did before.
func (p pin) renew() {
	text, _ := stringOf(p.text)
	if !p.whole {
		text += Mask
	}
	setString(p.hash, hashOf(text))
}
