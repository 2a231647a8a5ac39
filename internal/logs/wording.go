package logs

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// What the words at a line break say about whether a message goes on.
var (
	openingWords = wordSet(
		"error errors failed failure unable cannot can't could couldn't panic fatal warning warn info debug " +
			"dial listen open stat exec rpc x509 tls http tcp unexpected invalid unknown " +
			"waiting starting goroutine sudo kubectl systemctl journalctl")
	closingWords = wordSet(
		"refused timeout found denied exceeded directory EOF authority unavailable Unavailable unreachable " +
			"exists host device peer use initialized permitted supported Unauthorized Forbidden successfully")
	linkingWords = wordSet(
		"a an the to of for from with in on at by as and or but is are was be has have not no while because that =")
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func isWordByte(b byte) bool { return !isBlank(b) }

func firstWord(text []byte) []byte { return text[:skip(text, 0, isWordByte)] }

// lastWord is empty if the text ends in a blank.
func lastWord(text []byte) []byte { return text[skipBack(text, len(text), isWordByte):] }

// opensMessage reports whether a message, a command or a sentence might begin so.
func opensMessage(text []byte) bool {
	word := firstWord(text)
	switch first := byteAt(word, 0); {
	case first >= utf8.RuneSelf,
		hasAnyAt(text, 0, "$ ", "# ", "- ", "* ", "-- ", "```", "root@", "[root@", "level=", `{"`, `"msg"`):
		return true
	case first == '[':
		return isLower(byteAt(word, 1)) && bytes.HasSuffix(word, []byte("]"))
	case isUpper(first), first == '"' && isUpper(byteAt(word, 1)), hasAt(text, len(word), "   "):
		return true
	}
	return isOpeningWord(text)
}

func isOpeningWord(text []byte) bool {
	var lower [16]byte
	word := bytes.TrimSuffix(firstWord(text), []byte(":"))
	return len(word) <= len(lower) && openingWords[string(lowerASCII(lower[:], word))]
}

// isLabel recognises a name such as "etcdserver:", with which a component signs its messages.
func isLabel(word []byte) bool { return string(word[skip(word, 0, isLetter):]) == ":" }

// addsField reports whether text begins with a key=value pair that the record still lacks.
func addsField(record, text []byte) bool {
	end := skip(text, 0, isLetter)
	return end > 0 && isLower(text[0]) && byteAt(text, end) == '=' && !bytes.Contains(record, text[:end+1])
}

func endsMessage(text []byte) bool {
	word := lastWord(text)
	return len(word) > 0 && bytes.ContainsAny(word[len(word)-1:], `.!?"}`) || closingWords[string(word)]
}

func isUnfinished(text []byte) bool {
	word := lastWord(trimBlanks(text))
	endsKlogHeader := bytes.HasSuffix(word, []byte("]")) && bytes.Contains(word, []byte(".go:"))
	return len(word) > 0 && bytes.ContainsAny(word[len(word)-1:], ":,;([{=") ||
		linkingWords[string(word)] || endsKlogHeader
}

// introducesQuote reports whether another program's line would belong to the text, as after "output:".
func introducesQuote(text []byte) bool {
	end := skipBack(text, len(text), isBlank)
	return bytes.IndexByte([]byte(":=[("), byteAt(text, end-1)) >= 0 || hasAnyAt(text, end-2, `="`, ` "`, `:"`)
}

// isInQuote reports whether a quotation is open, at the outer level or at an escaped one.
func isInQuote(text []byte) bool {
	all, escaped := bytes.Count(text, []byte(`"`)), bytes.Count(text, []byte(`\"`))
	return all%2 == 1 || escaped%2 == 1
}

// alikeLength bytes that differ only in their digits show two lines to be one message, repeated.
const alikeLength = 12

func beginAlike(a, b []byte) bool {
	a, b = a[:min(len(a), alikeLength)], b[:min(len(b), alikeLength)]
	return len(a) == len(b) && areAlike(a, b)
}

func endAlike(a, b []byte) bool {
	return min(len(a), len(b)) >= alikeLength && areAlike(a[len(a)-alikeLength:], b[len(b)-alikeLength:])
}

func areAlike(a, b []byte) bool {
	for i := range a {
		if a[i] != b[i] && (!isDigit(a[i]) || !isDigit(b[i])) {
			return false
		}
	}
	return true
}

// shareColumns recognises two rows of a table: a cell starts after a gap at the same place in both.
func shareColumns(a, b *line) bool {
	startsCell := func(text []byte, i int) bool { return hasAt(text, i-2, "  ") && text[i] != ' ' }
	if a.indent != b.indent || !bytes.Contains(b.text, []byte("  ")) {
		return false
	}
	for i := range min(len(a.text), len(b.text)) {
		if startsCell(a.text, i) && startsCell(b.text, i) {
			return true
		}
	}
	return false
}
