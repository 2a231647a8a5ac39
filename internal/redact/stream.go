package redact

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	chunkSize = 384 << 10
	// A chunk is masked together with this much of the lines around it, so that a key or a YAML block may lie across two.
	lookBack, lookAhead = 32 << 10, 8 << 10
	// maxLine holds the largest Secret in base64. A longer line is cut where no secret is.
	maxLine    = 1500 << 10
	maxWorkers = 4
)

// Stream is text of any size to redact.
type Stream struct {
	In  io.Reader
	Out io.StringWriter
	// Decode, if set, turns whole lines into UTF-8.
	Decode func(string) string
	// Pause, if set, is the silence after which the lines so far are written, as a followed log needs.
	Pause time.Duration
}

// chunk is a part of a stream. before is whole lines, and so is text unless after is empty.
type chunk struct{ before, text, after string }

type maskedChunk struct {
	text  string
	found sightings
}

// Copy redacts a stream in bounded memory. It returns at once when ctx ends, even if the input is silent.
func (r *Redactor) Copy(ctx context.Context, s Stream) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	queue := make(chan chan maskedChunk, min(runtime.GOMAXPROCS(0), maxWorkers))
	var readErr error
	go func() {
		defer close(queue)
		readErr = s.cut(ctx, func(c chunk) {
			done := make(chan maskedChunk, 1)
			select {
			case queue <- done:
				go func() { done <- c.mask(s.Decode, !r.keepIdentities) }()
			case <-ctx.Done():
			}
		})
	}()
	// Names are learnt in the order of the stream, so the result does not depend on timing.
	for done := range queue {
		c := <-done
		r.forgetIfFull()
		r.note(c.found)
		if _, err := s.Out.WriteString(r.replace(c.text)); err != nil {
			return err
		}
	}
	return readErr
}

func (c chunk) mask(decode func(string) string, withNames bool) maskedChunk {
	for _, part := range []*string{&c.before, &c.text, &c.after} {
		if decode != nil {
			*part = decode(*part)
		}
		*part = Plain(*part)
	}
	all := Secrets(c.before + c.text + c.after)
	// Masking keeps the number of lines.
	start, end := 0, len(all)
	for range strings.Count(c.before, "\n") {
		start = lineEnd(all, start)
	}
	if c.after != "" {
		end = start
		for range strings.Count(c.text, "\n") {
			end = lineEnd(all, end)
		}
	}
	masked := maskedChunk{text: all[start:end]}
	if withNames {
		masked.found = discover(all[start:])
	}
	return masked
}

// piece is what one read gave.
type piece struct {
	data []byte
	err  error
}

func read(ctx context.Context, in io.Reader) <-chan piece {
	pieces := make(chan piece)
	go func() {
		// While one buffer is being taken, the other is filled.
		buffers := [2][]byte{make([]byte, 64<<10), make([]byte, 64<<10)}
		for i, err := 0, error(nil); err == nil; i = 1 - i {
			var n int
			n, err = in.Read(buffers[i])
			select {
			case pieces <- piece{buffers[i][:n], err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return pieces
}

func (s Stream) cut(ctx context.Context, emit func(chunk)) error {
	var pending []byte
	before := ""
	send := func(length int) {
		if length == 0 {
			return
		}
		c := chunk{before: before, text: string(pending[:length])}
		if before = ""; pending[length-1] == '\n' {
			c.after, before = string(pending[length:min(length+2*lookAhead, len(pending))]), lastLines(c.before, c.text)
		}
		emit(c)
		pending = slices.Delete(pending, 0, length)
	}
	pieces := read(ctx, s.In)
	var silence <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-silence:
			send(bytes.LastIndexByte(pending, '\n') + 1)
		case p := <-pieces:
			if pending = append(pending, p.data...); errors.Is(p.err, io.EOF) {
				send(len(pending))
				return ctx.Err()
			} else if p.err != nil {
				return p.err
			}
			if len(pending) >= chunkSize {
				send(cutPoint(pending))
			}
			if s.Pause > 0 {
				silence = time.After(s.Pause)
			}
		}
	}
}

// cutPoint is zero while a line may yet end.
func cutPoint(pending []byte) int {
	if end := bytes.LastIndexByte(pending[:len(pending)-lookAhead], '\n'); end >= 0 || len(pending) < maxLine {
		return end + 1
	}
	const reach, step, tries = 8 << 10, 1 << 10, 64
	at := len(pending) - lookAhead
	for range tries {
		if gap := bytes.LastIndexAny(pending[at-step:at], " ,"); gap >= 0 {
			cut := at - step + gap + 1
			left, right := string(pending[cut-reach:cut]), string(pending[cut:cut+reach])
			if Secrets(left)+Secrets(right) == Secrets(left+right) && len(discover(left[reach-64:]+right[:64])) == 0 {
				return cut
			}
		}
		at -= step
	}
	for i := 0; i < utf8.UTFMax && !utf8.RuneStart(pending[at]); i++ {
		at--
	}
	return at
}

// lastLines is the context for the chunk after text. Of a long line only the start counts, which has its key.
func lastLines(earlier, text string) string {
	var lines []string
	size := 0
	for _, part := range []string{text, earlier} {
		for part != "" && size < lookBack {
			start := strings.LastIndexByte(part[:len(part)-1], '\n') + 1
			line := part[start:]
			if len(line) > lookBack/2 {
				line = line[:maxLead] + "\n"
			}
			lines, size, part = append(lines, line), size+len(line), part[:start]
		}
	}
	slices.Reverse(lines)
	return strings.Clone(strings.Join(lines, ""))
}
