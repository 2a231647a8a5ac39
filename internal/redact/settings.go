package redact

import (
	"strings"
)

var (
	// What stands between a name and its value, after the name's closing quote if it has one.
	assignment = lazily(`^(\\*["']\]?)?([ \t]*(?:=>|:=|[?+]?=|:)[ \t]*)`)
	// The rest of an XML element.
	element = lazily(`^(?:"| [\w:]+="[^"<>]*")*>\s*(?:<!\[CDATA\[)?([^<\n]+?)(?:\]\]>)?\s*</`)
	// What opens the value in setPassword("...") and in define('PASSWORD', '...').
	call = lazily(`^(?:\(|\\*["'], ?)`)
	// A reference with a value to fall back on.
	fallback = lazily(`^(?:\$\{[\w.-]+:[-=]?|\{\{.*default\(?\s*["'])([^{}"']+)(?:\}$|["'])`)
	// The same for a flag and its argument: in a command, on a continued line, or in a list.
	flagGap = lazily(
		`^(?:(?:\\*["'])?(?:[ \t]*[,\\]\r?\n[ \t]*|[ \t]*\r?\n[ \t]*(?:- +)?|[ \t]+\\[ \t]+|,?[ \t]+)|\\*["'],)`)
	// What may precede a name that opens a line of configuration, even a commented one.
	lineLead = lazily(`^\x{feff}?[ \t#;]*(?:[-*] +)*(?:export +)?(?:\\*["'])?(?:[\w.-]+/)?$`)
	// A word that continues a sentence about a flag, or ends an error about a password.
	proseWord = lazily(`(?i)^` +
		oneOfWords(`is are was has must should can cannot will does not or and to for in on of if when with from as but
		the an? via by at it you we they may would could also then than so because only
		too this that which please instead here below above again
		flag option argument parameter value string prompt policy files? field hash
		length expires? expiry authentication auth login manager usage
		needs requires required missing provided specified optional enabled disabled
		protected stored hidden masked redacted removed generated
		eof empty invalid incorrect mismatch denied rejected failed expired unauthorized
		forbidden timeout canceled unknown wrong errors? warning sorry
		correct changed? reset updated? set unset same accepted found valid used success successful(?:ly)? succeeded
		sufficient requisite include substack`) + `[.:]?$`)
	namesObject = lazily(`(?i)tls|ssl|cert|\bca\b|pull|existing|config|registry|cred|source|create|use|[ (].*/`)
	nextOption  = lazily(`[,;&](?:[a-z][a-z_]{2,}(?:[A-Z.][A-Za-z.]+)?|[A-Z][a-z]{3,}(?:[A-Z][a-z]+)*)=[^=]`)
	number      = lazily(`^[+-]?\d[\d_.eE+-]*$`)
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

func (s setting) secret() (span, bool) {
	value, ok := s.value()
	if !ok || value.start >= value.end {
		return span{}, false
	}
	word := s.textOf(value)
	if m := fallback().FindStringSubmatchIndex(word); m != nil {
		value = span{start: value.start + m[2], end: value.start + m[3]}
		word = s.textOf(value)
	}
	if s.class == account || s.class == login {
		if user, secret, _ := strings.Cut(word, "/"); s.class == login && s.name() == strings.ToUpper(s.name()) &&
			alphanumerics.spells(user) && len(user) < 12 &&
			!isEncodedLogin(word) && secret != "" && !strings.Contains(secret, "/") {
			return span{start: value.end - len(secret), end: value.end}, true
		}
		// A group or a port may follow a user's name too.
		secret, ok := passwordIn(s.text, value, ":")
		if word := s.textOf(secret); ok && !strings.Contains(word, " ") &&
			(looksLikePassword(word) || s.class == login || strings.Contains(strings.ToLower(s.name()), "etcd") ||
				mayBePassword(word) && !digits.spells(word) && !strings.Contains(word, ":")) {
			return secret, true
		} else if strings.HasSuffix(s.textOf(value), Mask) {
			return span{}, false
		}
	}
	if s.name() == "key" && len(word) == 64 && s.text[s.end] == '=' &&
		hexDigits.spells(word) && !strings.HasSuffix(s.text[:s.start], "?") {
		return span{}, false // containerd's name for a snapshot
	}
	// In a file, "secret" more often holds one than names one.
	if s.class == secretOrName && s.opensLine() && !s.isFlag() && !strings.Contains(word, " ") &&
		s.text[s.end] != '=' && !namesObject().MatchString(s.name()+" "+word) {
		s.class = keyOrPath
	}
	return value, word == Mask || s.class.hides(word)
}

func (s setting) value() (span, bool) {
	if value, ok := s.elementValue(); ok {
		return value, true
	}
	rest := s.text[s.end:min(s.end+maxLead, len(s.text))]
	if !s.isFlag() && !startsWithAny(trimBlanksLeft(rest), `\"'=:?+(`) {
		return span{}, false
	}
	m := assignment().FindStringSubmatch(rest)
	if m == nil {
		if open := call().FindString(rest); open != "" && !s.isFlag() && (open[0] == '(' || s.isFirstArgument()) {
			s.position = s.after(s.text, s.end, s.end+len(open))
			return s.quoted(s.end + len(open))
		}
		if !s.isFlag() {
			return span{}, false
		}
		if gap := flagGap().FindString(rest); gap != "" {
			return s.flagArgument(s.end+len(gap), gap)
		}
		return span{}, false
	}
	start, nameQuote, separator := s.end+len(m[0]), m[1], m[2]
	if nameQuote != "" {
		nameQuote = strings.TrimSuffix(nameQuote, "]")
		s.position = s.after(s.text, s.end, s.end+len(nameQuote))
		if !strings.HasSuffix(s.text[:s.start], nameQuote) && !s.opensLine() {
			value, ok := s.quoted(start) // the quotes hold more than this name
			return value, ok && mayBePassword(s.textOf(value))
		}
	}
	if strings.HasSuffix(s.text[:s.start], "${") && strings.HasPrefix(separator, ":") { // a variable's default
		value, _, closed := strings.Cut(lineAt(s.text, start, maxLead), "}")
		inside := span{start: start + len(value) - len(strings.TrimPrefix(value, "-")), end: start + len(value)}
		return unquoted(s.text, inside), closed && !startsWithAny(value, "?+") && !strings.Contains(value, `"`)
	}
	if strings.Contains(separator, "=") {
		return s.assignedValue(start, separator != "=")
	}
	if strings.HasSuffix(s.text[:s.start], "/") && (!s.opensLine() || separator == ":" && nameQuote == "") {
		return span{}, false // a path in an error, or an image's tag
	}
	return s.labelledValue(start, nameQuote, separator)
}

// elementValue reads the text of an XML element that has the name as its own or in an attribute.
func (s setting) elementValue() (span, bool) {
	if s.start == 0 || !startsWithAny(s.text[s.start-1:], `<:"`) || !startsWithAny(s.text[s.end:], `> "`) ||
		s.text[s.start-1] == '"' && !strings.HasPrefix(s.text[s.end:], `">`) {
		return span{}, false
	}
	m := element().FindStringSubmatchIndex(s.text[s.end:min(s.end+maxYAMLLine, len(s.text))])
	if m == nil {
		return span{}, false
	}
	return span{start: s.end + m[2], end: s.end + m[3]}, true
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
	if strings.Contains(gap, "\n") && !strings.ContainsAny(gap, `,\`) {
		// kubectl describe has one argument on each line
		rest := lineAt(s.text, start, maxValue)
		return value, continuesSecret(rest) && !strings.HasPrefix(word, "-") &&
			(word == rest && !proseWord().MatchString(word) || mayBePassword(word))
	}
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
	default:
		// The next option of a mount, of helm --set, of a form or of a connection string.
		if next := nextOption().FindStringIndex(s.textOf(value)); next != nil {
			value.end = start + next[0]
		}
	}
	mayBeTOML := spaced || s.opensLine() && !s.isFlag() && s.name() != strings.ToUpper(s.name())
	if mayBeTOML && s.quote == 0 && number().MatchString(s.textOf(value)) {
		value = value.quotedWith(`"`)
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
	if startsWithAny(s.text[start:], "[{") &&
		(s.quote == 0 && nameQuote != "" || !looksLikePassword(s.textOf(s.word(start+1))) ||
			strings.HasSuffix(lineAt(s.text, start, maxLead), "]")) {
		return span{}, false
	}
	if field := s.text[start:s.bareEnd(start, " \t\r\n,]}")]; field != "" && s.inCollection() {
		if nameQuote != "" && number().MatchString(field) {
			return span{start: start, end: start + len(field), number: true}.quotedWith(nameQuote), true
		}
		if !isYAML && s.quote == 0 && separator != ":" && number().MatchString(field) {
			return span{start: start, end: start + len(field), number: true}, true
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
	if strings.HasPrefix(s.text[value.end:], " bytes") {
		return span{}, false
	}
	if looksRandom(word) || len(word) > maxProseWord {
		return value, true
	}
	// An ordinary word is a secret only where no sentence goes on after it.
	isLast := value.end == len(s.text) || startsWithAny(s.text[value.end:], "\r\n,)]}\"'\\") ||
		strings.HasPrefix(s.text[value.end:], "，")
	isPlain := isASCII(word) && !proseWord().MatchString(word) && !filePath().MatchString(word)
	isField := s.inCollection() || separator == ":" && s.class == password
	isNumbered := s.class.isCertain() && strings.ContainsAny(word, digitChars) && len(word) >= 4 && !digits.spells(word)
	return value, isPlain && (isLast && (s.class == password || isNumbered) || isField && (isLast || separator == ":"))
}

func (s setting) name() string { return s.text[s.start:s.end] }

func (s setting) textOf(value span) string { return s.text[value.start:value.end] }

func (s setting) isFlag() bool { return s.text[s.start] == '-' }

func (s setting) opensLine() bool {
	return s.lineStart <= s.start && s.start-s.lineStart < maxLead &&
		lineLead().MatchString(s.text[s.lineStart:s.start])
}

func (s setting) isFirstArgument() bool {
	return strings.HasSuffix(strings.TrimRight(s.text[:s.start], `\"' `), "(")
}

// inCollection reports whether the name stands where an object's keys do.
func (s setting) inCollection() bool {
	before := strings.TrimRight(s.text[:s.start], "\\\"' \t")
	return s.opensLine() || before != "" && startsWithAny(before[len(before)-1:], "{[,")
}

func opensCollection(text string) bool {
	return startsWithAny(text, "[{") && (strings.HasPrefix(text, Mask) || startsWithAny(text[1:], "\\\"' {}]\r\n"))
}
