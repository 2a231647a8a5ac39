package redact

import (
	"regexp"
	"strings"
	"sync"
)

// shape recognises a secret by its own form or by the words around it. The
// pattern's first group is the secret.
type shape struct {
	pattern func() *regexp.Regexp
	accept  func(secret, before, after string) bool // optional
	// clues pick the lines worth the pattern's time. One that opens with a rare literal needs none.
	clues []clue
}

// clue returns the index of the first place where a shape may be, or -1.
type clue func(text string) int

// literals searches for each by its rarest byte, which is several times faster than by its first.
func literals(texts ...string) []clue {
	const commonFirst = ` etaonirs0c1d2l"/.p:34-u5m6f78h9=gb`
	clues := make([]clue, len(texts))
	for i, literal := range texts {
		rarest := 0
		for at := range len(literal) {
			if uint(strings.IndexByte(commonFirst, literal[at])) > uint(strings.IndexByte(commonFirst, literal[rarest])) {
				rarest = at
			}
		}
		clues[i] = func(text string) int {
			for from := rarest; from < len(text); from++ {
				at := strings.Index(text[from:], literal[rarest:])
				if at < 0 {
					break
				}
				if from += at; strings.HasSuffix(text[:from], literal[:rarest]) {
					return from - rarest
				}
			}
			return -1
		}
	}
	return clues
}

// runOf finds that many bytes of a set in a row, and steps over most of the others.
func runOf(alphabet string, length int) []clue {
	set := byteSetOf(alphabet)
	return []clue{func(text string) int {
		for start := 0; start+length <= len(text); {
			i := start + length - 1
			for i >= start && set[text[i]] {
				i--
			}
			if i < start {
				return start
			}
			start = i + 1
		}
		return -1
	}}
}

// bootstrapDot finds the dot of abcdef.0123456789abcdef.
func bootstrapDot(text string) int {
	const secretLength = 16
	for i := 0; ; {
		dot := strings.IndexByte(text[i:], '.')
		if dot < 0 {
			return -1
		}
		if i += dot + 1; alphanumerics.end(text, i)-i == secretLength {
			return i - 1
		}
	}
}

const (
	// One character of a bare secret. A mask counts whole, so that it is never split.
	secretChar = `(?:\[redacted\]|[^\s"'\\,;()\[\]{}<>` + "`" + `\x{80}-\x{10ffff}])`
	// The characters that Rancher draws its tokens from.
	rancherAlphabet = `bcdfghjklmnpqrstvwxz2456789`
	// A word boundary, also after an escaped newline.
	wordStart = `(?:\b|\\[nrt])`
	urlScheme = `:(?:\\*/){2}`
	// A double quote as a URL, a web page or JSON may escape it.
	encodedQuote = `(?:%22|&quot;|&#34;|\\+u0022)`
)

// lazily spares a run the patterns whose clues it never sees.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var tokenShapes = []shape{
	// k3s and RKE2. The CA hash and the user help a diagnosis and are not secret.
	{pattern: lazily(`K10[0-9a-fA-F]{8,}::(?:[\w-]+:)?(` + secretChar + `+)`)},
	{clues: []clue{bootstrapDot}, pattern: lazily(wordStart + `[a-z0-9]{6}\.([a-z0-9]{16})\b`), accept: isBootstrapSecret},
	{pattern: lazily(`Using certificate key:(?:\s|\\+[nr])*([0-9a-f]{64})`)},
	{clues: literals("token-", "kubeconfig-"), pattern: lazily(`(?:token|kubeconfig)-[a-z0-9-]+:([a-z0-9]{30,})`)},
	{clues: runOf(rancherAlphabet, 54), pattern: lazily(wordStart + `([` + rancherAlphabet + `]{54})(?:\b|_)`)},
	{pattern: lazily(`/v3\\*/import\\*/([A-Za-z0-9]{8,})`)},
	{pattern: lazily(`(eyJ[\w-]{8,}\.[\w-]{4,}(?:\.[\w-]+)*)`)},
	{clues: literals("AKIA", "ASIA", "LTAI", "AKID"), pattern: lazily(wordStart + `((?:AKIA|ASIA)[0-9A-Z]{16}|(?:LTAI|AKID)[0-9A-Za-z]{12,32})\b`)},
	{clues: literals("zation", "ZATION"), pattern: lazily(`(?i)authorization[\\"':= \[]+(?:bearer|basic|token) +([\w.~+/:=-]+)`), accept: isNotProse},
	{clues: literals("Bearer ", "bearer "), pattern: lazily(`[Bb]earer +([\w.~+/:=-]+)`), accept: func(secret, _, _ string) bool { return looksRandom(secret) }},
	{clues: literals("Basic ", "basic "), pattern: lazily(`[Bb]asic +([\w+/]+=*)`), accept: func(secret, _, _ string) bool { return isEncodedLogin(secret) }},
	{clues: literals("@"), pattern: lazily(urlScheme + `[^\s"'\\/:\[,]*:([^\s"\\/]+|[^\s"\\@]+)@`), accept: isURLPassword},
	{clues: literals("@"), pattern: lazily(urlScheme + `([\w-]{20,})@`), accept: isURLPassword},
	{clues: literals("@"), pattern: lazily(`_(?:PROXY|proxy)=["']?[\w.-]+:([^\s"'\\/]+)@`)},
	{clues: literals("密码", "口令", "令牌"), pattern: lazily(`(?:密码|口令|令牌) *(?:[:：=]|是|为) *([\w!@#$%^&*+.-]{4,})(?m:\r?$|[^\w!@#$%^&*+.: -])`), accept: isNotProse},
	{clues: literals("@tcp("), pattern: lazily(`\w:([^\s"'\\/:]+)@tcp\(`), accept: isLiteral},
	{clues: literals("ghp_", "github_pat_", "glpat-"), pattern: lazily(`((?:ghp_|github_pat_|glpat-)[\w-]{20,})`)},
	// keepalived and .netrc part a name from its value by a space alone.
	{clues: literals("_pass", "login "), pattern: lazily(`(?:\bauth_pass|\bmachine \S+ login \S+ password)[ \t]+(` + secretChar + `+)`), accept: isLiteral},
	{
		clues: literals("%3D", "%3d", "%22", "&quot;", "&#34;", `\u00`), accept: isLiteral,
		pattern: lazily(`(?i)(?:password|passwd|token|(?:secret|access)[_-]?key)(?:(?:%3D|\\+u003d)` + encodedQuote + `?|=` + encodedQuote + `|` +
			encodedQuote + `(?::|%3A) ?` + encodedQuote + `)((?:\[redacted\]|%(?:2[^26\W]|[3-7]\w)|[^\s"'\\&%,\[\]{}])+)`),
	},
}

// commandShapes are flags too short to judge without knowing the command.
var commandShapes = []shape{
	{clues: literals("-t ", "-t="), pattern: lazily(`(?:k3s|rke2) (?:server|agent)(?: [^\s|;&]+)*? -t[ =]\\*["']?(` + secretChar + `+)`), accept: isLiteral},
	{clues: literals(" -p"), pattern: lazily(`(?:sshpass|(?:docker|nerdctl|podman|skopeo|registry) login(?: [^\s|;&]+)*?) -p[ =]?\\*["']?(` + secretChar + `+)`), accept: isLiteral},
	{clues: literals("-u ", "-u=", "--user", "--creds"), pattern: lazily(`(?:curl|etcdctl|ctr|crictl)(?: [^\s|;&]+)*? (?:-u|--user|--creds)[ =]\\*["']?[\w.@-]+:(` + secretChar + `+)`), accept: isLiteral},
	{clues: literals("mysql", "redis-cli"), pattern: lazily(`(?:mysql(?:dump|admin)?(?: [^\s|;&]+)*? -p|redis-cli(?: [^\s|;&]+)*? -a )\\*["']?(` + secretChar + `+)`), accept: isLiteral},
	{clues: literals("--from-literal"), pattern: lazily(`--from-literal[ =]\\*["']?[\w.-]+=\\*["']?(` + secretChar + `+)`), accept: isSecretLiteral},
}

var (
	// Kubernetes names an event after its object and the time in hexadecimal nanoseconds.
	eventSuffix = lazily(`^1[0-9a-f]{15}$`)
	portAndPath = lazily(`^\d+[/?,]`)
	// The match ran on into another URL or the next item of a list.
	pastTheURL = lazily(`://|',`)
)

func findShapes(text string, shapes []shape) []span {
	var spans []span
	for _, s := range shapes {
		if s.clues == nil {
			spans = append(spans, s.find(text, 0, len(text))...)
		}
		for _, next := range s.clues {
			for done := 0; done < len(text); {
				at := next(text[done:])
				if at < 0 {
					break
				}
				start := done + strings.LastIndexByte(text[done:done+at], '\n') + 1
				done = lineEnd(text, done+at)
				spans = append(spans, s.find(text, start, done)...)
			}
		}
	}
	return spans
}

func (s shape) find(text string, from, to int) []span {
	var spans []span
	for _, m := range s.pattern().FindAllStringSubmatchIndex(text[from:to], -1) {
		if start, end := from+m[2], from+m[3]; s.accept == nil || s.accept(text[start:end], text[:start], text[end:]) {
			spans = append(spans, span{start: start, end: end})
		}
	}
	return spans
}

// isBootstrapSecret rules out host names, field paths and events of the same shape.
func isBootstrapSecret(secret, before, after string) bool {
	id := before[len(before)-len("abcdef."):]
	continues := len(after) > 1 && startsWithAny(after, ".-") && isAlphanumeric(after[1])
	return strings.ContainsAny(id+secret, "0123456789") && !continues && !eventSuffix().MatchString(secret)
}

// isURLPassword rules out an image's tag before its digest, and a port before a path.
func isURLPassword(secret, _, after string) bool {
	return !strings.HasPrefix(after, "@sha256:") && !portAndPath().MatchString(secret) && !pastTheURL().MatchString(secret) && token.hides(secret)
}

func isNotProse(secret, _, _ string) bool { return !proseWord().MatchString(secret) }

func isLiteral(secret, _, _ string) bool { return secret != "$" && token.hides(secret) }

// isSecretLiteral tells kubectl create secret from create configmap.
func isSecretLiteral(secret, before, after string) bool {
	command := before[max(len(before)-maxYAMLLine, 0):]
	return isLiteral(secret, before, after) && strings.LastIndex(command, "create secret") > strings.LastIndex(command, "create c")
}
