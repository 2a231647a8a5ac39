package redact

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// class says what a setting holds, going by its name.
type class int

const (
	harmless     class = iota
	password           // anything, spaces included
	token              // one word
	keyOrPath          // key material, or the file that holds it
	secretOrName       // a secret, or the name of a Secret object
	login              // an encoded user and password, or a switch
)

var (
	// Values that reveal nothing: switches, nulls, references and placeholders.
	notSecret = lazily(`^(?:(?i:\*?true|\*?false|null|nil|none|~)|\*+|<[^<>]*>|\$[A-Z_]+\d?[A-Z_]*|\$\{\w+\}|\$\(.*|\{\{.*|&\w+\{.*)?$`)
	filePath  = lazily(`^(?:~|\.{1,2})?/[\w./@-]*$|^[\w./-]+\.(?:pem|key|json)$`)
	// Perhaps with its namespace. A long run without a separator is not a name anyone chose.
	objectName = lazily(`^[a-z0-9]{1,23}(?:[./-]+[a-z0-9]{1,63})*$`)
)

// How the names of each class end, without their separators.
var (
	passwordNames = []string{"password", "passwd", "passphrase"}
	tokenNames    = []string{
		"token", "secretkey", "accesskey", "accesskeyid", "accesskeysecret", "apikey", "certificatekey", "encryptionkey", "keydata",
		"accountkey", "clientsecret", "clustersecret", "sharedsecret", "tokensecret", "psk", "amzsignature", "amzcredential",
	}
	keyNames = []string{"privatekey", "sshkey", "tlskey", "dockerconfig", "dockerconfigjson", "dockercfg"}

	// suspectEndings turns nearly every name away before it is copied.
	suspectEndings = func() map[[3]byte]bool {
		endings := make(map[[3]byte]bool)
		for _, name := range slices.Concat(passwordNames, tokenNames, keyNames, []string{"pass", "pwd", "secret", "auth"}) {
			endings[ending(name)] = true
		}
		return endings
	}()
)

func ending(name string) (letters [3]byte) {
	for i, n := len(name)-1, 0; i >= 0 && n < len(letters); i-- {
		if isAlphanumeric(name[i]) {
			letters[n], n = lowerByte(name[i]), n+1
		}
	}
	return letters
}

// classify goes by how a name ends, so that token-file and secretName are harmless.
func classify(name string) class {
	if !suspectEndings[ending(name)] {
		return harmless
	}
	lower := strings.ToLower(strings.TrimLeft(name, "-"))
	joined := strings.Map(dropSeparator, lower)
	endsWith := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(joined, s) })
	}
	lastWord := lower[strings.LastIndexAny(lower, "-_.")+1:]
	switch {
	case joined == "nopasswd": // a sudoers tag
		return harmless
	case endsWith(passwordNames...), lastWord != lower && (lastWord == "pass" || lastWord == "pwd"):
		return password
	case endsWith(tokenNames...):
		return token
	case endsWith(keyNames...), (lower == "pass" || lower == "pwd") && name != "PASS": // a shell's PWD is a path
		return keyOrPath
	case strings.HasSuffix(name, "_SECRET"):
		return token
	case endsWith("secret"):
		return secretOrName
	case lastWord == "auth":
		return login
	default:
		return harmless
	}
}

func dropSeparator(r rune) rune {
	if r == '-' || r == '_' || r == '.' {
		return -1
	}
	return r
}

// hides reports whether value, given to a setting of this class, is a secret.
func (c class) hides(value string) bool {
	if c == harmless || notSecret().MatchString(value) {
		return false
	}
	switch c {
	case keyOrPath:
		return !filePath().MatchString(value)
	case secretOrName:
		return !objectName().MatchString(value) && !filePath().MatchString(value) && !strings.Contains(value, " ")
	case login:
		return isEncodedLogin(value) || looksRandom(value)
	default:
		return true
	}
}

func isSecretFlag(arg string) bool {
	return strings.HasPrefix(arg, "-") && isName(arg) && classify(arg) != harmless
}

// looksRandom tells a credential from the next word of a sentence.
func looksRandom(word string) bool {
	if len(word) < 6 || !isASCII(word) || strings.Contains(word, " ") || strings.Contains(word, "://") ||
		strings.HasSuffix(word, ":") || filePath().MatchString(word) {
		return false
	}
	return strings.ContainsAny(word, "0123456789!@#$%^&*+") || len(word) >= 24 && !strings.ContainsAny(word, ".-_")
}

// isEncodedLogin recognises base64 of "user:password".
func isEncodedLogin(value string) bool {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "="))
	text := string(decoded)
	return err == nil && utf8.ValidString(text) && strings.Index(text, ":") > 0 && !strings.ContainsFunc(text, unicode.IsControl)
}
