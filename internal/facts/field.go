package facts

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// Field is the way to a value in an API object: keys, and items of lists as Named gives them.
type Field []string

// Absent is the value of a field that is not there.
const Absent = "null"

const itemMark, digestMark = "[name=", "sha256:"

// Named picks the item of a list that has that name.
func Named(name string) string { return itemMark + name + "]" }

func (f Field) String() string {
	return strings.ReplaceAll("."+strings.Join(f, "."), "."+itemMark, itemMark)
}

// Brief is a value's compact JSON, or a digest of it if it is too long to show.
func Brief(value string) string {
	const longest = 120
	if len(value) <= longest {
		return value
	}
	sum := sha256.Sum256([]byte(value))
	return digestMark + hex.EncodeToString(sum[:8])
}

// IsDigest reports whether Brief gave only a digest.
func IsDigest(brief string) bool { return strings.HasPrefix(brief, digestMark) }

// container is a JSON object or list, taken apart.
type container struct {
	keys  map[string]json.RawMessage
	items []json.RawMessage
	// at is the place of the item asked for, or -1.
	at int
}

func open(value json.RawMessage, part string) (c container, child json.RawMessage, err error) {
	name, isItem := strings.CutPrefix(part, itemMark)
	if !isItem {
		err = json.Unmarshal(value, &c.keys)
		if child = c.keys[part]; child == nil {
			child = json.RawMessage(Absent)
		}
		return c, child, err
	}
	err = json.Unmarshal(value, &c.items)
	if c.at = slices.IndexFunc(c.items, func(item json.RawMessage) bool {
		var named struct{ Name string }
		return json.Unmarshal(item, &named) == nil && named.Name+"]" == name
	}); c.at < 0 {
		return c, json.RawMessage(Absent), err
	}
	return c, c.items[c.at], err
}

// In reads the field as compact JSON.
func (f Field) In(object json.RawMessage) (value string, err error) {
	for _, part := range f {
		if _, object, err = open(object, part); err != nil {
			return "", err
		}
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, object)
	return compact.String(), err
}

// Set returns the object with the field set, or removed if value is Absent. An item that
// is not in its list takes the place that it has in earlier, which may be nil.
func (f Field) Set(object json.RawMessage, value string, earlier json.RawMessage) (json.RawMessage, error) {
	if len(f) == 0 {
		return json.RawMessage(value), nil
	}
	c, child, err := open(object, f[0])
	if err != nil {
		return nil, err
	}
	before, earlier, _ := open(earlier, f[0]) // without it, an item goes last
	if child, err = f[1:].Set(child, value, earlier); err != nil {
		return nil, err
	}
	removes := string(child) == Absent
	switch isItem := strings.HasPrefix(f[0], itemMark); {
	case !isItem && removes:
		delete(c.keys, f[0])
	case !isItem && c.keys == nil:
		c.keys = map[string]json.RawMessage{f[0]: child}
	case !isItem:
		c.keys[f[0]] = child
	case c.at >= 0 && removes:
		return json.Marshal(slices.Delete(c.items, c.at, c.at+1))
	case c.at >= 0:
		return json.Marshal(slices.Replace(c.items, c.at, c.at+1, child))
	case len(f) > 1 || removes:
		return nil, errors.New("there is no item " + f[0])
	case before.at >= 0:
		return json.Marshal(slices.Insert(c.items, min(before.at, len(c.items)), child))
	default:
		return json.Marshal(append(c.items, child))
	}
	return json.Marshal(c.keys)
}
