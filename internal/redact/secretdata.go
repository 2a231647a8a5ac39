package redact

import (
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"
)

// kindReach is how far before its data an object's kind is sought.
const kindReach = 16 << 10

var (
	// What follows the key: a brace, or the end of a line, which may be an escaped one.
	dataOpens   = lazily(`^(?:\\*["'])? ?:[ \t]*(?:(\{)|(?:\r|\\+r)?(\n|\\+n))`)
	flowEntry   = lazily(`^(?:[\s,]|\\+[nrt])*\\*["']?[\w.-]+\\*["']?\s*:\s*`)
	blockKey    = lazily(`^\\*["']?[\w.-]+\\*["']?:(?:[ \t]+|$)`)
	objectField = lazily(`^(?:apiVersion|kind|metadata|type|immutable|data|stringData|binaryData):`)
	// kubectl sorts keys, which puts the kind just after the data.
	kindFollows = lazily(`^(?:[\s,}"\\]|\\[nrt]|immutable[\\": ]+true)*kind[\\": ]+(\w+)`)
	kindOfData  = lazily(`\bkind[\\"': ]+(Secret|ConfigMap)`)
)

// secretData finds the values in a Secret's data and stringData, whatever
// their keys are called, in YAML or JSON.
func (c *scan) secretData(i int) int {
	text, after := c.text, i+len("data")
	start := nameBytes.start(text, i)
	if endsInEscape(text[:start]) {
		start++
	}
	key := text[start:after]
	if key != "data" && key != "stringData" {
		return after
	}
	values, end := dataValues(text, start, after)
	if len(values) == 0 {
		return after
	}
	kind := kindOf(text[max(start-kindReach, 0):start], text[end:])
	for _, value := range values {
		secret := value.of(text)
		if token.hides(secret) && (key == "stringData" || kind == "Secret" || kind == "" && looksEncoded(secret)) {
			c.spans = append(c.spans, value)
		}
	}
	return end
}

// dataValues reads the map under the key between start and after, and returns where it ends.
func dataValues(text string, start, after int) (values []span, end int) {
	m := dataOpens().FindStringSubmatch(text[after:])
	switch {
	case m == nil:
		return nil, after
	case m[1] != "":
		return flowValues(text, after+len(m[0]))
	}
	column := start - len(strings.TrimRight(text[:start], " -"))
	return blockValues(text, after+len(m[0]), column, m[2])
}

func flowValues(text string, at int) (values []span, end int) {
	for {
		key := flowEntry().FindString(text[at:])
		if key == "" {
			return values, at
		}
		at += len(key)
		escapes := backslashes(text[at:])
		if !startsWithAny(text[at+escapes:], `"'`) {
			end := at + len(text[at:]) - len(strings.TrimLeft(text[at:], letterChars+digitChars+"+/=_-."))
			if !strings.Contains(key, `"`) { // in JSON, it is no string
				values = append(values, span{start: at, end: end})
			}
			at = end
			continue
		}
		start := at + escapes + 1
		var outer byte
		if text[start-1] == '\'' {
			outer = '"'
		}
		length, closed := quotedLength(text[start:], text[start-1], escapes, outer)
		// Only wrapped base64 goes on in the next line.
		first, rest, wraps := strings.Cut(text[start:start+length], "\n")
		if wraps && (!closed || strings.ContainsAny(rest, ":,{")) {
			length, closed = len(first), false
		}
		values = append(values, span{start: start, end: start + length})
		if !closed {
			return values, start + length
		}
		at = start + length + escapes + 1
	}
}

// blockValues reads the lines that are indented past column, each ended by newline.
func blockValues(text string, at, column int, newline string) (values []span, end int) {
	keyColumn, flat := -1, false
	for at < len(text) {
		line, _, more := strings.Cut(text[at:], newline)
		if newline != "\n" {
			if length, closed := quotedLength(line, '"', 0, 0); closed {
				line, more = line[:length], false // the string that holds this YAML ends here
			}
		}
		content := trimBlanksLeft(line)
		indent := len(line) - len(content)
		if content = strings.TrimRight(content, " \t\r"); content != "" {
			if keyColumn < 0 && content[0] != '#' {
				keyColumn, flat = indent, indent <= column // a web page drops indentation
			}
			key := ""
			if indent <= keyColumn {
				key = blockKey().FindString(content)
			}
			// What is left of a wrapped value has no key.
			isRest := key == "" && indent <= keyColumn && len(values) > 0 &&
				base64Bytes.spells(strings.TrimRight(content, "=")) && !ordinaryWord().MatchString(content)
			isComment := content[0] == '#' && (indent <= keyColumn || keyColumn < 0)
			if !isRest && !isComment && (indent <= column && !flat ||
				indent <= keyColumn && key == "" || flat && objectField().MatchString(key)) {
				break
			}
			if value := content[len(key):]; !yamlBlockHeader().MatchString(value) && !isComment {
				quote := 0
				if len(value) > 1 && startsWithAny(value, `"'`) && value[len(value)-1] == value[0] {
					quote = 1
				}
				values = append(values, span{
					start: at + indent + len(key) + quote, end: at + indent + len(content) - quote,
				})
			}
		}
		if at += len(line); !more {
			break
		}
		at += len(newline)
	}
	return values, at
}

// kindOf is empty when the text around some data does not say whose it is.
func kindOf(before, after string) string {
	if m := kindFollows().FindStringSubmatch(after); m != nil {
		return m[1]
	}
	before = before[max(strings.LastIndex(before, "\n---"), 0):]
	for {
		at := strings.LastIndex(before, "kind")
		if at < 0 {
			return ""
		}
		if m := kindOfData().FindStringSubmatch(before[at:min(at+32, len(before))]); m != nil {
			return m[1]
		}
		before = before[:at]
	}
}

// looksEncoded tells base64 from a word or a number that happens to decode.
func looksEncoded(value string) bool {
	decoded, err := base64.StdEncoding.DecodeString(value)
	isText := utf8.Valid(decoded) && !strings.ContainsFunc(strings.TrimSpace(string(decoded)), unicode.IsControl)
	return err == nil && (strings.HasSuffix(value, "=") || isText && len(value) >= 8 || isKeyRun(value))
}
