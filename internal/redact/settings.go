package redact

import (
	"strings"
)

var (
	// What stands between a name and its value, after the name's closing quote if it has one.
	assignment = lazily(`^(\\*["'])?([ \t]*(?:=|:|：)[ \t]*)`)
	// The same for a flag and its argument: in a command, on a continued line, or in a list.
	flagGap = lazily(`^(?:\\*["'])?(?:[ \t]*[,\\]\r?\n[ \t]*|[ \t]*\r?\n[ \t]*- +|,?[ \t]+)|^\\*["'],`)
	// What may precede a name that opens a line of configuration, even a commented one.
	lineLead = lazily(`^\x{feff}?[ \t#;]*(?:- +)*(?:export +)?(?:\\*["'])?(?:[\w.-]+/)?$`)
	// A word that continues a sentence about a flag, or ends an error about a password.
	proseWord = lazily(`(?i)^(?:is|are|was|has|must|should|can|cannot|will|does|not|or|and|to|for|in|on|of|if|when|with|` +
		`from|as|but|the|an?|flag|option|argument|parameter|value|string|needs|requires|required|missing|provided|specified|instead|` +
		`eof|empty|invalid|incorrect|mismatch|denied|rejected|failed|expired|unauthorized|forbidden|timeout|canceled|unknown)[.:]?$`)
	number = lazily(`^[+-]?\d[\d_.eE+-]*$`)
)

const (
	// maxLead bounds how far into a line a name can be and still open it.
	maxLead = 200
	// maxProseWord is longer than any word, path or URL in an error.
	maxProseWord = 512
)

// setting is a name that suggests a secret, in its surroundings.
type setting struct {
	text       string
	start, end int // of the name
	class      class
	position
}

// findNamedValues finds the values of flags, variables and keys whose names suggest a secret.
func findNamedValues(text string) []span {
	var (
		spans    []span
		at       position
		previous [2]string
		covered  int // where the last secret ends
	)
	for i := 0; i < len(text); {
		end := nameEnd(text, i)
		if end == i {
			i = at.step(text, i)
			continue
		}
		name := text[i:end]
		s := setting{text: text, start: i, end: end, position: at}
		if name == "value" && previous[0] == "name" { // a container's environment
			s.class = classify(previous[1])
		} else if end < len(text) && mayHaveValue(name, text[end:]) {
			s.class = classify(name)
		}
		if s.class != harmless && i >= covered {
			if value, ok := s.secret(); ok {
				spans, covered = append(spans, value), value.end
			}
		}
		previous, i = [2]string{previous[1], name}, end
	}
	return spans
}

// mayHaveValue spares most words the cost of being classified.
func mayHaveValue(name, rest string) bool {
	rest = rest[quotesAndBlanks.end(rest, 0):]
	return name[0] == '-' || strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, ":") || strings.HasPrefix(rest, "：")
}

func (s setting) secret() (span, bool) {
	value, ok := s.value()
	return value, ok && value.start < value.end && s.class.hides(s.textOf(value))
}

func (s setting) value() (span, bool) {
	rest := s.text[s.end:]
	m := assignment().FindStringSubmatch(rest)
	if m == nil {
		gap := flagGap().FindString(rest)
		if !s.isFlag() || gap == "" {
			return span{}, false
		}
		return s.flagArgument(s.end+len(gap), gap)
	}
	start, nameQuote, separator := s.end+len(m[0]), m[1], m[2]
	if nameQuote != "" {
		s.position = s.after(s.text, s.end, s.end+len(nameQuote))
		if !strings.HasSuffix(s.text[:s.start], nameQuote) && !s.opensLine() {
			return span{}, false // the quotes hold more than this name
		}
	}
	if strings.Contains(separator, "=") {
		return s.assignedValue(start, separator != "=")
	}
	if strings.HasSuffix(s.text[:s.start], "/") && (!s.opensLine() || separator == ":" && nameQuote == "") {
		return span{}, false // a path in an error, or an image's tag
	}
	return s.labelledValue(start, nameQuote, separator)
}

// flagArgument reads the value of `--name value`.
func (s setting) flagArgument(start int, gap string) (span, bool) {
	s.position = s.after(s.text, s.end, start)
	if value, ok := s.quoted(start); ok {
		return value, !strings.HasPrefix(s.textOf(value), "--")
	}
	if strings.Contains(gap, "- ") {
		value := s.restOfLine(start)
		return value, !strings.HasPrefix(s.textOf(value), "-")
	}
	value := s.word(start)
	word := s.textOf(value)
	if strings.HasPrefix(gap, `"`) || strings.HasPrefix(gap, `\"`) || strings.HasPrefix(gap, ",") {
		return value, looksRandom(word) && !strings.HasPrefix(word, "-") // prose that quotes or lists flags
	}
	return value, isASCII(word) && !strings.HasPrefix(word, "-") && !proseWord().MatchString(word)
}

// assignedValue reads the value of `name=value`, or of `name = value` if spaced.
func (s setting) assignedValue(start int, spaced bool) (span, bool) {
	if spaced && s.text[start-1] != '=' && s.text[s.end] == '=' {
		return span{}, false // an empty variable, and then another word
	}
	if value, ok := s.quoted(start); ok {
		return value, true
	}
	rest, before := s.text[start:], s.text[:s.start]
	if opensCollection(rest) || spaced && startsWithAny(rest, "[{=") {
		return span{}, false
	}
	value := s.word(start)
	switch {
	case spaced && s.opensLine():
		value = s.restOfLine(start)
	case s.class == password && !s.isFlag() && s.quote != 0 && strings.HasSuffix(before, string(s.quote)):
		value = s.restOfLine(start) // "NAME=two words" in a list of variables
	case strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&"):
		parameter, _, _ := strings.Cut(s.textOf(value), "&")
		value.end = start + len(parameter)
	}
	mayBeTOML := spaced || s.opensLine() && !s.isFlag() && s.name() != strings.ToUpper(s.name())
	if mayBeTOML && s.quote == 0 && number().MatchString(s.textOf(value)) {
		value.quote = `"`
	}
	return value, true
}

// labelledValue reads the value of `name: value`, which is also how errors are chained.
func (s setting) labelledValue(start int, nameQuote, separator string) (span, bool) {
	isYAML := s.opensLine() && (separator != ":" || start == len(s.text) || startsWithAny(s.text[start:], "\r\n"))
	if isYAML {
		start += len(yamlProperties().FindString(s.text[start:]))
	}
	if value, ok := s.quoted(start); ok {
		return value, true
	}
	if startsWithAny(s.text[start:], "[{") {
		return span{}, false
	}
	if field := s.text[start:s.bareEnd(start, " \t\r\n,]}")]; field != "" && s.inCollection() {
		if nameQuote != "" && number().MatchString(field) {
			return span{start, start + len(field), nameQuote}, true
		}
		if (nameQuote != "" || !isYAML) && notSecret().MatchString(field) {
			return span{}, false
		}
	}
	if isYAML {
		return s.yamlValue(start)
	}
	value := s.word(start)
	word := s.textOf(value)
	if looksRandom(word) || len(word) > maxProseWord {
		return value, true
	}
	// An ordinary word is a secret only where no sentence goes on after it.
	isLast := value.end == len(s.text) || startsWithAny(s.text[value.end:], "\r\n,]}\"'\\")
	isPlain := isASCII(word) && !proseWord().MatchString(word) && !filePath().MatchString(word)
	isField := s.inCollection() || separator == ":" && s.class == password
	return value, isPlain && (isLast && s.class == password || isField && (isLast || separator == ":"))
}

func (s setting) name() string { return s.text[s.start:s.end] }

func (s setting) textOf(value span) string { return s.text[value.start:value.end] }

func (s setting) isFlag() bool { return s.text[s.start] == '-' }

func (s setting) opensLine() bool {
	return s.lineStart <= s.start && s.start-s.lineStart < maxLead && lineLead().MatchString(s.text[s.lineStart:s.start])
}

// inCollection reports whether the name stands where an object's keys do.
func (s setting) inCollection() bool {
	before := strings.TrimRight(s.text[:s.start], "\\\"' \t")
	return s.opensLine() || before != "" && startsWithAny(before[len(before)-1:], "{[,")
}

func opensCollection(text string) bool {
	return startsWithAny(text, "[{") && (strings.HasPrefix(text, Mask) || startsWithAny(text[1:], "\\\"' {}]\r\n"))
}
