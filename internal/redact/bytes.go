package redact

import (
	"strings"
	"unicode"
)

// byteSet is a class of bytes, for the loops that see every byte of a log.
type byteSet [256]bool

const (
	digitChars  = "0123456789"
	letterChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	hexChars    = digitChars + "abcdefABCDEF"
)

var (
	digits       = byteSetOf(digitChars)
	letters      = byteSetOf(letterChars)
	smallLetters = byteSetOf(letterChars[:26])
	capitals     = byteSetOf(letterChars[26:])
	blanks       = byteSetOf(" \t")
	// wordBytes are all that can be seen but quotes and backslashes.
	wordBytes     = byteSetOf(digitChars + letterChars + "!#$%&()*+,-./:;<=>?@[]^_{|}~")
	hexDigits     = byteSetOf(hexChars)
	hexAndColons  = byteSetOf(hexChars + ":")
	alphanumerics = byteSetOf(digitChars + letterChars)
	nameBytes     = byteSetOf(digitChars + letterChars + "-_.")
	base64Bytes   = byteSetOf(digitChars + letterChars + "+/")
)

func byteSetOf(members string) *byteSet {
	var set byteSet
	for _, b := range []byte(members) {
		set[b] = true
	}
	return &set
}

// end returns where the run of members at start ends.
func (s *byteSet) end(text string, start int) int {
	for start < len(text) && s[text[start]] {
		start++
	}
	return start
}

// start returns where the run of members that ends at end starts.
func (s *byteSet) start(text string, end int) int {
	for end > 0 && s[text[end-1]] {
		end--
	}
	return end
}

func (s *byteSet) at(text string, i int) bool { return 0 <= i && i < len(text) && s[text[i]] }

func (s *byteSet) spells(text string) bool { return text != "" && s.end(text, 0) == len(text) }

func nameEnd(text string, start int) int { return nameBytes.end(text, start) }

func isAlphanumeric(b byte) bool { return alphanumerics[b] }

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

func lowerByte(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}

// lowerASCII keeps every offset, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		lower[i] = lowerByte(b)
	}
	return string(lower)
}

// foldCase makes small ASCII letters of all that a pattern's (?i) takes for them.
func foldCase(text string) string { return strings.ReplaceAll(strings.ToLower(text), "ſ", "s") }

// lineEnd returns the index after the newline that follows i, or the end of text.
func lineEnd(text string, i int) int {
	if n := strings.IndexByte(text[i:], '\n'); n >= 0 {
		return i + n + 1
	}
	return len(text)
}

// nextName finds the next run of name bytes from i. The letters of an escape are no part of it.
func nextName(text string, i int) (start, end int) {
	for ; i < len(text) && !nameBytes[text[i]]; i++ {
		switch b := text[i]; {
		case b == '\\' && startsWithAny(text[i+1:], "nrt"):
			i++
		case b == '\\' && strings.HasPrefix(text[i+1:], "u00") && hexDigits.at(text, i+4) && hexDigits.at(text, i+5):
			i += 5
		case b == '%' && digits.at(text, i+1) && hexDigits.at(text, i+2):
			i += 2
		}
	}
	return i, nameEnd(text, i)
}

func wordSet(words string) map[string]bool {
	set := make(map[string]bool)
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func startsWithAny(text, set string) bool {
	for i := 0; text != "" && i < len(set); i++ {
		if set[i] == text[0] {
			return true
		}
	}
	return false
}

func backslashes(text string) int { return len(text) - len(strings.TrimLeft(text, `\`)) }

func isName(text string) bool {
	return text != "" && nameEnd(text, 0) == len(text)
}
