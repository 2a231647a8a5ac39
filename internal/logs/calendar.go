package logs

import (
	"bytes"
	"time"
)

const (
	// clockSlack is how far ahead of now a stamp may be and still be this year's.
	// Zones and wrong clocks both put stamps in the future.
	clockSlack = 48 * time.Hour
	// A stamp without a year is at most this long after the last one with a year.
	anchorReach = 305 * 24 * time.Hour
)

// calendar turns stamps into times. klog and syslog write no year or zone, yet
// must sort among the lines that do, so they borrow them from those lines.
type calendar struct {
	now time.Time
	// anchor is the last day written with its year; zero if there was none.
	anchor minute
	// programZone is what logrus showed the programs' zone to be.
	programZone minute

	cached     minute
	cachedTime time.Time
}

// calendarFor looks ahead in the beginning of a log, for the lines before its first full date.
func calendarFor(text []byte, now time.Time) calendar {
	c := calendar{now: now}
	var clean []byte
	for raw := range bytes.FieldsFuncSeq(text[:min(len(text), 4*HeadSize)],
		func(r rune) bool { return r == '\n' || r == '\r' }) {
		var l line
		clean = appendClean(clean[:0], raw)
		l.parse(clean)
		if c.anchor.year == 0 || l.header.form == logrusForm {
			c.learn(&l)
		}
		if c.programZone.zoned {
			break
		}
	}
	return c
}

func (c *calendar) learn(l *line) {
	dated := &l.envelope.stamp
	if dated.year == 0 {
		dated = &l.header.stamp
	}
	if dated.year == 0 || l.isLoose() {
		return
	}
	if day := (minute{year: dated.year, month: dated.month, day: dated.day}); day != c.anchor && day.isValid() {
		c.anchor, c.cached = day, minute{}
	}
	if l.header.form == logrusForm && l.envelope.form == noEnvelope && dated.zoned {
		c.programZone = dated.minute
	}
}

// timeOf prefers the collector's stamp, which is the likeliest to be complete and the same for every writer.
func (c *calendar) timeOf(l *line) time.Time {
	c.learn(l)
	s := l.envelope.stamp
	if s.month == 0 {
		if s = l.header.stamp; !s.zoned {
			s.zoned, s.offset = c.programZone.zoned, c.programZone.offset
		}
	}
	if !s.isValid() {
		return time.Time{}
	}
	if s.minute != c.cached {
		c.cached, c.cachedTime = s.minute, c.resolve(s.minute)
	}
	if c.cachedTime.IsZero() {
		return time.Time{}
	}
	return c.cachedTime.Add(time.Duration(s.second)*time.Second + time.Duration(s.nanos))
}

// isValid also keeps out the years that JSON cannot write.
func (m minute) isValid() bool {
	return 1 <= m.month && m.month <= 12 && 1 <= m.day && m.day <= 31 &&
		(m.year == 0 || 1969 <= m.year && m.year < 9000)
}

func (c *calendar) resolve(m minute) time.Time {
	if m.year != 0 {
		return c.in(int(m.year), m)
	}
	latest := c.now.Add(clockSlack)
	if anchor := c.in(int(c.anchor.year), c.anchor); c.anchor.year != 0 && !anchor.IsZero() {
		latest = anchor.Add(anchorReach)
	}
	// 29 February can be eight years back.
	for year := latest.Year(); year >= latest.Year()-8; year-- {
		if t := c.in(year, m); !t.IsZero() && !t.After(latest) {
			return t
		}
	}
	return time.Time{}
}

// in is zero if that year has no such day.
func (c *calendar) in(year int, m minute) time.Time {
	zone := c.now.Location()
	if m.zoned {
		zone = time.UTC
	}
	t := time.Date(year, time.Month(m.month), int(m.day), int(m.hour), int(m.mins), 0, 0, zone)
	if t.Month() != time.Month(m.month) {
		return time.Time{}
	}
	return t.Add(-time.Duration(m.offset) * time.Minute)
}

// span is the earliest and the latest of some times.
type span struct{ first, last time.Time }

func (s *span) include(t time.Time) {
	switch {
	case t.IsZero():
	case s.first.IsZero():
		s.first, s.last = t, t
	case t.After(s.last):
		s.last = t
	case t.Before(s.first):
		s.first = t
	}
}

func (s *span) merge(other span) {
	s.include(other.first)
	s.include(other.last)
}
