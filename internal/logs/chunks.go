package logs

import (
	"bytes"
	"io"
	"unicode/utf8"
)

// A record longer than a chunk is searched in overlapping windows, so that
// memory stays bounded and a message on a boundary is still seen whole.
const (
	chunkSize    = 256 << 10
	chunkOverlap = 4 << 10
)

// cut is where a chunk ends.
type cut int8

const (
	atLineEnd cut = iota
	// atRecordEnd is between two records that share a line.
	atRecordEnd
	inRecord
)

// chunker cuts a stream into pieces that can be scanned apart.
type chunker struct {
	source  io.Reader
	carried []byte
}

// next fills the buffer. The chunk that comes with an error, io.EOF included, is the last.
func (c *chunker) next(buffer []byte) (text []byte, end cut, err error) {
	kept := copy(buffer, c.carried)
	n, err := fill(c.source, buffer[kept:])
	text = buffer[:kept+n]
	if err != nil {
		return text, atLineEnd, err
	}
	at := lastLineStart(text)
	if at == 0 {
		return c.cutLine(text)
	}
	c.carried = append(c.carried[:0], text[at:]...)
	return text[:at], atLineEnd, nil
}

// fill is io.ReadFull, except that it does not mistake a truncated archive for the end.
func fill(r io.Reader, buffer []byte) (n int, err error) {
	for n < len(buffer) && err == nil {
		var more int
		more, err = r.Read(buffer[n:])
		n += more
	}
	return n, err
}

// lastLineStart prefers a line that plainly starts a record, so that no wrapped one is cut in two.
func lastLineStart(text []byte) int {
	const reach = 2 * maxJoinedLines
	// A CR at the very end may be half of a CRLF.
	last := lineStartBefore(text, skipBack(text, len(text), func(b byte) bool { return b == '\r' }))
	fallback := last
	var l, next line
	var clean [2][]byte
	for end, tried := last, 0; end > 0 && tried < reach; tried++ {
		content := skipBack(text, end, isNewline)
		start := lineStartBefore(text, content)
		next, clean[tried%2] = l, appendClean(clean[tried%2][:0], text[start:content])
		l.parse(clean[tried%2])
		if !l.envelope.partial && !opensValue(l.body) && !next.isEmpty() {
			if next.header.form != noHeader && !next.isLoose() && !isIndented(next.body) {
				return end
			}
			if fallback == last && !isIndented(next.body) &&
				(next.isHeaded() || next.indent == 0 && opensMessage(next.text)) {
				fallback = end
			}
		}
		end = start
	}
	return fallback
}

func isNewline(b byte) bool { return b == '\n' || b == '\r' }

func lineStartBefore(text []byte, end int) int {
	return skipBack(text, end, func(b byte) bool { return !isNewline(b) })
}

// cutLine cuts a line that fills the whole buffer.
func (c *chunker) cutLine(text []byte) ([]byte, cut, error) {
	var l line
	at := 0
	for {
		l.parsePart(text[at:])
		next := nextRecord(l.body, &l)
		if next == len(l.body) {
			break
		}
		at = len(text) - len(l.body) + next
	}
	if at > 0 {
		c.carried = append(c.carried[:0], text[at:]...)
		return text[:at], atRecordEnd, nil
	}
	// Each window repeats the prefix, for its time and its writer.
	prefix := text[:min(len(text)-len(l.body)+l.header.length, longestPrefix)]
	at = len(text) - chunkOverlap
	for !utf8.RuneStart(text[at]) && at < len(text)-chunkOverlap+utf8.UTFMax {
		at++
	}
	c.carried = append(append(append(c.carried[:0], prefix...), ' '), text[at:]...)
	// Half a character would make the window look like another encoding. The next one has it whole.
	whole := max(skipBack(text, len(text), func(b byte) bool {
		return b >= utf8.RuneSelf && !utf8.RuneStart(b)
	}), len(text)-utf8.UTFMax)
	if text[whole-1] >= utf8.RuneSelf {
		whole--
	}
	return bytes.TrimRight(text[:whole], "\r"), inRecord, nil
}
