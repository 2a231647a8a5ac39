package redact

import (
	"regexp"
	"strings"
	"sync"
)

// shape recognises a secret by its own form or by the words around it. The
// pattern's first group is the secret.
type shape struct {
	// clues pick the lines worth the pattern's time.
	clues   []string
	pattern func() *regexp.Regexp
	accept  func(secret string) bool // optional
}

const (
	// One character of a bare secret. A mask counts whole, so that it is never split.
	secretChar = `(?-i:\[redacted\]|[^\s"'\\,;()\[\]{}<>` + "`" + `\x{80}-\x{10ffff}])`
	// A bare secret that may hold any punctuation but at its end.
	secretWord = `(?-i:[^\s"'\\\x{80}-\x{10ffff}]*` + secretChar + `)`
	// A word boundary, also after an escaped newline.
	wordStart = `(?:\b|\\[nrt])`
	// The start of a line, also after an escaped newline or a quote.
	lineOpens = `(?:^\s*|\\n|["'])`
	// A double quote as a URL or JSON may escape it.
	encodedQuote = `(?:%22|\\+u0022)`
	// A string in SQL or in a program.
	quotedSecret = `\\*["']((?:[^"'\\\n]|''|\\[^"'\\])+)\\*["']`
)

// lazily spares a run the patterns whose clues it never sees.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// oneOf joins a pattern's alternatives, so that each can have a line and a comment.
func oneOf(alternatives ...string) string { return "(?:" + strings.Join(alternatives, "|") + ")" }

// oneOfWords is oneOf for alternatives that are parted by spaces.
func oneOfWords(words string) string { return oneOf(strings.Fields(words)...) }

func shaped(clues, pattern string, accept func(string) bool) shape {
	return shape{strings.Split(clues, "|"), lazily(pattern), accept}
}

var shapes = []shape{
	// k3s and RKE2. The CA hash and the user help a diagnosis and are not secret.
	shaped("k10", `K10[0-9a-fA-F.]{3,}::(?:[\w-]+:)?(`+secretChar+`+)`, nil),
	shaped("::server:|::node:", `::(?:server|node):(`+secretWord+`)`, isLiteral),
	shaped("token-|kubeconfig-", `(?:token|kubeconfig)-[a-z0-9-]+:([a-z0-9]{20,})`, nil),
	shaped(`/import`, `/v3\\*/import\\*/([A-Za-z0-9]{8,})`, nil),
	shaped("?setup=", `\?setup=(`+secretWord+`)`, isLiteral),
	shaped("eyj", `(eyJ[\w-]{8,}\.[\w-]{4,}(?:\.[\w-]+)*)`, nil),

	// Cloud providers, forges and other services mark their keys.
	shaped("akia|asia|ltai|akid|aklt",
		wordStart+`((?:AKIA|ASIA)[0-9A-Z]{16}|(?:LTAI|AKID|AKLT)[0-9A-Za-z]{12,48})\b`, nil),
	shaped("ghp_|gho_|ghs_|ghu_|ghr_|github_pat_|glpat-|glrt-|gldt-|glsa_|dckr_pat_|xox|sk-|sk_|hvs.|hvb.|npm_|hf_|"+
		"tskey-|swmtkn-|sha256~|age-secret|aiza|dop_v1|pypi-",
		wordStart+`(`+oneOfWords(
			`gh[posur]_ github_pat_ gl(?:pat|rt|dt)- glsa_ dckr_pat_ xox[abprs]- sk- sk_(?:live|test)_ hv[sb]\. npm_ hf_
			tskey- SWMTKN- sha256~ AGE-SECRET-KEY- AIza dop_v1_ pypi-`)+`[\w-]{20,})`, looksRandom),
	// DingTalk
	shaped("sec0|sec1|sec2|sec3|sec4|sec5|sec6|sec7|sec8|sec9|seca|secb|secc|secd|sece|secf",
		wordStart+`(SEC[0-9a-f]{32,})`, nil),
	// Ceph
	shaped("aaabaa|aaaaab", `(AQ[A-D][\w+/]{35}==)`, nil),

	// The address of a chat's or a monitor's hook is its key.
	shaped("hooks.slack", `hooks\.slack\.com/(?:\w+/)+(\w*[a-z]\w*)(?:$|[^\w/])`, looksRandom),
	shaped("/hook|/webhook|/incomingwebhook|/bot|hc-ping|ftqq.com",
		`(?:/(?:hooks?|webhooks?|IncomingWebhook)/(?:\d+/)?|/bot\d+:|hc-ping\.com/|ftqq\.com/)([\w/-]{16,})`,
		hasOpaquePart),

	shaped("authorization",
		`(?i)authorization[\\"':=, \[]+(?:bearer|basic|token|apikey|splunk|negotiate) +(`+secretChar+`+)`, isNotProse),
	shaped("bearer ", `(?i)bearer +([\w.~+/:=-]+)`, looksRandom),
	shaped("basic ", `[Bb]asic +([\w+/]+=*)`, isEncodedLogin),
	shaped("cookie|r_sess|sess=",
		`(?i)(?:cookie\\*["']?:? +\\*["']?|; |-b ["'])[\w.-]+=([^\s"'\\;,]{12,})`, mayBePassword),

	// Hashes, which can be cracked: crypt's, LDAP's and MySQL's.
	shaped("$1$|$2a$|$2b$|$2y$|$5$|$6$|$y$|$apr1$|$argon2|$pbkdf2",
		`(\$+(?:[156y]|2[aby]|apr1|argon2\w+|pbkdf2[\w-]*)\$[\w./$=,+-]{12,})`, nil),
	shaped("sha}|md5}|crypt}", `\{(?:S?SHA|S?MD5|CRYPT)\}([\w./$+=]{8,})`, nil),

	// Files that know a secret by its place: token.csv and k3s's passwd, .pgpass, .netrc, and kube-vip's peers.
	shaped(`,system:|,"system:|,\"system:|,k3s:|,rke2:|,kubelet|,admin,|,node,|,server,`,
		lineOpens+`([^\s"\\,]{6,}),[\w:.@-]+,[\w:.-]+(?:,\\*"?[\w-]+:|\s*$)`, mayBePassword),
	shaped(":5432:|:5433:|:6432:|:*:", lineOpens+`[\w.*-]+:(?:\d+|\*):[\w.*-]+:[\w.*-]+:(`+secretWord+`)`, isLiteral),
	shaped("login ", `\blogin \S+\s+password[ \t]+(`+secretWord+`)`, isNotProse),
	shaped(":false|:true", `(?:\d|\]):\d{1,10}:([^\s"\\:]+):(?:true|false)\b`, isLiteral),
	shaped("peers", `(?i)bgp[_-]?peers[\\"'=: ]+(?:[^\s"']*,)?[\d.]+:\d+:([^\s"'\\:,]+)`, isLiteral),
	shaped("stats auth", `stats auth +[^\s:]+:(`+secretWord+`)`, isLiteral),
	shaped("auth_pass|rocommunity|rwcommunity", `\b(?:auth_pass|r[ow]community)[ \t]+(`+secretWord+`)`, isLiteral),
	shaped("auth-pass", `sentinel auth-pass \S+ +(`+secretWord+`)`, isLiteral),
	shaped("rootpw ", `^\s*rootpw +(?:--\w+ +)+(`+secretWord+`)`, isLiteral),
	shaped(`send "|send --`, `\bsend (?:-- )?\\*"([^\s"\\]+)\\+[rn]`, mayBePassword), // expect
	shaped("securestring", `(?i)SecureString (?:-String )?`+quotedSecret, isLiteral),
	shaped(` user_`, ` user_\w+=`+quotedSecret, mayBePassword), // Kafka's JAAS
	// A password that was typed where a command or a user's name was expected.
	shaped(": command not found|: 未找到命令", `(?:^|: )([^\s"\\]+): (?:command not found|未找到命令)`, looksLikePassword),
	shaped("command not found: |invalid user ",
		`(?:command not found:|[Ii]nvalid user) ([^\s"\\]+)`, looksLikePassword),
	shaped("p/w", `(?i)\bp/w:? +(`+secretWord+`)`, isNotProse),
	shaped("ak/sk|ak / sk", `(?i)\bak ?/ ?sk[^!-9;-~]*:?\s*(`+secretChar+`+(?: ?[/,，] ?| )`+secretChar+`{8,})`, nil),
	shaped("pass:", `-pass\w* +\\*["']?pass:(`+secretWord+`)`, isLiteral),
	shaped(" on >|setuser ", `(?i)(?:user|setuser) \S+ (?:\S+ )*?>(`+secretWord+`)`, isLiteral), // Redis's ACL
	shaped("auth ", `(?:^\s*|^\S*> *)(?:AUTH|auth) +(?:[a-z]+ +)?(`+secretWord+`)\s*$`, mayBePassword),
	shaped("identified ", `(?i)identified (?:with \S+ )?(?:by|as) (?:password )?`+quotedSecret, isLiteral),
	shaped("identified ", `(?i)identified by ([\w$#@!]+)`, mayBePassword),

	// A setting inside a URL or a string that was escaped again.
	shaped(`%3d|%22|\u003d|\u0022`,
		`(?i)(?:password|passwd|pwd|token|secret|(?:secret|access|api)[_-]?key)(?:(?:%3D|\\+u003d)`+
			encodedQuote+`?|=`+encodedQuote+`|`+
			encodedQuote+`(?::|%3A) ?`+encodedQuote+`)((?:\[redacted\]|%(?:2[^26\W]|[3-7]\w)|[^\s"'\\&%,\[\]{}])+)`,
		isLiteral),
	shaped("%40", `(?i)%2F%2F[\w.-]+%3A((?:%(?:2[^f\W]|[3-7]\w)|[\w.!*~-])+)%40`, isLiteral),
}

// find reads the line that the clue at i is in.
func (s shape) find(c *scan, i int) int {
	from := lineStart(c.text, i, maxValue)
	line := lineAt(c.text, from, len(c.text))
	for _, m := range s.pattern().FindAllStringSubmatchIndex(line, -1) {
		if s.accept == nil || s.accept(line[m[2]:m[3]]) {
			c.add(from+m[2], from+m[3])
		}
	}
	return from + len(line)
}

func isNotProse(secret string) bool { return !proseWord().MatchString(secret) && isLiteral(secret) }

func isLiteral(secret string) bool { return secret != "$" && token.hides(secret) }

func hasOpaquePart(path string) bool {
	for part := range strings.SplitSeq(path, "/") {
		if isOpaque(part) {
			return true
		}
	}
	return false
}
