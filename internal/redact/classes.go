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
	login              // a user and a password, perhaps encoded, or a switch
	account            // a user, perhaps with a password after a colon
	possible           // a secret if it looks like one
)

var (
	// Values that reveal nothing.
	notSecret = lazily(`^` + oneOf(
		`(?i:\*?true|\*?false|null|nil|none|~|yes|no)|0|0\.0`,     // a switch or a null
		`\*+|<[^<>]*>|\[redacted(?::\w+)?\]`,                      // a placeholder
		`\$[A-Z_]+\d?[A-Z_]*|\$[a-z_]+|\$\{\w+\}|\{\{.*|&\w+\{.*`, // a reference
		`\$\(.*|`+"`(?:cat|openssl|head|kubectl|kubeadm)\\b.*",    // a command's output
		`/(?:etc|var|run|opt|root|home)/[\w./-]+`,                 // the file that holds it
		`<[^<>]*>\s+Optional: \w+|<set|\d+ bytes`,                 // what kubectl describe prints
		`[#=|\\]|<<.*`, // syntax
	) + `?$`)
	filePath = lazily(`^(?:~|\.{1,2})?/[\w./@-]*$|^[\w./-]+\.(?:pem|key|json|crt|txt|yaml|yml|conf|go|sh|md|log|toml)$`)
	// Perhaps with its namespace. A long run without a separator is not a name anyone chose.
	objectName = lazily(`^[a-z0-9]{1,23}(?:[./-]+[a-z0-9]{1,63})*$`)
)

// How the names of each class end, without their separators.
var (
	passwordNames = strings.Fields(`password passwd passphrase passcode passwort
		pasword passowrd passwrod pswd requirepass masterauth rootpw bindpw
		rediscliauth storepass keypass sshpass dbpass userpass adminpass
		rootpass authpass dbpwd userpwd adminpwd rootpwd`)
	tokenNames = strings.Fields(
		`token secretkey accesskey accesskeyid accesskeysecret apikey certificatekey encryptionkey keydata accountkey
		clientsecret clustersecret sharedsecret tokensecret appsecret apisecret jwtsecret
		corpsecret cookiesecret sessionsecret secretid secretkeybase
		regcode registrationcode registrationkey activationcode activationkey
		licensecode productkey subscriptionkey accesscode authcode
		authorizationcode recoverycode recoverykey backupcode invitecode joincode joinkey
		enrollmentkey integrationkey deploykey agentkey sharedkey gossipkey
		routingkey psk presharedkey amzsignature amzcredential authkey masterkey licensekey
		unsealkey signingkey encryptkey adminkey userkey tokenvalue`)
	keyNames = strings.Fields(`privatekey sshkey tlskey dockerconfig dockerconfigjson dockercfg`)
)

// The words of a name, as its separators and capitals part them.
var (
	passwordWords = wordSet(`pass pwd pw psw passw mima`)
	loginWords    = wordSet(`auth authorization cred creds credential credentials login userpass`)
	accountWords  = wordSet(`user username users account`)
	possibleWords = wordSet(`key keys sk ak salt pin otp totp jwt bearer hmac sig
		signature sign cookie session sessionid jsessionid sess ticket
		community license encrypt seed pat tok passwords tokens secrets appkey`)
	// A name that ends in one of these says something about a secret, and does not hold it.
	aboutWords = wordSet(`file files path dir name names ref url uri endpoint type
		ttl length size policy mode method enabled stdin id uid namespace
		expiration expiry timeout version issuer audience audiences header field provider
		selector format algorithm user username at time hash`)
	// A flag that begins with one of these takes no value.
	switchWords = wordSet(`ask no show skip with print use enable disable allow generate prompt`)
	// A key or a pass that follows one of these is no secret.
	publicWords = wordSet(`public pub topology label cache sort primary foreign
		partition gpg host object proxy fastcgi uwsgi grpc first second`)

	secretStems = strings.Fields(
		`pass pasw pwd psw token secret key auth cred login user account psk dockerc mima salt otp jwt bearer hmac sig
		cookie sess ticket community license encrypt seed pin code admin root`)
)

// nameClues are found in every name that is not harmless.
func nameClues() []string {
	clues := slices.Clone(secretStems)
	for _, short := range []string{"pw", "sk", "ak", "pat", "tok"} {
		for _, next := range " \t\n=:\"'\\>)" {
			clues = append(clues, short+string(next))
		}
	}
	return clues
}

// nameWords parts a name at its separators and capitals, and drops its numbers.
func nameWords(name string, words []string) []string {
	lower := strings.ToLower(name)
	for i := 0; i < len(name) && len(lower) == len(name); {
		end := capitals.end(name, i)
		if end-i > 1 && smallLetters.at(name, end) {
			end--
		} else {
			end = smallLetters.end(name, end)
		}
		if end > i {
			words = append(words, lower[i:end])
		}
		i = max(end, i+1)
	}
	return words
}

// classify goes by how a name ends, so that token-file and secretName are harmless.
func classify(name string) class {
	const longestName = 128
	if len(name) > longestName || strings.IndexByte(name, ' ') >= 0 {
		return harmless
	}
	words := nameWords(name, make([]string, 0, 8))
	if len(words) == 0 {
		return harmless
	}
	joined, last := strings.Join(words, ""), words[len(words)-1]
	endsWith := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(joined, s) })
	}
	isVariable := len(words) > 1 && name == strings.ToUpper(name)
	switch {
	case joined == "nopasswd", name == "PASS", name == "OLDPWD": // a sudoers tag, a test's result, a directory
		return harmless
	case len(words) > 1 && (name[0] == '-' && switchWords[words[0]] ||
		publicWords[words[len(words)-2]] && (last == "key" || last == "pass" && !isVariable)):
		return harmless
	case endsWith(passwordNames...), len(words) > 1 && passwordWords[last]:
		return password
	case endsWith(tokenNames...), isVariable && (last == "secret" || last == "sk"):
		return token
	case endsWith(keyNames...), passwordWords[last]: // a shell's PWD is a path
		return keyOrPath
	case endsWith("secret"):
		return secretOrName
	case loginWords[last]:
		return login
	case accountWords[last]:
		return account
	case possibleWords[last], joined == "code", endsWith("key", "pwd", "pass") && len(last) > len("bypass"):
		return possible
	case (!aboutWords[last] || endsWith("passwordhash")) && slices.ContainsFunc(words, isSecretWord):
		return possible
	default:
		return harmless
	}
}

func isSecretWord(word string) bool {
	return passwordWords[word] || slices.Contains(passwordNames, word) || word == "token" ||
		word == "secret" || word == "key" || word == "credentials"
}

// isCertain reports whether the name alone makes its value a secret.
func (c class) isCertain() bool { return c == password || c == token || c == keyOrPath }

// hides reports whether value, given to a setting of this class, is a secret as a whole.
func (c class) hides(value string) bool {
	if c == harmless || c == account || notSecret().MatchString(value) {
		return false
	}
	switch c {
	case keyOrPath:
		return !isPath(value)
	case secretOrName:
		return isOpaque(value) || !objectName().MatchString(value) && !isPath(value) && !strings.Contains(value, " ") ||
			alphanumerics.spells(value) && len(value) >= 8 && mayBePassword(value)
	case login:
		return isEncodedLogin(value) || looksRandom(value) &&
			(isOpaque(value) || !objectName().MatchString(value) || !strings.ContainsAny(value, "-./"))
	case possible:
		return isOpaque(value) || looksLikePassword(value) ||
			len(value) >= 8 && alphanumerics.spells(value) && !digits.spells(value) && mayBePassword(value)
	default:
		return true
	}
}

func isPath(value string) bool {
	return filePath().MatchString(value) && (!looksGenerated(value) || opensWithDirectory(value))
}

func isSecretFlag(arg string) bool {
	return strings.HasPrefix(arg, "-") && isName(arg) && classify(arg) != harmless
}

// isEncodedLogin recognises base64 of "user:password".
func isEncodedLogin(value string) bool {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "="))
	text := strings.TrimSuffix(string(decoded), "\n")
	return err == nil && utf8.ValidString(text) && strings.Index(text, ":") > 0 &&
		!strings.ContainsFunc(text, unicode.IsControl)
}
