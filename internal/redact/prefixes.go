package redact

import (
	"slices"
	"strconv"
	"strings"
)

const (
	// maxPrefixes is how many tools may each have put something before a line.
	maxPrefixes = 4
	// maxPrefix is the length of any one of those.
	maxPrefix = 256
)

// margin is a prefix that might as well be the line's own text. It is one if the lines around have it too.
type margin struct {
	line, length int
	label        string
	number       int // a line's, where there is no label
}

func (m margin) agrees(other margin) bool {
	step := max(m.number-other.number, other.number-m.number)
	return m.label == other.label && (m.label != "" || 0 < step && step <= 3)
}

// stripPrefixes moves each line's start past what a terminal, a logger, grep, diff or a mail
// program put before it, and drops the lines that have nothing else.
func stripPrefixes(text string, lines []line) []line {
	for range maxPrefixes {
		for i := range lines {
			lines[i].stripCertain(text)
		}
		if !stripMargins(text, lines) && !stripDiff(text, lines) {
			break
		}
	}
	return slices.DeleteFunc(lines, func(l line) bool { return trimBlanksLeft(l.body(text)) == "" })
}

// stripCertain takes off timestamps, log headers and quotation marks.
func (l *line) stripCertain(text string) {
	for range 4 * maxPrefixes {
		body := text[l.start:min(l.end, l.start+maxPrefix)]
		length, record := stampLength(body)
		if length == 0 {
			length = quotationLength(body)
		}
		if length == 0 {
			return
		}
		l.start, l.record = l.start+length, l.record || record
	}
}

func quotationLength(body string) int {
	if strings.HasPrefix(body, "\ufeff") {
		return len("\ufeff")
	}
	indent := blanks.end(body, 0)
	if nameBytes.at(body, indent) {
		return 0
	}
	for _, mark := range [...]string{">", "< ", "&gt;", "＞"} {
		if strings.HasPrefix(body[indent:], mark) && (indent <= 1 || strings.HasPrefix(body[indent:], "> ")) {
			return pastSpace(body, indent+len(strings.TrimSpace(mark)))
		}
	}
	return 0
}

func pastSpace(text string, i int) int {
	if blanks.at(text, i) {
		return i + 1
	}
	return i
}

func stripMargins(text string, lines []line) (stripped bool) {
	files := grepFiles(text, lines)
	var margins []margin
	for i, l := range lines {
		body := text[l.start:min(l.end, l.start+maxPrefix)]
		m := fileMargin(body, files)
		if m.length == 0 {
			m = numberMargin(body)
		}
		if m.length == 0 {
			m = labelMargin(body)
		}
		if m.line = i; m.length > 0 {
			margins = append(margins, m)
		}
	}
	for i, m := range margins {
		l := &lines[m.line]
		// grep -n skips numbers, and puts a colon after each.
		alone := m.label == "" && strings.ContainsAny(text[l.start:l.start+m.length], ":\t")
		if alone || slices.ContainsFunc(margins[max(i-3, 0):i], m.agrees) ||
			slices.ContainsFunc(margins[i+1:min(i+4, len(margins))], m.agrees) {
			l.start, stripped = l.start+m.length, true
			if bar := m.label; bar == "│" || bar == "┃" || bar == "║" {
				l.end = l.start + len(trimBlanksRight(strings.TrimSuffix(l.body(text), bar)))
			}
		}
	}
	return stripped
}

// numberMargin reads the line numbers of cat -n, nl, grep -n, history, an editor or a code viewer.
func numberMargin(body string) margin {
	start := blanks.end(body, 0)
	end := digits.end(body, start)
	if end == start || end-start > 7 {
		return margin{}
	}
	number, _ := strconv.Atoi(body[start:end]) // they are digits
	rest := body[end:]
	for _, gap := range [...]string{" │", "│", " |", "|", "→"} {
		if after := trimBlanksLeft(rest); strings.HasPrefix(after, strings.TrimSpace(gap)) {
			return margin{length: pastSpace(body, len(body)-len(after)+len(strings.TrimSpace(gap))), number: number}
		}
	}
	switch {
	case rest == "":
		return margin{length: end, number: number}
	case strings.HasPrefix(rest, "  "): // history has two, and deeper lines stay deeper
		return margin{length: end + 2, number: number}
	case blanks.at(rest, 0), start == 0 && startsWithAny(rest, ":-"):
		return margin{length: end + 1, number: number}
	case strings.HasPrefix(rest, ". "):
		return margin{length: end + 2, number: number}
	}
	return margin{}
}

var pathBytes = byteSetOf(digitChars + letterChars + "-_./@~+")

// grepFiles are the paths that open a line and have a colon after them, as grep marks a match.
func grepFiles(text string, lines []line) map[string]bool {
	var files map[string]bool
	for _, l := range lines {
		body := text[l.start:min(l.end, l.start+maxPrefix)]
		end := pathBytes.end(body, 0)
		if path := body[:end]; startsWithAny(body[end:], ":") && isFileName(path) && !namesASecret(path, body[end+1:]) {
			if files == nil {
				files = make(map[string]bool)
			}
			files[path] = true
		}
	}
	return files
}

func isFileName(path string) bool {
	dot := strings.LastIndexByte(path, '.')
	return strings.Contains(path, "/") ||
		dot >= 0 && (notTopLevels[path[dot+1:]] || dot == 0 || path[dot+1:] == "properties")
}

// namesASecret keeps `tls.key: ...` and `/etc/rancher/node/password:...` whole.
func namesASecret(label, rest string) bool {
	return classify(label[strings.LastIndexByte(label, '/')+1:]).isCertain() && !digits.at(rest, 0)
}

// fileMargin reads a path with the colon or the hyphen that grep puts after it.
func fileMargin(body string, files map[string]bool) margin {
	for i := 1; len(files) > 0 && i < len(body) && pathBytes[body[i-1]]; i++ {
		if (body[i] == ':' || body[i] == '-') && files[body[:i]] {
			length := i + 1
			if end := digits.end(body, length); end > length && startsWithAny(body[end:], body[i:i+1]) {
				length = end + 1
			}
			return margin{length: length, label: body[:i]}
		}
	}
	return margin{}
}

var (
	bracketedLabel = lazily(
		`^(?:(\[[^\]\s]{1,120}(?: [\w.-]+)?\])(?::| out:| err:)?|(#\d+) \d+\.\d+|==> ([\w.-]+):)(?: |$)`)
	bars = []string{"|", "│", "┃", "║"}
)

// labelMargin reads the name of a host, a pod or a container, as pdsh, kubectl --prefix, stern and Compose
// write it, or a frame's edge.
func labelMargin(body string) (m margin) {
	start := blanks.end(body, 0)
	first := pathBytes.end(body, start)
	next := blanks.end(body, first)
	name, bar := body[start:first], -1
	if startsWithAny(body[next:], "|\xe2") {
		bar = slices.IndexFunc(bars, func(bar string) bool { return strings.HasPrefix(body[next:], bar) })
	}
	switch {
	case bar >= 0:
		m = margin{length: next + len(bars[bar]), label: body[start : next+len(bars[bar])]}
	case startsWithAny(body, "[=") || startsWithAny(body, "#") && digits.at(body, 1):
		if found := bracketedLabel().FindStringSubmatch(body); found != nil && found[1] != Mask {
			label := strings.Join(found[1:], "")
			m, name = margin{length: len(strings.TrimSuffix(found[0], " ")), label: label}, strings.Trim(label, "[]")
		}
	case start > 0:
	case startsWithAny(body[first:], ":") && digits.at(name, len(name)-1):
		m = margin{length: first + 1, label: name}
	case next == first+1 && len(name) > len("a-x7k2p") &&
		name[len(name)-len("-x7k2p")] == '-' && smallLetters.at(body, next):
		m = margin{length: nameEnd(body, next), label: body[:nameEnd(body, next)]}
	}
	if m.length == 0 || m.length < len(body) && !blanks[body[m.length]] || classify(name) != harmless {
		return margin{}
	}
	m.length = pastSpace(body, m.length)
	return m
}

var (
	diffKey   = lazily(`^-(?:[ \t]{2}|\t|- \S|[A-Za-z_]{3}[\w.-]*(?::|=.*\\$))`)
	shortFlag = lazily(`^-(?:[A-Za-z](?:\s|$)|-[^ ])`)
)

// stripDiff takes off the + and the -, where the lines around show that a - opens no item of a list.
func stripDiff(text string, lines []line) (stripped bool) {
	const reach = 6
	var signs []int
	for i, l := range lines {
		body := l.body(text)
		if startsWithAny(body, "+") || strings.HasPrefix(body, "@@ ") ||
			startsWithAny(body, "-") && diffKey().MatchString(body) {
			signs = append(signs, i)
		}
	}
	for i := 0; i < len(lines) && len(signs) > 0; i++ {
		l := &lines[i]
		body := l.body(text)
		if l.diff || !startsWithAny(body, "+-") || shortFlag().MatchString(body) ||
			strings.HasPrefix(body, "+-") && strings.HasSuffix(body, "-+") {
			continue
		}
		first, _ := slices.BinarySearch(signs, i-reach)
		last, _ := slices.BinarySearch(signs, i+reach+1)
		// A line of base64 may begin with a plus.
		if last-first > 1 || last > first && !base64Bytes.spells(strings.TrimRight(body, "=")) {
			l.start, l.diff, stripped = l.start+1, true, true
		}
	}
	return stripped
}
