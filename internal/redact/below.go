package redact

import (
	"strings"
)

var (
	// A line that is one word: perhaps an item of a list, quoted, with a remark, or with the next prompt stuck to it.
	loneWord = lazily(`^\s*(?:[-*•] +|\d+[.)] +|(?:send|send --|answer:) )?["']?([!#-&(-\[\]-~]+?)(?:\\[rn])?["']?[,;]?` +
		`(?:\[[\w.-]+@[^\]]+\][#$].*|(?:root|ubuntu|admin|ops|user|rancher|deploy)@[\w.-]+:[~/].*| +[#(<].*| *[^\x00-\x7f].*)?$`)
	// A line after which a secret is printed or typed.
	printsSecret = lazily(`(?i)base64 +(?:-d|--decode)|base64decode|\b(?:cat|more|less|head|tail) +\S*(?:token|pass|secret|pwd|cred|key)[\w.-]*\s*(?:;.*)?$|openssl rand|` +
		`\b(?:echo|printenv) +"?\$?\{?\w*(?:token|pass|secret|pwd|key)|jsonpath=\S*\.data|token (?:create|generate)|create token|get-(?:auth-)?key|print-key`)
	asksForSecret = lazily(`(?i)^[^\n.,]{0,60}:\s*["']?$|^["']?(?: ?= ?\\?)?$`)
	filler        = lazily("^\\s*(?:```\\w*|~~~|[-=]{3,}|[\\[{(]|\\[?/?code\\]?|list: \\|)$")
)

// below reads the lines of one word under a line that speaks of a secret.
func (c *scan) below(from int, of class) {
	const maxLines = 12
	text := c.text
	if from < c.belowEnd {
		return
	}
	rest := lineAt(text, from, maxWidth)
	at := from + len(rest) + 1
	if len(rest) == maxWidth {
		c.belowEnd = at
		return
	}
	for n := 0; n < maxLines && at < len(text); n++ {
		line := lineAt(text, at, maxWidth)
		start := at
		if at += len(line) + 1; !mayBeLoneWord(line) {
			return
		} else if filler().MatchString(line) {
			continue
		}
		m := loneWord().FindStringSubmatchIndex(line)
		if m == nil {
			return
		}
		word := line[m[2]:m[3]]
		if user, secret, paired := strings.Cut(word, ":"); paired && smallLetters.spells(user) && (secret == Mask || mayBePassword(secret) && !strings.Contains(secret, "/")) {
			word, m[2] = secret, m[2]+len(user)+1
		}
		if word == Mask {
			continue
		}
		asks := asksForSecret().MatchString(rest)
		prints := printsSecret().MatchString(text[lineStart(text, from, maxWidth):from] + rest)
		isPlain := n == 0 && len(word) >= 6 && (isName(word) || passphrase().MatchString(word)) && !proseWord().MatchString(word) && !commonWords[word] && classify(word) == harmless &&
			!isWellFormed(word) && word[0] != '-' && !strings.Contains(line[:m[2]], "- ")
		switch {
		case strings.HasSuffix(word, ":"), strings.Contains(word, "://"), strings.Contains(word, "</"), strings.Contains(word, Mask), strings.Contains(word, ",") && strings.Contains(text[lineStart(text, from, maxLead):from]+rest, ","),
			labelled().MatchString(word) && strings.Contains(strings.TrimRight(word, "="), "=") && !prints, isFlagWord(word):
			return
		case looksLikePassword(word), (asks && of != possible || prints) && mayBePassword(word), asks && isOpaque(word), isPlain && (prints || asks && of == password && !commonWords[strings.ToLower(word)]):
			c.add(start+m[2], start+m[3])
			c.belowEnd = from + len(rest)
		default:
			return
		}
	}
}

// mayBeLoneWord spares most lines the cost of the pattern.
func mayBeLoneWord(line string) bool {
	line = trimBlanksLeft(line)
	first, rest, _ := strings.Cut(line, " ")
	if len(first) <= len("list:") {
		first, rest, _ = strings.Cut(strings.TrimPrefix(rest, "-- "), " ")
	}
	rest = trimBlanksLeft(rest)
	return rest == "" || startsWithAny(rest, "#(<") || strings.Contains(first, "@") || nameBytes.at(first, 0) && !isASCII(first+rest[:1])
}
