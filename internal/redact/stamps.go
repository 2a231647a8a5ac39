package redact

import "strings"

var (
	dateBytes = byteSetOf(digitChars + "-/., _T[(")
	zoneBytes = byteSetOf(digitChars + ".,:+-Z")
	dateWords = wordSet(
		"Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun 年 月 日 一 二 三 四 五 六 七 八 九 十 周")
	zoneWords  = wordSet("UTC GMT CST CET EST EDT PST PDT JST AM PM")
	levelWords = wordSet("TRACE DEBUG INFO NOTICE WARN WARNING ERROR FATAL")
)

// stampLength measures the timestamp that body opens with, with the rest of its log header and one space.
// record tells a program's header from a terminal's, which a wrapped line gets again.
func stampLength(body string) (length int, record bool) {
	end := clockEnd(body)
	if end == 0 {
		if length = programLength(body); length > 0 {
			return length, true
		}
		return uptimeLength(body), false
	}
	end = zoneBytes.end(body, end)
	bracketed := strings.ContainsAny(body[:end], "[(")
	for blanks.at(body, end) {
		next := alphanumerics.end(body, end+1)
		if startsWithAny(body[end+1:], "+-") && digits.at(body, end+2) {
			next = zoneBytes.end(body, end+1)
		} else if word := body[end+1 : next]; (len(word) > 3 || !zoneWords[word]) &&
			(!bracketed || !digits.spells(word)) {
			break
		}
		end = next
	}
	if bracketed && startsWithAny(body[end:], "])") {
		end++
		if startsWithAny(body[end:], ":") {
			end++
		}
	} else if end < len(body) && !blanks[body[end]] {
		return 0, false
	}
	if header := headerLength(body[end:], bracketed); header > 0 {
		return pastSpace(body, end+header), true
	}
	return pastSpace(body, end), false
}

// clockEnd finds a time of day that has nothing but a date before it.
func clockEnd(body string) int {
	const longestDate = 40
	i := blanks.end(body, 0)
	if startsWithAny(body[i:], "IWEF") && digits.end(body, i+1) == i+len("I0102") {
		i++
	}
	for limit := min(len(body), i+longestDate); i < limit; {
		switch {
		case body[i] == ':':
			if digits.at(body, i-1) && digits.end(body, i+1) == i+3 &&
				startsWithAny(body[i+3:], ":") && digits.at(body, i+5) {
				return i + len(":04:05")
			} else if digits.at(body, i-1) && digits.end(body, i+1) == i+3 && startsWithAny(body[i+3:], "]") {
				return i + len(":04")
			}
			return 0
		case !digits[body[i]] && i+3 <= len(body) && (letters[body[i]] || body[i] >= 0xe4) && dateWords[body[i:i+3]]:
			i += 3
		case dateBytes[body[i]]:
			i++
		default:
			return 0
		}
	}
	return 0
}

// programLength reads what is left of syslog's header when its time is cut off: `host program[7]: `.
func programLength(body string) int {
	end := nameEnd(body, 0)
	if end > 0 && blanks.at(body, end) {
		end = nameEnd(body, end+1)
	}
	if pid := digits.end(body, end+1); end > 0 && startsWithAny(body[end:], "[") && pid > end+1 &&
		strings.HasPrefix(body[pid:], "]: ") && classify(body[:end]) == harmless {
		return pid + len("]: ")
	}
	return 0
}

// uptimeLength reads the kernel's and cloud-init's `[   12.345678] `, and logrus's `INFO[0012] `.
func uptimeLength(body string) int {
	open := letters.end(body, 0)
	if !startsWithAny(body[open:], "[") || open != 0 && open != len("INFO") {
		return 0
	}
	start := blanks.end(body, open+1)
	end := zoneBytes.end(body, start)
	if end-start < len("0012") || !startsWithAny(body[end:], "]") ||
		open == 0 && !strings.Contains(body[start:end], ".") {
		return 0
	}
	return pastSpace(body, end+1)
}

// headerLength reads what follows the time in the journal, in klog, in a container's log file or in a plain logger.
func headerLength(rest string, bracketed bool) int {
	start := blanks.end(rest, 0)
	first := nameEnd(rest, start)
	if start > 2 && !digits.at(rest, start) {
		return 0 // it is the line's own indentation
	}
	word := rest[start:first]
	if level := letters.end(rest, start+1); startsWithAny(rest[start:], "[") &&
		startsWithAny(rest[level:], "]") && levelWords[strings.ToUpper(rest[start+1:level])] {
		return level + 1
	}
	if first == start || !blanks.at(rest, first) {
		return 0
	}
	second := pathBytes.end(rest, first+1)
	after := rest[second:]
	switch {
	case (word == "stdout" || word == "stderr") && second == first+2:
		return second
	case second > first+1 && startsWithAny(after, "[:") && digits.at(after, 1):
		end := digits.end(after, 1)
		if after[0] == ':' && digits.spells(word) && startsWithAny(after[end:], "]") {
			return second + end + 1
		} else if strings.HasPrefix(after[end:], "]:") {
			return second + end + 2
		}
	case levelWords[word]:
		return first
	case !bracketed && second > first+1 && startsWithAny(after, ":") &&
		(len(after) == 1 || after[1] == ' ') && isProgram(word, rest[first+1:second]):
		return second + 1
	}
	return 0
}

// isProgram tells syslog's `host program:` from a line's own `- name:` or `Admin password:`.
func isProgram(host, name string) bool {
	return isAlphanumeric(host[0]) && classify(name) == harmless &&
		(commonWords[name] || commonWords[host] || strings.ContainsAny(host, digitChars+"-."))
}
