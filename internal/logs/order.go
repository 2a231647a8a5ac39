package logs

import (
	"cmp"
	"time"
)

// direction counts the steps that time takes from record to record, to tell a log that is printed newest first.
type direction struct {
	forward, backward int
	last              moment
}

// moment is when a record was written, as far as it compares with its neighbour.
type moment struct {
	time time.Time
	// kind is the form of the stamp. Two forms may be in two zones.
	kind int
	// klog is the program's own clock, which orders the lines within one second of the journal.
	klog time.Duration
}

func momentOf(l *line, t time.Time) moment {
	m := moment{time: t, kind: int(l.envelope.form)}
	if l.envelope.stamp.month == 0 {
		m.kind = -int(l.header.form)
	}
	if s := &l.header.stamp; l.header.form == klogForm {
		m.klog = time.Duration(int32(s.hour)*3600+int32(s.mins)*60+s.second)*time.Second + time.Duration(s.nanos)
	}
	return m
}

func (d *direction) step(next moment) {
	if next.time.IsZero() {
		return
	}
	if next.kind == d.last.kind && !d.last.time.IsZero() {
		order := next.time.Compare(d.last.time)
		if order == 0 && next.klog != 0 && d.last.klog != 0 {
			order = cmp.Compare(next.klog, d.last.klog)
		}
		if order > 0 {
			d.forward++
		} else if order < 0 {
			d.backward++
		}
	}
	d.last = next
}

// isSettled spares the rest of a chunk whose first records all go one way.
func (d *direction) isSettled() bool {
	const enough = 64
	return d.forward+d.backward >= enough && min(d.forward, d.backward) == 0
}

func (d *direction) merge(other direction) {
	d.forward, d.backward = d.forward+other.forward, d.backward+other.backward
}

// isNewestFirst allows for a clock that was set back, and for a post that quotes a later log above an earlier one.
func (d *direction) isNewestFirst() bool { return d.backward > 2*d.forward }

// reverse numbers an entry's lines from the end of the log, so that a later record is greater again.
func (e *entry) reverse(lines int) {
	mirrored := func(p Position) Position { return position(lines+1-p.line(), maxPart-p.part()) }
	e.start, e.end, e.bottom = mirrored(e.end), mirrored(e.start), e.top
}
