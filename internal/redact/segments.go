package redact

import (
	"encoding/binary"
	"iter"
	"sort"
)

// segment says that length bytes of a view, from at, stand for original[from:to].
type segment struct {
	at, length, from, to int
	// copied is set where they are the same bytes.
	copied bool
}

// segments are a view's, in order. A text of nothing but markup has one for
// each byte, so they are packed, in about two bytes each.
type segments struct {
	// packed has two varints for each: its length in the original, and twice that in the view, plus one if copied.
	packed []byte
	// bookmarks are places from which packed can be read.
	bookmarks []bookmark
	end       bookmark
}

// bookmark is one place in packed, in the view and in the original.
type bookmark struct{ offset, at, from int }

const bookmarkEvery = 128 // bytes of packed

func (s *segments) add(g segment) {
	if n := len(s.bookmarks); n == 0 || len(s.packed)-s.bookmarks[n-1].offset >= bookmarkEvery {
		s.bookmarks = append(s.bookmarks, s.end)
	}
	if g.from != s.end.from { // what the view leaves out
		s.packed = append(binary.AppendVarint(s.packed, int64(g.from-s.end.from)), 0)
	}
	length := 2 * g.length
	if g.copied {
		length++
	}
	s.packed = binary.AppendVarint(binary.AppendVarint(s.packed, int64(g.to-g.from)), int64(length))
	s.end = bookmark{len(s.packed), g.at + g.length, g.to}
}

// touching yields the segments that hold a part of the view between start and end.
func (s *segments) touching(start, end int) iter.Seq[segment] {
	return func(yield func(segment) bool) {
		b := s.bookmarks[sort.Search(len(s.bookmarks), func(i int) bool { return s.bookmarks[i].at > start })-1]
		next := func() int {
			number, size := binary.Varint(s.packed[b.offset:])
			b.offset += size
			return int(number)
		}
		for b.offset < len(s.packed) && b.at < end {
			size, length := next(), next()
			g := segment{at: b.at, length: length / 2, from: b.from, to: b.from + size, copied: length%2 == 1}
			if b.at, b.from = g.at+g.length, g.to; g.length > 0 && b.at > start && !yield(g) {
				return
			}
		}
	}
}
