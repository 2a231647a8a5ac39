package redact

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	chunkSize = 384 << 10
	// chunkLines ends a chunk of short lines early, since each line takes memory of its own.
	chunkLines = 24 << 10
	// A chunk is masked together with this much of the lines around it, so that a key or a YAML
	// block may lie across two.
	lookBack, lookAhead = 32 << 10, 8 << 10
	// maxLine holds the largest Secret in base64. A longer line is cut where no name or secret is.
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

// chunk is a part of a stream, all[start:end], with what the rules need of the text around it.
type chunk struct {
	all        string
	start, end int
}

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
	var longLines sync.Mutex
	go func() {
		defer close(queue)
		readErr = s.cut(ctx, func(c chunk) {
			done := make(chan maskedChunk, 1)
			select {
			case queue <- done:
				go func() {
					// One such chunk may take as much memory as all the workers' usual ones.
					if c.end-c.start > 2*chunkSize {
						longLines.Lock()
						defer longLines.Unlock()
					}
					done <- c.mask(s.Decode, !r.keepIdentities)
				}()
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
	original := [...]string{c.all[:c.start], c.all[c.start:c.end], c.all[c.end:]}
	parts := original
	for i := range parts {
		if decode != nil {
			parts[i] = decode(parts[i])
		}
		parts[i] = Plain(parts[i])
	}
	if parts != original {
		c = chunk{parts[0] + parts[1] + parts[2], len(parts[0]), len(parts[0]) + len(parts[1])}
	}
	masked := maskedChunk{text: passage{c.all, c.start, c.end, true}.masked()}
	if withNames {
		masked.found = discover(masked.text)
		// A name may be used a little before it is shown to be one.
		for name, as := range discover(parts[2][:strings.LastIndexAny(parts[2], " \n")+1]) {
			masked.found.add(name, as)
		}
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
		c := chunk{before + string(pending[:min(length+2*lookAhead, len(pending))]), len(before), len(before) + length}
		before = contextAfter(c.all[:c.end])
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
			if len(pending) >= chunkSize ||
				len(pending) > 2*lookAhead && bytes.Count(pending, []byte("\n")) > chunkLines {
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
	const reach, step, tries = 64, 1 << 10, 64
	at := len(pending) - lookAhead
	for range tries {
		if gap := bytes.LastIndexAny(pending[at-step:at], " ,"); gap >= 0 {
			cut := at - step + gap + 1
			left, right := string(pending[cut-reach:cut]), string(pending[cut:cut+reach])
			if len(discover(left+right)) == 0 && Secrets(left+right) == left+right {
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
