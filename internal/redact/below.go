package redact

import (
	"slices"
	"strings"
)

var (
	// A line that is one word: perhaps an item of a list, quoted, or with a remark after it.
	loneWord = lazily(`^\s*(?:[-*•] +|\d+[.)] +|` +
		`answer: )?["']?([!#-&(-\[\]-~]+?)(?:\\[rn])?["']?[,;]?(?: +[#(<].*| *[^\x00-\x7f].*)?$`)
	// A line after which a secret is printed or typed.
	printingCommand = lazily(
		`(?i)base64 +(?:-d|--decode)|base64decode|@base64d|FromBase64String|openssl rand|urandom|pwgen|` +
			`\b(?:cat|more|less|head|tail|type|Get-Content) +(?:-\S+ +)*\S*(?:token|` +
			`pass|secret|pwd|cred|key)\S*\s*(?:[;&|].*)?$|` +
			`\b(?:echo|printenv) +(?:-n )?"?\$?\{?\w*(?:token|pass|secret|pwd|key)|` +
			`(?:jsonpath|template)[= ].*\.data|-field[= ]|` +
			`token (?:create|generate)|create token|certs certificate-key|get-(?:auth-)?key|` +
			`print-key|get-login-password|chpasswd|--password-stdin.*<<`)
	// Each of its alternatives has one of these.
	printingClues = strings.Split("base64|openssl rand|urandom|pwgen|cat |more |less |"+
		"head |tail |type |get-content |echo |printenv |.data|-field|"+
		"token create|token generate|create token|-key|get-login-password|chpasswd|--password-stdin", "|")
	asksForSecret = lazily(`(?i)^[^\n.,]{0,60}:\s*["']?$|^["']?(?: ?= ?\\?)?$`)
	// A line between a name and its secrets: a fence, a rule, a bracket, or one of cloud-init's settings.
	filler = lazily("^\\s*(?:```\\w*|~~~|[-=]{3,}|[\\[{(]|\\[?/?code\\]?|(?:list|users):(?: \\|-?)?|expire: \\w+)$")
	// A shell's prompt, which follows on the same line when a program's output has no newline.
	prompt = lazily(`(?:\[[\w.-]+@[^\]]+\]|@[\w.-]+[: ][~/][^ ]*(?: ?)|(?:ba|z|a)?sh-[\d.]+|` +
		`(?:PS )?[A-Z]:\\[^>]*|/[\w/-]* )[#$%>](?: |$)|[%⏎]$|➜ |❯ `)
	// An entry of a Secret, as a template or jq prints it.
	printedEntry = lazily(`^\s*"?[\w.-]+"?(?:: +| ?= ?|\t)"?([^\s"\\]+)"?,?$`)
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
	above := text[lineStart(text, from, maxWidth) : from+len(rest)]
	for n := 0; n < maxLines && at < len(text); n++ {
		line := lineAt(text, at, maxWidth)
		start := at
		if at += len(line) + 1; !mayBeLoneWord(line) {
			return
		} else if filler().MatchString(line) {
			continue
		}
		prints := c.printsSecret(above)
		if prints {
			line = withoutPrompt(line, above)
		}
		m := loneWord().FindStringSubmatchIndex(line)
		var entry []int
		if prints {
			entry = printedEntry().FindStringSubmatchIndex(line)
		}
		if entry != nil && strings.Trim(line[entry[2]:entry[3]], "=") != "" {
			if mayBePassword(line[entry[2]:entry[3]]) && !publicLabel().MatchString(line[:entry[2]]) {
				c.add(start+entry[2], start+entry[3])
			}
			if m == nil || !mayBePassword(line) ||
				isName(strings.TrimRight(line[:entry[2]], "=")) && !looksRandom(line[:entry[2]]) {
				continue
			}
		}
		if m == nil {
			return
		}
		word := span{start: start + m[2], end: start + m[3]}
		user, secret, paired := strings.Cut(word.of(text), ":")
		if paired && isUserName(user) &&
			(secret == Mask || mayBePassword(secret) && !strings.Contains(secret, "/") ||
				strings.Contains(above, "chpasswd") && secret != "") {
			c.add(word.end-len(secret), word.end)
			continue
		}
		isFirst := n == 0 && !strings.Contains(line[:m[2]], "- ")
		if word.of(text) != Mask &&
			!isSecretLine(word.of(text), above, of, isFirst, asksForSecret().MatchString(rest), prints) {
			return
		}
		c.spans, c.belowEnd = append(c.spans, word), from+len(rest)
	}
}

func (c *scan) printsSecret(line string) bool {
	if line != c.judged {
		lower := foldCase(line)
		hasClue := slices.ContainsFunc(printingClues, func(clue string) bool { return strings.Contains(lower, clue) })
		c.judged, c.prints = line, hasClue && printingCommand().MatchString(line)
	}
	return c.prints
}

// isSecretLine asks less of a word the more the line above asks for a secret or prints one.
func isSecretLine(word, above string, of class, isFirst, asks, prints bool) bool {
	isRow := strings.Contains(word, ",") && strings.Contains(above, ",") && !prints
	if isRow || strings.HasSuffix(word, ":") || strings.Contains(word, "://") ||
		strings.Contains(word, "</") || strings.Contains(word, Mask) || isFlagWord(word) ||
		!prints && labelled().MatchString(word) && strings.Contains(strings.TrimRight(word, "="), "=") {
		return false
	}
	if looksLikePassword(word) || (asks && of != possible || prints) && mayBePassword(word) || asks && isOpaque(word) {
		return true
	}
	return isFirst && (prints || asks && of == password) &&
		len(word) >= 6 && (isName(word) || prints && !isPath(word)) &&
		!proseWord().MatchString(word) && !commonWords[strings.ToLower(word)] && !isWellFormed(word) &&
		word[0] != '-' && (prints || classify(word) == harmless)
}

func isUserName(word string) bool {
	return len(word) <= 32 && smallLetters.at(word, 0) && isName(word) &&
		kindsIn(word)&isCapital == 0 && !looksLikePassword(word)
}

// withoutPrompt cuts the next prompt off a program's output. The line above shows where the prompt starts.
func withoutPrompt(line, above string) string {
	own, _, _ := strings.Cut(trimBlanksLeft(above), " ")
	if user, _, isLogin := strings.Cut(own, "@"); isLogin {
		own = user + "@"
	}
	if at := strings.LastIndex(line, own); at >= 0 && (strings.ContainsAny(own, "@#$%>") || !isASCII(own)) &&
		(len(own) > 1 || at+1 == len(line) || line[at+1] == ' ') {
		return line[:at]
	}
	if m := prompt().FindStringIndex(line); m != nil {
		return line[:m[0]]
	}
	return line
}

// mayBeLoneWord spares most lines the cost of the patterns.
func mayBeLoneWord(line string) bool {
	line = trimBlanksLeft(line)
	first, rest, _ := strings.Cut(line, " ")
	if len(first) <= len("12.") || strings.HasSuffix(first, ":") {
		first, rest, _ = strings.Cut(trimBlanksLeft(rest), " ")
	}
	rest = trimBlanksLeft(rest)
	return rest == "" || startsWithAny(rest, "#(<$%") || strings.ContainsAny(first, "@#$%>") ||
		nameBytes.at(first, 0) && !isASCII(first+rest[:1])
}

// printed reads what a command prints that names no secret itself, such as base64 -d.
func (c *scan) printed(i int) int {
	end := i + len(lineAt(c.text, i, maxWidth))
	if c.printsSecret(c.text[lineStart(c.text, i, maxWidth):end]) {
		c.below(i, token)
	}
	return end
}
