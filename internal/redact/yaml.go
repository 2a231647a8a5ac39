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
	errorText     = lazily(`^\pL+:? \S|^\p{Han}`)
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
	if s.quote != 0 {
		return value, true
	}
	isBlock := yamlBlockHeader().MatchString(first)
	below := s.linesBelow(value.end, isBlock)
	switch {
	case isBlock:
		return below, true
	case below.start == below.end:
		return value, true
	case first == "":
		if inside, ok := s.quoted(below.start); ok {
			return inside, true
		}
		value = below
	default:
		value.end = below.end
	}
	if strings.Contains(s.textOf(value), "\n") {
		value.quote = `"`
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

// keepYAMLValid quotes the plain scalars that the mask's brackets broke: those
// it opens, and those inside brackets.
func keepYAMLValid(original, masked string) string {
	before, after := strings.Split(original, "\n"), strings.Split(masked, "\n")
	for i, line := range after {
		if line != before[i] && len(line) < maxYAMLLine {
			after[i] = quoteMaskedScalars(line)
		}
	}
	return strings.Join(after, "\n")
}

func quoteMaskedScalars(line string) string {
	var document yaml.Node
	if yaml.Unmarshal([]byte(line), new(yaml.Node)) == nil ||
		yaml.Unmarshal([]byte(strings.ReplaceAll(line, Mask, plainMask)), &document) != nil ||
		len(document.Content) == 0 || isSentence(document.Content[0]) {
		return line
	}
	runes := []rune(line)
	for _, scalar := range slices.Backward(maskedScalars(&document)) {
		text := strings.ReplaceAll(scalar.Value, plainMask, Mask)
		if start := scalar.Column - 1; start < len(runes) && strings.HasPrefix(string(runes[start:]), text) {
			quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
			runes = slices.Replace(runes, start, start+len([]rune(text)), []rune(quoted)...)
		}
	}
	return string(runes)
}

// isSentence tells prose that happens to parse, such as a log line with a colon, from configuration.
func isSentence(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode || n.Kind == yaml.MappingNode && len(n.Content) > 0 && strings.Contains(n.Content[0].Value, " ")
}

func maskedScalars(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.ScalarNode && n.Style == 0 && n.Value != plainMask && strings.Contains(n.Value, plainMask) {
		return []*yaml.Node{n}
	}
	var scalars []*yaml.Node
	for _, child := range n.Content {
		scalars = append(scalars, maskedScalars(child)...)
	}
	return scalars
}
