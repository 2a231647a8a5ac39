package redact

import (
	"strings"
)

// These tests go by a word's look alone. The less its surroundings say, the stricter the one that is used:
// looksRandom, mayBePassword, looksLikePassword, and last isSurelyPassword and looksGenerated.

const passwordSymbols = "!@#$%^&*?+~"

var (
	// Terms whose digits and capitals say nothing of a password.
	technicalTerms = wordSet(`k0 k3 k8 k9 rke1 rke2 ip4 ip6 ipv4 ipv6 pv4 pv6 x509 sha1
		sha224 sha256 sha384 sha512 md5 base32 base64 utf8 utf16 ed25519
		oauth2 auth2 aes128 aes256 rsa2048 rsa4096 rs256 hs256 es256 amd64 arm64 aarch64 x86
		int32 int64 uint32 uint64 float64 s3 ec2 log4 neo4 rfc3339 rfc1123`)
	// These are with a number of one or two digits.
	numberedTerms = wordSet(`v alpha beta centos ubuntu debian rhel rocky kylin windows win
		python java jdk mysql tls tlsv pkcs http ext nfs tcp udp eth ens overlay
		master worker node host server agent etcd cluster user test vm`)
	// Words with a form of their own.
	wellFormed = lazily(`^` + oneOf(
		`[vV]?\d+(?:[.:/-]\d+)+(?:[-+~T][\w.:+-]*)?`,                     // a version, an address or a time
		`\d\d[-/][A-Z][a-z]{2}[-/]\d{4}\S*`,                              // a date
		`(?:\d+(?:\.\d+)?(?:[nuµm]?s|[mhd%]|[kKMGT]i?[Bb]?))+`,           // a duration or a size
		`0x[0-9a-fA-F]+|sha\d+[:-].*`,                                    // a pointer or a digest
		`\w+://.*|/[a-z]{3,}[/,].*|[A-Za-z]+>?:\d{2,5}`,                  // a URL, a path or a port
		`(?:[\w.+-]+@)?(?:[\w*-]+\.)+(?:[a-z]{2,12}|\d{1,3})(?:[:/].*)?`, // a domain or a mailbox
		`[a-z][\w.-]*@[a-zA-Z][a-z]*(?:[\w.]*-[\w.-]*|\d{0,2})(?::.*)?`,  // user@host
		`i[zZ][a-z0-9]{18,22}[zZ]`,                                       // a host in Alibaba's cloud
		`[\w.-]+(?:/[a-z][\w.-]*)+:[\w.-]+`,                              // an image
		`--?[a-z][a-z0-9-]*(?:=.*)?|\$\{?[A-Za-z_]+\d?[A-Z_]*\}?`,        // a flag or a variable
		`(?:ba|z)?sh-[\d.]+[#$]|[\w.-]+:~\S*|\[[a-z][a-z_.-]*\]`,         // a prompt or a section
		`[*&]?(?:\w+\.)+[A-Z][A-Za-z]+|[\w./-]+[\[({].*[\])}]|map\[.*`,   // a type, a call or a map
		`\S+\.(?:go|py|java):\d+`,                                        // a place in the source
		`.*(?:\]\(|\{\{|\}\}|<[a-z]+>).*|(?:Ctrl|Alt|Shift)\+.*`,         // a link, a template or a key
		`(?:k[38]s|rke2|rancher|kubernetes|etcd)#\d+`,                    // an issue
	) + `$`)
	uuid = lazily(`^[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
	// Escapes of a URL, of rsyslog and of Go's fmt.
	escapedByte = lazily(`%[0-9A-F]{2}|%[23][a-f]|#01[0-5]|%![a-z]|(?:[Ii]ssue|[Bb]ug|[Bb]uild|PR)#\d+`)
)

// looksRandom tells a credential from the next word of a sentence.
func looksRandom(word string) bool {
	if len(word) < 6 || !isASCII(word) || strings.Contains(word, " ") ||
		strings.Contains(word, "://") || strings.HasSuffix(word, ":") {
		return false
	}
	return (strings.ContainsAny(word, digitChars+"!@#$%^&*+") ||
		len(word) >= 24 && !strings.ContainsAny(word, ".-_") || looksGenerated(word)) && !isPath(word)
}

// mayBePassword also rules out addresses, versions and the names of objects.
func mayBePassword(word string) bool {
	if !looksRandom(word) || notSecret().MatchString(word) {
		return false
	}
	if isOpaque(word) {
		return true
	}
	isObject := strings.ContainsAny(word, "-./") &&
		kindsIn(word)&(isCapital|isSymbol) == 0 && objectName().MatchString(word)
	return !isObject && strings.ContainsAny(withoutTerms(strings.TrimRight(word, "!?")), digitChars+passwordSymbols) &&
		!isWellFormed(word)
}

func isWellFormed(word string) bool {
	if letters.at(word, 0) && word[0] != 'i' && alphanumerics.spells(word) {
		return false // the usual case, without the pattern's cost
	}
	return wellFormed().MatchString(word)
}

func withoutEscapes(word string) string {
	if !strings.ContainsAny(word, "%#") {
		return word
	}
	return escapedByte().ReplaceAllString(word, "")
}

// withoutTerms drops the digits of such words as K8s, v1.30 and Master01.
func withoutTerms(word string) string {
	var rest []byte
	done := 0
	for i := 0; i < len(word); i++ {
		if !digits[word[i]] {
			continue
		}
		end, stemEnd := digits.end(word, i), i
		if i > 0 && startsWithAny(word[i-1:], "-_.") {
			stemEnd--
		}
		lastWord := smallLetters.start(word, stemEnd)
		if capitals.at(word, lastWord-1) {
			lastWord--
		}
		for _, start := range [...]int{letters.start(word, stemEnd), lastWord} {
			stem := strings.ToLower(word[start:stemEnd])
			if technicalTerms[stem+word[i:end]] ||
				numberedTerms[stem] && end-i <= 2 && (len(stem) > 1 || !digits.at(word, start-1)) {
				for startsWithAny(word[end:], ".") && digits.at(word, end+1) {
					end = digits.end(word, end+1)
				}
				rest, done = append(rest, word[done:i]...), end
				break
			}
		}
		i = end
	}
	if done == 0 {
		return word
	}
	return string(rest) + word[done:]
}

// looksLikePassword asks for the mix of characters that password rules demand.
func looksLikePassword(word string) bool {
	if len(word) < 6 || len(word) > maxProseWord {
		return false
	}
	kinds := kindsIn(word)
	if kinds&isOther != 0 || kinds&isLetter == 0 || kinds&isSymbol == 0 && kinds&isLetter != isLetter {
		return false
	}
	if looksGenerated(word) {
		return !opensWithDirectory(word)
	}
	if kinds&(isDigit|isSymbol) == 0 || !mayBePassword(word) || strings.Count(word, "/") > 1 {
		return false
	}
	kinds = kindsIn(strings.TrimLeft(withoutTerms(withoutEscapes(word)), "*&$"))
	mixed, numbered := kinds&isLetter == isLetter, kinds&isDigit != 0
	return mixed && numbered && !timeInName().MatchString(word) ||
		kinds&isSymbol != 0 &&
			(numbered || mixed && strings.ContainsAny(strings.TrimRight(word, "!?"), passwordSymbols))
}

var timeInName = lazily(`\d\dT\d\d|\d[KMGT]i\b`)

// isSurelyPassword needs no word such as "password" nearby: names and IDs have no such symbols.
func isSurelyPassword(word string) bool {
	core := strings.TrimLeft(word, "*&$#@%")
	kinds := kindsIn(core)
	if len(word) < 8 || len(word) > 64 || kinds&(isSymbol|isDigit) != isSymbol|isDigit || strings.Contains(word, "/") {
		return false
	}
	core = withoutEscapes(core)
	symbols := len(core) - len(strings.Map(func(r rune) rune { return dropIn("!@#$%^&*", r) }, core))
	if user, host, _ := strings.Cut(core, "@"); symbols == 1 && host != "" &&
		(strings.ContainsAny(host, ".-") || user == strings.ToLower(user) && letters.at(host, 0) ||
			len(host) >= 7 && hexDigits.spells(host) && !digits.spells(host)) {
		return false // a login, a unit, or Java's name for an object
	}
	return symbols > 0 && (symbols > 1 && !strings.Contains(core, ".") || kindsIn(core)&isLetter == isLetter) &&
		strings.Count(core, ".") < 2 && looksLikePassword(word)
}

func dropIn(set string, r rune) rune {
	if strings.ContainsRune(set, r) {
		return -1
	}
	return r
}

// looksGenerated recognises a random string of both cases, by how often its kind of character
// changes and how little of it could be words.
func looksGenerated(word string) bool {
	return isScrambled(word) && (len(word) > 40 || isScrambled(withoutTerms(word)) && !isWellFormed(word))
}

func isScrambled(word string) bool {
	length, turns, wordy, numbered := 0, 0, 0, false
	for start := 0; start < len(word); {
		end := alphanumerics.end(word, start)
		part := word[start:end]
		if start = end + 1; len(part) < 4 || kindsIn(part[1:])&isLetter != isLetter {
			continue
		}
		length += len(part)
		for i := 0; i < len(part); {
			from := i
			if digits[part[i]] {
				i, numbered = digits.end(part, i), true
			} else {
				small := capitals.end(part, i)
				i = smallLetters.end(part, small)
				if i-small >= 3 && strings.ContainsAny(part[max(small-1, from):i], "aeiouyAEIOU") {
					wordy += i - max(small-1, from)
				}
			}
			turns++
		}
	}
	return (length >= 20 || numbered && length >= 12) && 4*turns > length && 2*wordy < length
}

// isOpaque recognises any random string, also in hexadecimal or of one case. IDs look the same.
func isOpaque(word string) bool {
	if len(word) < 12 {
		return false
	}
	if len(word) >= 16 && hexDigits.spells(word) && !digits.spells(word) ||
		len(word) == 36 && uuid().MatchString(word) {
		return true
	}
	if kindsIn(word)&isOther != 0 {
		return false
	}
	last := word[alphanumerics.start(word, len(word)):]
	turns := 0
	for i := 1; i < len(last); i++ {
		if digits[last[i]] != digits[last[i-1]] {
			turns++
		}
	}
	if (len(last) == len(word) || len(last) >= 20 && isName(word)) && turns >= 4 && !isWellFormed(word) {
		return true
	}
	return looksGenerated(word) && !opensWithDirectory(word)
}

// opensWithDirectory tells a path or a URL from base64 with slashes.
func opensWithDirectory(word string) bool {
	first, _, nested := strings.Cut(strings.TrimLeft(word, "~./"), "/")
	return strings.Contains(word, "://") || strings.HasPrefix(word, "//") && strings.Contains(first, ".") ||
		nested && len(first) >= 3 && kindsIn(first)&isCapital == 0 &&
			(word[0] == '/' || strings.Contains(first, ".") || len(first) >= 6)
}

// kinds is a set of kinds of character.
type kinds uint8

const (
	isSmall kinds = 1 << iota
	isCapital
	isDigit
	isSymbol
	isPunctuation
	isOther

	isLetter = isSmall | isCapital
)

var kindOfByte = func() (table [256]kinds) {
	for i := range table {
		switch b := byte(i); {
		case smallLetters[b]:
			table[i] = isSmall
		case capitals[b]:
			table[i] = isCapital
		case digits[b]:
			table[i] = isDigit
		case strings.IndexByte(passwordSymbols, b) >= 0:
			table[i] = isSymbol
		case '!' <= b && b <= '~':
			table[i] = isPunctuation
		default:
			table[i] = isOther
		}
	}
	return table
}()

func kindsIn(word string) (all kinds) {
	for i := range len(word) {
		all |= kindOfByte[word[i]]
	}
	return all
}
