package redact

import (
	"slices"
	"strings"
)

// name reads the name that the clue at i is part of, in each way that it may have a value.
func (c *scan) name(i int) int {
	s := c.settingAt(i)
	next := max(s.end, i+1)
	// The full stop of a sentence is no part of it.
	if s.end = s.start + len(strings.TrimRight(s.name(), ".")); s.start < c.covered || s.start == s.end {
		return next
	}
	if name := s.name(); len(name) <= len("administrator") && privilegedUsers[strings.ToLower(name)] {
		c.afterUser(s)
		return next
	}
	if s.class = classify(s.name()); s.class == harmless {
		return next
	}
	// A label for people may be of several words, as in "Secret Access Key".
	before := s.start - 1
	if !s.class.isCertain() && before > 0 && s.text[before] == ' ' &&
		!s.isFlag() && startsWithAny(s.text[s.end:], ": ") {
		if classify(s.text[letters.start(s.text, before):before]+"-"+s.name()) == token && capitals[s.text[s.start]] {
			s.class, s.start = token, letters.start(s.text, before)
		}
	}
	value, found := s.secret()
	if !found && s.class != account {
		value, found = s.pairedSecret()
	}
	if !found && s.class.isCertain() {
		value, found = s.nestedSecret()
	}
	if found {
		c.spans, c.covered = append(c.spans, value), max(value.end, c.covered)
	}
	if s.class == account {
		c.afterAccount(s)
	} else {
		c.prose(s, found)
	}
	return next
}

var (
	labelWords = strings.Fields(`name key variable parameter param env field setting path`)
	// What makes a name the value of a label, as in a container's environment, an XML property or a Terraform variable.
	nameLabel  = lazily(`(?i)` + oneOf(labelWords...) + `\\*["']?\s*[:=> ]\s*\\*["']?(?:[\w/]*/)?$`)
	valueLabel = lazily(`(?:\b|\\n)((?:Parameter)?[vV]alue|VALUE|[dD]efault|val)\\*["']?\s*[:=>]`)
	// What ends one item and begins the next.
	itemBreak = lazily(`[{}]|/>|</property>|(?:\n|\\n)\s*-\s|\n---|valueFrom|(?:[^\w/]|\\n)(?i:name)\\*["']?\s*[:=>]`)
)

var nestedValue = lazily(`^\\*["']?:\s*\{?\s*\\*["']?(value)\\*["']?:`)

// nestedSecret reads `password: {value: X}`, as operators' resources have it.
func (s setting) nestedSecret() (span, bool) {
	rest := s.text[s.end:min(s.end+maxLead, len(s.text))]
	if !strings.Contains(rest, "value") {
		return span{}, false
	}
	m := nestedValue().FindStringSubmatchIndex(rest)
	if m == nil {
		return span{}, false
	}
	s.position = s.after(s.text, s.end, s.end+m[2])
	s.start, s.end = s.end+m[2], s.end+m[3]
	return s.secret()
}

var directoryBytes = byteSetOf(digitChars + letterChars + "_/")

// mayEndInLabel spares most names the cost of nameLabel.
func mayEndInLabel(text string) bool {
	if strings.HasSuffix(text, "/") {
		text = text[:directoryBytes.start(text, len(text))]
	}
	text = foldCase(strings.TrimRight(text, "\\\"'=:> \t\r\n\f"))
	return slices.ContainsFunc(labelWords, func(word string) bool { return strings.HasSuffix(text, word) })
}

// pairedSecret finds the value that stands beside the name, before or after it.
func (s setting) pairedSecret() (span, bool) {
	const reach = 400
	from := max(s.start-48, 0)
	if s.start == 0 || !startsWithAny(s.text[s.start-1:], "\"'=:> \t/") {
		return span{}, false
	}
	if before := strings.TrimRight(s.text[from:s.start], "\\\"'=:> \t"); !strings.HasSuffix(before, "/") &&
		(before == "" || !startsWithAny(before[len(before)-1:], "eyrmvdghEYRMVDGH")) {
		return span{}, false // no label ends so
	}
	if !mayEndInLabel(s.text[from:s.start]) {
		return span{}, false
	}
	label := nameLabel().FindStringIndex(s.text[from:s.start])
	if label == nil {
		return span{}, false
	}
	after := s.text[s.end:min(s.end+reach, len(s.text))]
	skipped := 0
	if strings.HasPrefix(after, `" {`) {
		skipped = len(`" {`)
	}
	if end := itemBreak().FindStringIndex(after[skipped:]); end != nil {
		after = after[:skipped+end[0]]
	}
	if m := valueLabel().FindStringSubmatchIndex(after); m != nil {
		s.position = s.after(s.text, s.end, s.end+m[2])
		s.start, s.end = s.end+m[2], s.end+m[3]
		return s.secret()
	}
	end := from + label[0]
	from = max(end-reach, 0)
	if breaks := itemBreak().FindAllStringIndex(s.text[from:end], -1); breaks != nil {
		from += breaks[len(breaks)-1][1]
	}
	m := valueLabel().FindStringSubmatchIndex(s.text[from:end])
	if m == nil {
		return span{}, false
	}
	s.start, s.end = from+m[2], from+m[3]
	// In a very long line, two keys of one object are quoted alike.
	if start := lineStart(s.text, s.start, maxYAMLLine); start == 0 || s.text[start-1] == '\n' {
		s.position = position{lineStart: start}.after(s.text, start, s.start)
	}
	return s.secret()
}
