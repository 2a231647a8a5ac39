package logs

import "bytes"

// afterTerminalStamp takes off the time that a terminal, such as Xshell, puts before each row that it saves.
// That is when the row was shown, not written, and it also stands within a wrapped line.
func afterTerminalStamp(row []byte) []byte {
	const longest = len("[Mon Jan 02 15:04:05.000 2006]")
	var s stamp
	if byteAt(row, 0) != '[' {
		if end := s.readClock(row, 0); end > 0 {
			return dropSpace(bytes.TrimPrefix(row[end:], []byte(":")))
		}
		return row
	}
	end := bytes.IndexByte(row[:min(len(row), longest)], ']')
	colon := bytes.IndexByte(row[:end+1], ':')
	if colon < len("[15") || s.readClock(row, colon-len("15")) == 0 {
		return row
	}
	rest := dropSpace(row[end+1:])
	var h header
	if h.read(rest); hasLevel(rest, 0) && (h.form == noHeader || h.form == levelForm) {
		return row // a program's own, as in "[2006/01/02 15:04:05] [error]"
	}
	return rest
}
