package logs

import (
	"bytes"
	"time"
)

// stamp is a time as it was written. It has no time when its month is zero.
type stamp struct {
	minute
	second, nanos int32
	// fraction is the number of digits after the seconds.
	fraction int8
}

// minute is the part of a stamp that needs a calendar.
type minute struct {
	year                   int16 // zero if not written
	offset                 int16 // minutes east of UTC
	month, day, hour, mins int8
	zoned                  bool
}

// twoDigits is negative if there are none.
func twoDigits(text []byte, i int) int8 {
	if tens, units := byteAt(text, i)-'0', byteAt(text, i+1)-'0'; tens <= 9 && units <= 9 {
		return int8(tens*10 + units)
	}
	return -1
}

// The methods that read a stamp return where it ends, or zero if there is none.

func (s *stamp) readClock(text []byte, i int) (end int) {
	hour, mins, second := twoDigits(text, i), twoDigits(text, i+3), twoDigits(text, i+6)
	if hour|mins|second < 0 || text[i+2] != ':' || text[i+5] != ':' || hour > 23 || mins > 59 || second > 60 {
		return 0
	}
	s.hour, s.mins, s.second = hour, mins, int32(second)
	return s.readFraction(text, i+len("15:04:05"))
}

var nanosPerDigit = [...]int32{1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1}

func (s *stamp) readFraction(text []byte, i int) (end int) {
	if mark := byteAt(text, i); mark != '.' && mark != ',' || !isDigit(byteAt(text, i+1)) {
		return i
	}
	end = skip(text, i+1, isDigit)
	digits := text[i+1 : min(end, i+1+len(nanosPerDigit))]
	var nanos int32
	for place, digit := range digits {
		nanos += int32(digit-'0') * nanosPerDigit[place]
	}
	s.nanos, s.fraction = nanos, int8(len(digits))
	return end
}

// readDated reads 2006-01-02T15:04:05Z and its relatives, such as 2006/01/02 15:04:05.
func (s *stamp) readDated(text []byte, i int) (end int) {
	dash, between := byteAt(text, i+4), byteAt(text, i+10)
	if dash != '-' && dash != '/' || byteAt(text, i+7) != dash || between != 'T' && between != ' ' {
		return 0
	}
	century, year, month, day := twoDigits(text, i), twoDigits(text, i+2), twoDigits(text, i+5), twoDigits(text, i+8)
	if century|year|month|day < 0 {
		return 0
	}
	if end = s.readClock(text, i+len("2006-01-02T")); end == 0 {
		return 0
	}
	s.year, s.month, s.day = int16(century)*100+int16(year), month, day
	return s.readZone(text, end)
}

func (s *stamp) readZone(text []byte, i int) (end int) {
	if byteAt(text, i) == 'Z' {
		s.zoned = true
		return i + 1
	}
	start := i
	if byteAt(text, i) == ' ' {
		start++
	}
	sign, hours, at := byteAt(text, start), twoDigits(text, start+1), start+len("+07")
	if byteAt(text, at) == ':' {
		at++
	}
	mins := twoDigits(text, at)
	if sign != '+' && sign != '-' || hours|mins < 0 || hours > 14 {
		return i
	}
	if s.zoned, s.offset = true, int16(hours)*60+int16(mins); sign == '-' {
		s.offset = -s.offset
	}
	return at + 2
}

// readKlog reads E0102 15:04:05.000000.
func (s *stamp) readKlog(text []byte, i int) (end int) {
	month, day := twoDigits(text, i+1), twoDigits(text, i+3)
	level := byteAt(text, i)
	if month|day < 0 || byteAt(text, i+5) != ' ' || level != 'I' && level != 'W' && level != 'E' && level != 'F' {
		return 0
	}
	if end = s.readClock(text, i+len("E0102 ")); end > 0 {
		s.month, s.day = month, day
	}
	return end
}

// readSyslog reads Jan 2 15:04:05, with the month in any language, known or not.
func (s *stamp) readSyslog(text []byte) (end int) {
	word := skip(text[:min(len(text), longestMonth)], 0, func(b byte) bool { return b != ' ' })
	dayAt := skip(text, word, isBlank)
	dayEnd := skip(text, dayAt, isDigit)
	if word < 3 || dayAt == word || dayEnd == dayAt || dayEnd > dayAt+2 || byteAt(text, dayEnd) != ' ' {
		return 0
	}
	if end = s.readClock(text, skip(text, dayEnd, isBlank)); end == 0 {
		return 0
	}
	if s.day = twoDigits(text, dayAt); s.day < 0 {
		s.day = int8(text[dayAt] - '0')
	}
	s.month = monthNamed(text[:word])
	return end
}

// readEpoch reads the seconds of zap, the milliseconds of Kubernetes' JSON or the microseconds of the journal.
func (s *stamp) readEpoch(text []byte, i int) (end int) {
	const secondsDigits = 10
	end = skip(text, i, isDigit)
	digits := end - i
	if digits < secondsDigits-1 || digits > secondsDigits+9 {
		return 0
	}
	var seconds int64
	whole := min(end, i+secondsDigits)
	for _, digit := range text[i:whole] {
		seconds = seconds*10 + int64(digit-'0')
	}
	t := time.Unix(seconds, 0).UTC()
	year, month, day := t.Date()
	hour, mins, second := t.Clock()
	*s = stamp{
		minute: minute{int16(year), 0, int8(month), int8(day), int8(hour), int8(mins), true}, second: int32(second),
	}
	if whole == end {
		return s.readFraction(text, end)
	}
	for place, digit := range text[whole:end] {
		s.nanos += int32(digit-'0') * nanosPerDigit[place]
	}
	return end
}

// readFromJSON finds the time in a program's own JSON.
func (s *stamp) readFromJSON(text []byte) {
	const reach = 512 // the rest may be other records
	text = text[:min(len(text), reach)]
	for _, key := range []string{`"ts":`, `"time":`, `timestamp":`} {
		if _, value, found := bytes.Cut(text, []byte(key)); found {
			value = bytes.TrimLeft(value, ` "`)
			if s.readDated(value, 0) > 0 || s.readEpoch(value, 0) > 0 {
				return
			}
		}
	}
}
