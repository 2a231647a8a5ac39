package redact

import (
	"encoding/base64"
	"strings"
)

// kindInWord is zero for the bytes that part words in any syntax.
var kindInWord = func() [256]kinds {
	table := kindOfByte
	for i := range table {
		if table[i] == isOther || strings.IndexByte("\"'`\\,;:=()[]{}<>|", byte(i)) >= 0 {
			table[i] = 0
		}
	}
	return table
}()

var (
	// Labels of random strings that are not secret.
	publicLabel = lazily(`(?i)` + oneOf(`key is|pub(?:lic)?[ _-]?key`,
		oneOfWords(`(?:\b|_)id (?-i:ID|Id) uid ulid hash sum digest fingerprint
		sha\d* md5 \bh1 etag serial serialnumber s/n \bsn name nonce continue cali version
		peer ssh-\w+ nistp\d+ pod node host user image integrity
		bundle comment chain -[AjNXg] container sandbox layer volume disk device model block`)) +
		`\\*["']?\s*[:=]?\s*\\*["']?$`)
	// Calico's chains, LVM's IDs, SSH public keys, checksums, a certificate's PEM in base64, and Alibaba's hosts.
	publicWord = lazily(`^(?:cali|felix|LVM-|AAAA[BCE]|sha\d+-|LS0tLS1CRUdJTiB(?:DRVJU|QVUJM)|` +
		`\w{6}(?:-\w{4}){5}-\w{6}$|systemd-private-)|` +
		`(?:^|-)i[zZ][a-z0-9]{18,22}[zZ]`)
	// Kubernetes names an event after its object and the time in hexadecimal nanoseconds.
	eventSuffix    = lazily(`^1[0-9a-f]{15}$`)
	bootstrapToken = lazily(`(?:^|[^a-zA-Z0-9])([a-z0-9]{6})\.([a-z0-9]{16})(?:$|[^\w.-]|[.-](?:$|\W))`)
	groupedCode    = lazily(`^[0-9A-Z]{4,6}(?:-[0-9A-Z]{4,6}){3,}$`)
	// What shows the rest of a field to be syntax, and no part of a password.
	wordInField  = lazily(`[a-z]{3}|[A-Z_]{4}|^-|//|^:\d+$|\d\.\d`)
	rancherBytes = byteSetOf("bcdfghjklmnpqrstvwxz2456789")
)

// words finds the secrets that have no clue but their own characters.
func (c *scan) words(guess bool) {
	const shortest = 8
	text, public := c.text, 0
	for i := 0; i < len(text); i++ {
		start := i
		var all kinds
		for ; i < len(text) && kindInWord[text[i]] != 0; i++ {
			all |= kindInWord[text[i]]
		}
		if i-start < shortest {
			continue
		}
		if start > 0 && text[start-1] == '\\' && endsInEscape(text[:start]) {
			if start++; text[start-1] == 'u' {
				start += len("0000")
			}
		}
		word := text[start:i]
		if len(word) > len("abcdef.")+15 {
			c.tokens(start, word, all)
			if all&isLetter == isLetter {
				c.encoded(start, i)
			}
		}
		switch {
		case word == "-----BEGIN":
			public = publicBlockEnd(text, i)
		case !guess || start < public:
		case all&isLetter == isLetter && len(word) >= 12 && (all&isDigit != 0 || len(word) >= 20) &&
			isScrambled(word), all&(isSymbol|isDigit) == isSymbol|isDigit:
			c.guess(start, i)
		case all&isLetter == isLetter && (all&isDigit != 0 || i < len(text) && text[i] == '='):
			c.guessShort(start, i)
		case len(word) >= 16 && all&isDigit != 0 && all&isLetter != 0:
			c.guessOneCase(start, i)
		}
	}
}

// tokens finds those of kubeadm and of Rancher, which are all of one case.
func (c *scan) tokens(start int, word string, all kinds) {
	const secretLength, rancherLength = 16, 54
	for i := 0; all&isDigit != 0; {
		dot := strings.IndexByte(word[i:], '.')
		if dot < 0 {
			break
		}
		if i += dot + 1; alphanumerics.end(word, i)-i != secretLength {
			continue
		}
		from := max(i-len(" abcdef."), 0)
		m := bootstrapToken().FindStringSubmatch(word[from:min(i+secretLength+2, len(word))])
		if m != nil && strings.ContainsAny(m[1]+m[2], digitChars) && !eventSuffix().MatchString(m[2]) {
			c.add(start+i, start+i+secretLength)
		}
	}
	for i := 0; i+rancherLength <= len(word); {
		end := alphanumerics.end(word, i)
		if end-i == rancherLength && rancherBytes.spells(word[i:end]) {
			c.add(start+i, start+end)
		}
		i = end + 1
	}
}

// publicBlockEnd finds the end of a certificate or a public key in PEM, whose BEGIN ends at i.
func publicBlockEnd(text string, i int) int {
	label := lineAt(text, i, len(" CERTIFICATE"))
	if label != " CERTIFICATE" && !strings.Contains(label, "PUBLIC") {
		return 0
	}
	body := text[i:min(i+maxValue, len(text))]
	end := strings.Index(body, "-----END ")
	if end < 0 || strings.Contains(body[:end], "-----BEGIN") {
		return 0
	}
	return i + end
}

// guess masks a word that can hardly be anything but a secret.
func (c *scan) guess(start, end int) {
	text := c.text
	end = start + len(strings.TrimRight(text[start:end], "."))
	word := text[start:end]
	if startsWithAny(text[end:], "=") && strings.ContainsAny(word, "&?") {
		word = word[:strings.LastIndexAny(word, "&?")] // the next parameter's name
		end = start + len(word)
	}
	if looksGenerated(word) {
		if opensWithDirectory(word) || isCertificate(word) || publicWord().MatchString(word) {
			return
		}
		padded := end + len(text[end:]) - len(strings.TrimLeft(text[end:], "="))
		if !alphanumerics.at(text, padded) && padded-end <= 2 {
			end = padded
		}
	} else if !isSurelyPassword(word) || strings.HasPrefix(text[end:], ":~") || strings.HasPrefix(text[end:], ":/") {
		c.guessShort(start, end)
		return
	}
	if !c.isPublic(start) {
		c.spans = append(c.spans, widened(text, start, end))
	}
}

// guessOneCase knows a random string without both cases, as registration codes and some tokens are.
// Hexadecimal is left, since IDs are.
func (c *scan) guessOneCase(start, end int) {
	text := c.text
	end = start + len(strings.TrimRight(text[start:end], "."))
	word := text[start:end]
	isCode := capitals.at(word, digits.end(word, 0)) && (alphanumerics.spells(word) || groupedCode().MatchString(word))
	if !isCode && (len(word) < 20 || !alphanumerics.spells(word)) {
		return
	}
	plain := strings.ReplaceAll(word, "-", "")
	if !hexDigits.spells(plain) && isOpaque(plain) && !timeInName().MatchString(word) &&
		!publicWord().MatchString(word) && !c.isPublic(start) {
		c.spans = append(c.spans, span{start: start, end: end, guessed: true})
	}
}

func (c *scan) isPublic(start int) bool {
	return publicLabel().MatchString(c.text[lineStart(c.text, start, 32):start])
}

// widened takes in the pieces of a password that has punctuation in it, such as a comma or a bracket.
func widened(text string, start, end int) span {
	const longest = 40
	field := withoutPunctuation(text, span{start: wordBytes.start(text[:start], start), end: wordBytes.end(text, end)})
	label := labelled().FindString(text[min(field.start, start):start])
	if label != "" && !strings.ContainsAny(label, digitChars) {
		field.start += len(label)
	}
	if field.start > start || field.end < end || field.end-field.start > longest || endsInEscape(text[:field.start]) ||
		wordInField().MatchString(text[field.start:start]) || wordInField().MatchString(text[end:field.end]) {
		return span{start: start, end: end, guessed: true}
	}
	field.guessed = true
	return field
}

// guessShort knows a password in base64, and one that has a line to itself after its user's name.
func (c *scan) guessShort(start, end int) {
	text := c.text
	if start > 0 && text[start-1] == ':' && (end == len(text) || text[end] == '\n') {
		user := strings.TrimLeft(text[lineStart(text, start, maxLead):start-1], " \t-")
		if isUserName(user) && !publicLabel().MatchString(user) && looksLikePassword(text[start:end]) {
			c.spans = append(c.spans, span{start: start, end: end, guessed: true})
		}
	}
	for padding := 0; padding < 2 && startsWithAny(text[end:], "="); padding++ {
		end++
	}
	if end-start > maxRepeatedLength || (end-start)%4 != 0 || end-start < 12 ||
		!base64Bytes[text[start]] || text[start] == '/' {
		return
	}
	decoded, err := base64.StdEncoding.DecodeString(text[start:end])
	secret := strings.TrimSuffix(string(decoded), "\n")
	if err == nil && wordBytes.spells(secret) && mayBePassword(secret) {
		c.spans = append(c.spans, span{start: start, end: end, guessed: true})
	}
}

// isCertificate recognises DER in base64: a sequence in a sequence, where a private key has its version.
func isCertificate(word string) bool {
	head, _ := base64.StdEncoding.DecodeString(word[:8])
	return len(head) > 4 && head[0] == 0x30 && head[1] == 0x82 && head[4] == 0x30 && len(word) > 200
}
