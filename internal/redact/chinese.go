package redact

import (
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	chinesePasswords = strings.Fields("密码 密碼 口令 暗号 账密 帐密")
	chineseTokens    = strings.Fields("密钥 秘钥 密匙 秘匙 金鑰 密鑰 私钥 令牌 凭证 凭据 授权码 验证码 激活码 加签 团体名")
	chineseAccounts  = strings.Fields("账号 帐号 账户 帐户 帳號 用户名 登录 登陆")
	chineseClues     = slices.Concat(chinesePasswords, chineseTokens, chineseAccounts)

	// What stands between the word and the value: a few more words, perhaps a remark in brackets, and punctuation.
	chineseLink = lazily(
		`^["'*\]】》]?\s?(?:[(（][^()（）\n]{1,40}[)）])?\s?((?:[\p{Han}，、 ]){0,16}?)\s*([:=]|-+>?|=>)?[ \t]*[【《（]?([!-~])`)
	// The words that say "is" or "changed to".
	chineseCopula = lazily(`^\p{Han}{0,4}(?:是|为|為|成|成了|用|用的|填|填的|叫)$`)
)

// chinese reads a sentence or a label with a word such as 密码 at i.
func (c *scan) chinese(i int) int {
	starts := func(word string) bool { return strings.HasPrefix(c.text[i:], word) }
	s := c.settingAt(i)
	s.start, s.class = i, account
	if slices.ContainsFunc(chinesePasswords, starts) {
		s.class = password
	} else if slices.ContainsFunc(chineseTokens, starts) {
		s.class = token
	}
	s.end = i + len(chineseClues[slices.IndexFunc(chineseClues, starts)])
	c.near(i)
	if s.class != account {
		c.chineseValue(s, s.end)
		c.table(s.start, s.end, s.class)
		c.below(s.end, s.class)
	} else if m := chineseLink().FindStringSubmatchIndex(lineAt(c.text, s.end, nearReach)); m != nil {
		c.secondOfTwo(s, s.end+m[6], false)
	}
	return s.end
}

// chineseValue reads the first word in Latin letters after a name, which may be in either language.
func (c *scan) chineseValue(s setting, from int) {
	rest := lineAt(s.text, from, nearReach)
	m := chineseLink().FindStringSubmatchIndex(rest)
	if m == nil || s.text[s.start] < utf8.RuneSelf && m[2] == m[3] {
		return
	}
	link, assigns, start := strings.TrimSpace(rest[m[2]:m[3]]), m[4] >= 0, from+m[6]
	s.position = s.after(s.text, from, start)
	isBoth := bothLabel().MatchString(s.text[max(s.start-16, 0):s.start]) || strings.HasSuffix(s.name(), "密")
	if isBoth && c.secondOfTwo(s, start, true) {
		return
	}
	value, quoted := s.spoken(start)
	word := value.of(s.text)
	if !keyOrPath.hides(word) || isFlagWord(word) ||
		startsWithAny(word, "|,/") && len(word) < 6 || strings.Contains(word, "://") {
		return
	}
	isDirect := link == "" && assigns || chineseCopula().MatchString(link)
	// An English error may follow a Chinese label.
	goesOn := opensSentence(s.text[value.end:]) && letters.at(s.text, value.end+1) || strings.HasSuffix(word, ":")
	isPlain := len(word) >= 4 && (isASCII(word) || len(link) <= len("是")) && !proseWord().MatchString(word) &&
		!isWellFormed(word) && s.class.isCertain() && (quoted || !goesOn) && classify(word) == harmless
	if mayBePassword(word) && (s.class.isCertain() || s.class.hides(word)) &&
		!strings.HasSuffix(link, "节点") && !strings.HasSuffix(link, "主机") ||
		isPlain && (isDirect || link == "" && s.class == password && !commonWords[word]) ||
		isDirect && looksRandom(word) && s.class == password {
		c.spans = append(c.spans, value)
	}
}
