package logs

import "bytes"

// nextRecord returns where another record visibly starts in the body of outer,
// as when a paste lost its newlines, or else the length of the text.
func nextRecord(text []byte, outer *line) int {
	var quotes quoteDepth
	// The header was measured before its quotation mark lost its escapes.
	from := min(outer.header.length, len(text))
	for i := nextMark(text, from); i < len(text); i = nextMark(text, i+1) {
		start := startAround(text, i)
		if start < max(from-len(`\\\"`), 1) {
			continue
		}
		var inner line
		inner.parsePart(text[start:min(len(text), i+longestPrefix)])
		if inner.envelope.sender != nil && text[i] == ':' || inner.envelope.form == criEnvelope {
			return start
		}
		if isOwnRecord(&inner, outer) &&
			(inner.header.form == checkForm || !introducesQuote(text[:start]) && !quotes.isOpen(text, start)) {
			return start
		}
	}
	return len(text)
}

// longestPrefix covers an envelope and a header.
const longestPrefix = 256

// nextMark finds a bracket, a brace or the first colon of a time of day. Every start has one.
func nextMark(text []byte, i int) int {
	const toSeconds = len(":04")
	for ; i+len(pair{}) <= len(text); i += wordSize {
		words := pairAt(text, i)
		word := words.word(0)
		bracket, clock := (word|0x20*ones)^'{'*ones, (word^':'*ones)|(words.word(toSeconds)^':'*ones)
		if mask := zeroMask(bracket) | zeroMask(clock); mask != 0 {
			return i + firstInMask(mask)
		}
	}
	for ; i < len(text); i++ {
		if text[i]|0x20 == '{' || text[i] == ':' && byteAt(text, i+toSeconds) == ':' {
			return i
		}
	}
	return len(text)
}

// startAround returns where the prefix with that mark would begin, or a negative number.
func startAround(text []byte, mark int) int {
	switch text[mark] {
	case '{':
		if hasAnyAt(text, mark, `{"level":`, `{"log":`, `{"ts":`) {
			return mark
		}
		return -1
	case '[':
		if isUpper(byteAt(text, mark-1)) && hasAnyAt(text, mark-len("INFO"), ttyLevels...) {
			return mark - len("INFO")
		}
		if isUpper(byteAt(text, mark+1)) && isUpper(byteAt(text, mark+2)) {
			return mark
		}
		if end := skip(text, mark+1, isDigit); end > mark+1 && hasAt(text, end, "]: ") {
			return skipBack(text, mark, func(b byte) bool { return isLower(b) || isDigit(b) || b == '-' })
		}
		return -1
	}
	var s stamp
	clock := mark - len("15")
	date, klog := clock-len("2006-01-02T"), clock-len("E0102 ")
	switch {
	case s.readDated(text, date) > 0:
		if hasAt(text, date-len(`time="`), `time="`) {
			return date - len(`time="`)
		}
		return date
	case s.readKlog(text, klog) > 0:
		return klog
	case s.readClock(text, clock) > 0:
		return monthBefore(text, clock)
	}
	return -1
}

// monthBefore finds the month of a syslog stamp, even with no space before it.
func monthBefore(text []byte, clock int) int {
	dayEnd := skipBack(text, clock, isBlank)
	day := skipBack(text, dayEnd, isDigit)
	end := skipBack(text, day, isBlank)
	if dayEnd == clock || day == dayEnd || dayEnd-day > 2 || end == day {
		return -1
	}
	word := end
	for word > max(end-longestMonth, 0) && !isBlank(text[word-1]) {
		word--
	}
	for start := word; start <= end-3; start++ {
		if monthNamed(text[start:end]) != 0 {
			return start
		}
	}
	if word > 0 && !isBlank(text[word-1]) {
		return -1
	}
	return word
}

// isOwnRecord tells a record from a time or a level that a message mentions.
func isOwnRecord(inner, outer *line) bool {
	switch {
	case inner.envelope.sender != nil:
		return outer.envelope.sender != nil && outer.envelope.stamp.day == 0
	case inner.envelope.form == syslogEnvelope:
		return inner.header.form != noHeader
	case inner.envelope.form == stampEnvelope:
		return inner.header.form != noHeader || hasLevel(inner.body, 0) ||
			outer.envelope.form == stampEnvelope &&
				inner.envelope.stamp.fraction == outer.envelope.stamp.fraction && !inner.isLoose()
	case inner.header.form == levelForm:
		return outer.header.form == levelForm
	case inner.header.form == datedForm:
		return !inner.isLoose() || outer.header.form == datedForm && byteAt(inner.text, len("2006")) == '/'
	}
	return inner.header.form != noHeader
}

// quoteDepth follows nested quotations whose escapes are gone, by what stands around each mark.
type quoteDepth struct{ depth, read int }

func (q *quoteDepth) isOpen(text []byte, at int) bool {
	for ; q.read < at; q.read++ {
		before, after := byteAt(text, q.read-1), byteAt(text, q.read+1)
		switch b := text[q.read]; {
		case b == '>' && q.read >= at-len("> ") && before != ' ':
			q.depth = 0 // a pager cut the line off
		case b != '"':
		case before == '=' ||
			bytes.IndexByte([]byte("\x00 :,([{"), before) >= 0 && bytes.IndexByte([]byte(" ,}"), after) < 0:
			q.depth++
		case before == '"' && isLetter(after):
			q.depth++
		default:
			q.depth = max(q.depth-1, 0)
		}
	}
	return q.depth > 0
}
