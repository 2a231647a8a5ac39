package redact

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	yamlProperties  = lazily(`^(?:(?:&[\w-]+|!![a-z]+) +)*`)
	yamlBlockHeader = lazily(`^[|>][+\d-]{0,2}$`)
	// A line that starts a value of its own, and so continues no other.
	yamlStructure = lazily(`^(?:[#\[{]|-(?: |$))|:(?: |$)`)
	// A mask that opens a value, or that stands inside brackets.
	unquotedMask = lazily(`(?:[:-]|[!&][\w-]+)\s+\[redacted\]|[\[{].*\[redacted\]`)
	errorText    = lazily(`^\pL+:? \S|^\p{Han}`)
)

const (
	// plainMask is as long as Mask, but means nothing to YAML.
	plainMask = "_redacted_"
	// maxYAMLLine spares long log lines a parse.
	maxYAMLLine = 4 << 10
)

// yamlValue reads the unquoted value of a key that opens its line, with the lines indented under it.
func (s setting) yamlValue(start int) (span, bool) {
	value := s.restOfLine(start)
	first := s.textOf(value)
	if s.class != password && errorText().MatchString(first) {
		return span{}, false
	}
	if s.quote != 0 || notSecret().MatchString(first) && first != "" && first != "|" {
		return value, true
	}
	isBlock := yamlBlockHeader().MatchString(first)
	below := s.linesBelow(value.end, isBlock)
	switch {
	case isBlock && below.start == below.end: // the indentation was lost
		start = blanks.end(s.text, min(value.end+1, len(s.text)))
		next := lineAt(s.text, start, maxValue)
		return span{start: start, end: start + len(next)}, continuesSecret(next) && !strings.Contains(next, " ")
	case isBlock:
		return below, true
	case below.start == below.end:
		value.number = number().MatchString(first)
		return value, true
	case first == "":
		if inside, ok := s.quoted(below.start); ok {
			return inside, true
		}
		value = below.quotedWith("'")
	default:
		value.end = below.end
	}
	if strings.Contains(s.textOf(value), "\n") {
		value = value.quotedWith(`"`)
	}
	return value, true
}

// linesBelow returns the lines after offset that are indented deeper than the name.
func (s setting) linesBelow(offset int, isBlock bool) span {
	line, rest, _ := strings.Cut(s.text[offset:], "\n")
	offset += len(line) + 1
	lead := s.text[s.lineStart:s.start]
	column := len(lead) - len(strings.TrimLeft(lead, " -"))
	var below span
	for line := range strings.Lines(rest) {
		content := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " "))
		if content != "" {
			if indent <= column || !isBlock && yamlStructure().MatchString(content) {
				break
			}
			if below.end == 0 {
				below.start = offset + indent
			}
			below.end = offset + len(strings.TrimRight(line, " \t\r\n"))
		}
		offset += len(line)
	}
	return below
}

// keepYAMLValid quotes the plain scalars that the mask's brackets broke or made
// a list of: those it opens, and those inside brackets.
func keepYAMLValid(original, masked string) string {
	before, after := strings.Split(original, "\n"), strings.Split(masked, "\n")
	inBrackets := false // that an earlier line opened
	for i, line := range after {
		if line != before[i] && len(line) < maxYAMLLine {
			if content := strings.TrimRight(line, "\r"); inBrackets {
				content = quoteMaskedScalars("[" + content + "]")
				after[i] = content[1:len(content)-1] + line[len(strings.TrimRight(line, "\r")):]
			} else {
				after[i] = quoteMaskedScalars(line)
			}
		}
		line = strings.TrimSpace(line)
		inBrackets = strings.HasSuffix(line, ": [") || strings.HasSuffix(line, ": {") ||
			inBrackets && strings.HasSuffix(line, ",")
	}
	return strings.Join(after, "\n")
}

func quoteMaskedScalars(line string) string {
	var document yaml.Node
	if !unquotedMask().MatchString(line) {
		return line
	}
	plain := strings.ReplaceAll(line, Mask, plainMask)
	if yaml.Unmarshal([]byte(plain), &document) != nil ||
		len(document.Content) == 0 || isSentence(document.Content[0]) {
		return line
	}
	parses := yaml.Unmarshal([]byte(line), new(yaml.Node)) == nil
	runes := []rune(line)
	for _, scalar := range slices.Backward(maskedScalars(&document)) {
		text := strings.ReplaceAll(scalar.Value, plainMask, Mask)
		if parses && !strings.HasPrefix(text, Mask) {
			continue
		}
		start := min(scalar.Column-1, len(runes))
		start += len(yamlProperties().FindString(string(runes[start:])))
		if strings.HasPrefix(string(runes[start:]), text) {
			quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
			runes = slices.Replace(runes, start, start+len([]rune(text)), []rune(quoted)...)
		}
	}
	return string(runes)
}

// isSentence tells prose that happens to parse, such as a log line with a colon, from configuration.
func isSentence(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode ||
		n.Kind == yaml.MappingNode && len(n.Content) > 0 && strings.Count(n.Content[0].Value, " ") > 1
}

func maskedScalars(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.ScalarNode && n.Style&^yaml.TaggedStyle == 0 && strings.Contains(n.Value, plainMask) {
		return []*yaml.Node{n}
	}
	var scalars []*yaml.Node
	for _, child := range n.Content {
		scalars = append(scalars, maskedScalars(child)...)
	}
	return scalars
}
