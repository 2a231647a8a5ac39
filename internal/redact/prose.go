package redact

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// nearReach is how far from a word such as "password" the words of its line are suspected.
const nearReach = 200

var (
	privilegedUsers = wordSet("root admin administrator")

	// What may stand between "password" and the password in a sentence, SQL or a configuration file.
	englishLink = lazily(
		`^(?i)["'*_)\]]*(?: ?\([^()\n]{1,40}\))?((?: (?:for|of|on) (?:the |user )?[^\s:]+(?: user| account)?)?` +
			`(?:,? ` + oneOfWords(
			`is was are has\sbeen to as be should will now still just set reset changed being becomes reads of
		cipher irreversible-cipher simple [0579] = : -+>? =>`) + `)*:?)[ \t]+`)
	// A label for two values, as in "user/password: admin/...".
	bothLabel = lazily(`(?i)(?:user(?: ?name)?|login|account|id|ak|用户名?|[账帐][号户號]) ?(?:[/&:、和及与]|and)? ?$`)
	userFirst = lazily(`^["']?\w[\w.@\\-]{1,39}["']?(?: ?[/:|,，、] ?| and | +)`)
	// What comes before "password" in a device's or a tool's configuration.
	namesItsOwner = lazily(`(?:\d|\b(?:user|username|login|connect|neighbor) \S+|\b(?:set|enable|config)) $`)
	severalWords  = lazily(`^(\w{2,}(?: \w{2,}){2,6})(?:$|[.,;])`)
	passphrase    = lazily(`^[A-Za-z]{2,}(?:[-_.][A-Za-z]{2,}){2,}$|^(?:[A-Z][a-z]{2,}){3,}$|^[a-z]{14,}$`)
)

// prose finds the secret that a name announces without being assigned it.
func (c *scan) prose(s setting, assigned bool) {
	isPath := strings.HasSuffix(s.text[:s.start], "/") &&
		!bothLabel().MatchString(s.text[max(s.start-16, 0):s.start]) ||
		startsWithAny(s.text[s.end:], "/")
	isWord := s.class != possible || len(s.name()) <= len("passwords")
	if !isPath && isWord && (!assigned || !startsWithAny(s.text[s.end:], `="`)) {
		if !assigned {
			c.linked(s)
			c.afterLabel(s)
		}
		if !assigned && s.class != possible {
			c.table(s.start, s.end, s.class)
		}
		c.near(s.start)
	}
	if !assigned {
		c.below(s.end, s.class)
	}
}

// linked reads "password X", "the token is X" and the like.
func (c *scan) linked(s setting) {
	m := englishLink().FindStringSubmatch(s.text[s.end:min(s.end+nearReach, len(s.text))])
	if m == nil {
		c.chineseValue(s, s.end)
		return
	}
	start := s.end + len(m[0])
	s.position = s.after(s.text, s.end, start)
	if start < len(s.text) && s.text[start] >= utf8.RuneSelf {
		c.chineseValue(s, start)
		return
	}
	if s.class == login || bothLabel().MatchString(s.text[max(s.start-16, 0):s.start]) {
		if c.secondOfTwo(s, start, s.class == password) {
			return
		}
	}
	if m[1] != "" && strings.EqualFold(s.name(), "passphrase") {
		words := severalWords().FindStringSubmatch(lineAt(s.text, start, nearReach))
		if words != nil && !slices.ContainsFunc(strings.Fields(words[1])[1:], proseWord().MatchString) {
			c.add(start, start+len(words[1]))
		}
	}
	value, quoted := s.spoken(start)
	word := value.of(s.text)
	if !s.class.hides(word) || isFlagWord(word) {
		return
	}
	ends := value.end+1 >= len(s.text) || startsWithAny(s.text[value.end:], "\n.,;") ||
		strings.HasPrefix(s.text[value.end:], " #")
	// As in redis.conf, .netrc and a Dockerfile.
	endsLine := ends && !startsWithAny(s.text[value.end:], ".,")
	isSetting := endsLine && (!isSecretWord(strings.ToLower(s.name())) && s.name() != "node-passwd" ||
		namesItsOwner().MatchString(s.text[lineStart(s.text, s.start, 64):s.start]))
	isDirective := m[1] == "" &&
		(s.opensLine() && ends || isSetting || s.name() == "requirepass" || s.name() == "masterauth")
	isAbout := strings.Contains(m[1], " for ") && !strings.Contains(m[1], " is") && !strings.HasSuffix(m[1], ":")
	isLabelled := strings.HasSuffix(m[1], ":")
	isStated := ends &&
		(isLabelled || strings.HasSuffix(m[1], " is") && len(word) >= 6 && !describes().MatchString(word))
	isMarked := isDirective || isStated || quoted && !isLabelled || m[1] != "" && passphrase().MatchString(word)
	isPlainPassword := isMarked && s.class == password && len(word) >= 4 &&
		isASCII(word) && !proseWord().MatchString(word) && !isPath(word)
	if (!isAbout || looksLikePassword(word)) && (isPlainPassword || mayBePassword(word)) {
		c.spans = append(c.spans, value)
	}
}

var (
	// The rest of a prompt or of a sentence, and then the last word of the line or of the sentence.
	longLabel = lazily(`^[^\n]{0,90}?(?::|=| is| was)[ \t]+["']?([!#-&(-\[\]-~]{6,}?)["']?(?:[.,]?$|[.,] | *[(（，。#])`)
	// A word that says what a password is like, and not what it is.
	describes = lazily(`(?:ed|ing|ly|ble|ive|ous|ent|ant|ary|ory)$|^` +
		oneOfWords(`strong simple complex random secure secret default shown given
			written longer shorter always neither either`) + `$`)
)

// afterLabel reads "Password for ops@host: X" and "the token that I used is X".
func (c *scan) afterLabel(s setting) {
	rest := lineAt(s.text, s.end, nearReach)
	if len(rest) == nearReach || !startsWithAny(rest, " ") || s.quote != 0 {
		return
	}
	if m := longLabel().FindStringSubmatchIndex(rest); m != nil {
		word := rest[m[2]:m[3]]
		isID := hexDigits.spells(word) || uuid().MatchString(word)
		if mayBePassword(word) && s.class.hides(word) && !isID && !digits.spells(word) &&
			!strings.Contains(word, Mask) && !strings.Contains(rest[:m[2]], Mask) {
			c.add(s.end+m[2], s.end+m[3])
		}
	}
}

// spoken reads a value in a sentence, whose punctuation may follow it.
func (s setting) spoken(start int) (value span, quoted bool) {
	if value, ok := s.quoted(start); ok {
		return value, true
	}
	value = s.word(start)
	if foreign := strings.IndexFunc(value.of(s.text), func(r rune) bool { return r >= utf8.RuneSelf }); foreign >= 0 {
		value.end = start + foreign
	}
	value.end = start + len(strings.TrimRight(value.of(s.text), ".,"))
	return value, false
}

// secondOfTwo reads "admin / X".
func (c *scan) secondOfTwo(s setting, start int, certain bool) bool {
	user := userFirst().FindString(lineAt(s.text, start, nearReach))
	if user == "" || looksLikePassword(strings.Trim(user, `"' /:|,`)) {
		return false
	}
	s.position = s.after(s.text, start, start+len(user))
	value, _ := s.spoken(start + len(user))
	word := value.of(s.text)
	isPlain := certain && strings.ContainsAny(user, "/:") && keyOrPath.hides(word) && !proseWord().MatchString(word)
	if isPlain || mayBePassword(word) && (certain || strings.ContainsAny(user, "/:") || looksLikePassword(word)) {
		c.spans = append(c.spans, value)
		return true
	}
	return strings.HasPrefix(s.text[start+len(user):], Mask)
}

// afterUser reads "root/X", "admin:X" and a list of hosts with a user and a password on each line.
func (c *scan) afterUser(s setting) {
	rest := s.text[s.end:]
	gap := len(rest) - len(strings.TrimLeft(rest, " \t/:,|"))
	if strings.HasPrefix(rest, `", "`) || strings.HasPrefix(rest, `', '`) ||
		strings.HasPrefix(rest, `","`) || strings.HasPrefix(rest, `','`) {
		gap = strings.IndexByte(rest[1:], rest[0]) + 1
	}
	if gap == 0 || gap > 16 || s.start > 0 && startsWithAny(s.text[s.start-1:], "/") {
		return
	}
	s.position = s.after(s.text, s.end, s.end+gap)
	value, _ := s.spoken(s.end + gap)
	word := value.of(s.text)
	if at := strings.LastIndexByte(word, '@'); at > 0 && strings.Contains(word[at:], ".") {
		return // a login, which has its own rule
	}
	isPair := strings.Trim(rest[:gap], " ") == "/" || rest[:gap] == ":"
	if looksLikePassword(word) && !strings.Contains(word, "=") ||
		isPair && mayBePassword(word) && !strings.ContainsAny(word, ":/") ||
		rest[:gap] == " / " && len(word) >= 6 && letters.spells(word) && !proseWord().MatchString(word) &&
			!commonWords[word] && classify(word) == harmless && !privilegedUsers[word] {
		c.spans = append(c.spans, value)
	}
}

// afterAccount reads "user alice X", where no word says that X is the password.
func (c *scan) afterAccount(s setting) {
	start := s.end + len(lineAt(s.text, s.end, 4)) - len(strings.TrimLeft(lineAt(s.text, s.end, 4), ": "))
	if start > s.end {
		user := userFirst().FindString(lineAt(s.text, start, nearReach))
		if value, _ := s.spoken(start + len(user)); user != "" && !strings.ContainsAny(user, `"'`) &&
			looksLikePassword(value.of(s.text)) && !strings.Contains(value.of(s.text), "=") {
			if name, secret, paired := strings.Cut(value.of(s.text), ":"); paired && isUserName(name) {
				value.start = value.end - len(secret)
			}
			c.spans = append(c.spans, value)
		}
	}
}
