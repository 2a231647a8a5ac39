package redact

import (
	"strings"
)

var (
	// What follows an @ that ends a login, up to another @: the rest of the URL, or the next item of a list.
	pastTheLogin = lazily(`^(?:(?:[\w-]+(?:\.[\w-]+)+|localhost)(?::\d+)?|[\w-]+:\d+)[/?,;&|)']|://`)
	portAndPath  = lazily(`^\d+(?:[/?,;]|$)`)
	urlUser      = lazily(`^(?:[\w.@%$+~*!\x{80}-\x{10ffff}-]|\\+[^\\/]|\[redacted\])*(?:/[\w.-]+)?:`)
	bareUser     = lazily(`(?:^|[=,(\['>]|[^\x00-\x7f]|\\[nt]|^-[a-zA-Z])((?:[\w.-]+\\+)?[\w.$-]+(?:@[\w.-]+)?)([:/])`)
	dialledHost  = lazily(`^(?:tcp\(|unix\(|\(|(?://)?[\w.-]+:\d{2,5}\b|\d+(?:\.\d+){3}\b)`)
)

// logins finds the passwords that stand before an @ and a host, with a scheme or without.
func (c *scan) logins() {
	const reach = 1 << 10
	text := c.text
	for done := 0; ; {
		at := strings.IndexByte(text[done:], '@')
		if at < 0 {
			return
		}
		at += done
		from := max(at-reach, done)
		from += strings.LastIndexAny(text[from:at], " \t\n\"") + 1
		limit := min(at+reach, len(text))
		if end := strings.IndexAny(text[at:limit], " \t\n\""); end >= 0 {
			limit = at + end
		}
		// A password may hold an @ itself, and so may a user's name.
		for {
			between, _, more := strings.Cut(text[at+1:limit], "@")
			if !more || pastTheLogin().MatchString(between) || strings.Contains(between, `\n`) {
				break
			}
			at += 1 + len(between)
		}
		if done = at + 1; at+1 < limit && !strings.HasPrefix(text[at:], "@sha256:") {
			c.login(from, at, text[at+1:limit])
		}
	}
}

func (c *scan) login(from, at int, host string) {
	field := c.text[from:at]
	scheme := 0
	for _, separator := range [...]string{"://", `:\/\/`} {
		if at := strings.LastIndex(field, separator); at >= 0 {
			scheme = max(scheme, at+len(separator))
		}
	}
	if scheme == 0 {
		c.bareLogin(from, field, host)
		return
	}
	info := field[scheme:]
	user := urlUser().FindString(info)
	switch secret := info[len(user):]; {
	case user == "":
		if len(info) >= 20 && isName(info) && (!strings.Contains(info, ".") || isOpaque(info)) {
			c.add(from+scheme, at) // a token in the user's place
		}
	case portAndPath().MatchString(secret) && !digits.spells(secret) &&
		(strings.Contains(user, ".") || !dialledHost().MatchString(host)):
		// It was a host and a port, with an @ in the path.
	case strings.Contains(secret, "',"), strings.Contains(secret, `\n`) && strings.Contains(user, "."):
		// It ran on into the next item of a list, or the next line.
	case token.hides(secret):
		c.add(at-len(secret), at)
	}
}

// bareLogin reads user:password@host, as a proxy variable or a DSN has it, and Oracle's user/password@host.
func (c *scan) bareLogin(from int, field, host string) {
	if !strings.ContainsAny(field, ":/") {
		return
	}
	m := bareUser().FindStringSubmatchIndex(field)
	if m == nil {
		return
	}
	user, secret := field[m[2]:m[3]], field[m[1]:]
	if !token.hides(secret) || commonWords[secret] && !strings.HasPrefix(host, "tcp(") ||
		user == "system" && field[m[4]] == ':' || user == "mailto" || strings.Contains(secret, `\n`) {
		return
	}
	isProxy := strings.Contains(strings.ToLower(field[:m[2]]), "proxy")
	if dialled := dialledHost().MatchString(host); field[m[4]] == ':' && (dialled || isProxy) ||
		looksLikePassword(secret) && (dialled || field[m[4]] == ':') {
		c.add(from+m[1], from+len(field))
	}
}

// passwordIn returns the part after the user's name in a value such as root:password.
func passwordIn(text string, value span, separators string) (span, bool) {
	at := strings.IndexAny(value.of(text), separators)
	if at < 0 {
		return span{}, false
	}
	user := text[value.start : value.start+at]
	value = span{start: value.start + at + 1, end: value.end}
	if secret := value.of(text); len(secret) > 2 && startsWithAny(secret, `"'`) && secret[len(secret)-1] == secret[0] {
		value = span{start: value.start + 1, end: value.end - 1}
	}
	return value, user != "system" && !strings.ContainsAny(user, " {(") &&
		!strings.HasPrefix(value.of(text), "//") && token.hides(value.of(text))
}
