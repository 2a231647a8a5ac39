// Package etcdfiles reads etcd's database, write-ahead log and snapshots without opening them as etcd would.
//
// bbolt locks a file that it opens, maps it into memory, panics on a damaged page and cannot read
// from a zip. This reader only reads, checks every bound, and stops when it is cancelled.
package etcdfiles

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math"
	"slices"
)

// Damage is what is wrong with a file's content, as opposed to a failure to read it.
type Damage string

func (d Damage) Error() string { return string(d) }

// Damaged returns the Damage in err, or nothing.
func Damaged(err error) string {
	damage, _ := errors.AsType[Damage](err)
	return string(damage)
}

// bbolt's layout, version 2.
const (
	boltMagic, boltVersion = 0xED0CDAED, 2

	headerSize, elementSize, metaSize  = 16, 16, 64
	branchPage, leafPage, freelistPage = 0x01, 0x02, 0x10
	bucketElement                      = 0x01
	noFreelist                         = math.MaxUint64

	smallestPage, largestPage = 1 << 10, 64 << 10
	// largestRun is far above any page with its overflow, and keeps a damaged header from taking all memory.
	largestRun = 128 << 20
)

var le = binary.LittleEndian

// meta is one of the two pages that say where everything else is.
type meta struct{ pageSize, root, freelist, pages, transaction uint64 }

// isDatabase reports whether a file that begins with head is a bbolt database.
func isDatabase(head []byte) bool {
	return len(head) >= headerSize+4 && le.Uint32(head[headerSize:]) == boltMagic
}

func parseMeta(file []byte, at uint64) (meta, bool) {
	if uint64(len(file)) < at+headerSize+metaSize || !isDatabase(file[at:]) {
		return meta{}, false
	}
	b := file[at+headerSize:]
	sum := fnv.New64a()
	sum.Write(b[:metaSize-8])
	m := meta{uint64(le.Uint32(b[8:])), le.Uint64(b[16:]), le.Uint64(b[32:]), le.Uint64(b[40:]), le.Uint64(b[48:])}
	sized := m.pageSize >= smallestPage && m.pageSize <= largestPage && (at == 0 || at == m.pageSize)
	return m, sized && le.Uint32(b[4:]) == boltVersion && le.Uint64(b[56:]) == sum.Sum64()
}

// newestMeta falls back on the other page, as bbolt does after a torn write.
func newestMeta(r io.ReaderAt) (meta, error) {
	head := make([]byte, largestPage+headerSize+metaSize)
	n, err := r.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return meta{}, err
	}
	var valid []meta
	for at := uint64(0); at <= largestPage; at = max(2*at, smallestPage) {
		if m, ok := parseMeta(head[:n], at); ok {
			valid = append(valid, m)
		}
	}
	if len(valid) == 0 {
		return meta{}, Damage("neither meta page is valid")
	}
	return slices.MaxFunc(valid, func(a, b meta) int { return cmp.Compare(a.transaction, b.transaction) }), nil
}

// link is a page still to be read, and the bucket that it belongs to: none for the list of buckets.
type link struct {
	page   uint64
	bucket *string
}

// walker visits every key of a database, a level of its trees at a time and each level in the
// file's order, so that a zip is inflated only as often as the trees are deep.
type walker struct {
	meta
	file   io.ReaderAt
	visit  func(bucket string, key, value []byte) error
	used   []bool
	next   []link
	buffer []byte
}

// walk goes on past damage, so that what is sound is still seen, and returns the first.
func walk(ctx context.Context, file io.ReaderAt, size int64, visit func(bucket string, key, value []byte) error) error {
	m, err := newestMeta(file)
	if err != nil {
		return err
	}
	w := &walker{
		meta: m, file: file, visit: visit,
		used: make([]bool, min(m.pages, uint64(size)/m.pageSize)), next: []link{{page: m.root}},
	}
	var first error
	for len(w.next) > 0 {
		level := w.next
		w.next = nil
		slices.SortFunc(level, func(a, b link) int { return cmp.Compare(a.page, b.page) })
		for _, l := range level {
			if err = ctx.Err(); err == nil {
				err = w.follow(l)
			}
			if err != nil && Damaged(err) == "" {
				return err
			}
			first = cmp.Or(first, err)
		}
	}
	if first != nil {
		return first
	}
	return w.checkFreelist()
}

func pageDamage(id uint64, what string) error { return Damage(fmt.Sprintf("page %d: %s", id, what)) }

// read returns a page with its overflow. It holds until the next read.
func (w *walker) read(id uint64) ([]byte, error) {
	w.buffer = w.buffer[:0]
	if err := w.extend(id, 1); err != nil {
		return nil, err
	}
	if own := le.Uint64(w.buffer); own != id {
		return nil, pageDamage(id, fmt.Sprintf("identifies as %d", own))
	}
	err := w.extend(id+1, uint64(le.Uint32(w.buffer[12:])))
	return w.buffer, err
}

func (w *walker) extend(id, count uint64) error {
	switch end := uint64(len(w.used)); {
	case count == 0:
		return nil
	case id < 2 || id >= end || count > end-id || count*w.pageSize > largestRun:
		return pageDamage(id, "beyond the end of the file")
	case slices.Contains(w.used[id:id+count], true):
		return pageDamage(id, "used twice")
	}
	for i := range count {
		w.used[id+i] = true
	}
	had, more := len(w.buffer), int(count*w.pageSize)
	w.buffer = slices.Grow(w.buffer, more)[:had+more]
	if n, err := w.file.ReadAt(w.buffer[had:], int64(id*w.pageSize)); n < more {
		return err
	}
	return nil
}

func (w *walker) follow(l link) error {
	page, err := w.read(l.page)
	if err != nil {
		return err
	}
	return w.elements(l, page)
}

func (w *walker) elements(l link, page []byte) error {
	kind, count := le.Uint16(page[8:]), int(le.Uint16(page[10:]))
	if kind != leafPage && (kind != branchPage || count == 0) || headerSize+count*elementSize > len(page) {
		return pageDamage(l.page, fmt.Sprintf("type %#x with %d elements", kind, count))
	}
	var previous []byte
	for i := range count {
		element := page[headerSize+i*elementSize:]
		at := uint64(le.Uint32(element[4:]))
		keySize := uint64(le.Uint32(element[8:]))
		valueSize := uint64(le.Uint32(element[12:]))
		if kind == branchPage {
			at, keySize, valueSize = uint64(le.Uint32(element)), at, 0
		}
		if at+keySize+valueSize > uint64(len(element)) {
			return pageDamage(l.page, "an element lies outside it")
		}
		key, value := element[at:at+keySize], element[at+keySize:at+keySize+valueSize]
		if bytes.Compare(previous, key) >= 0 {
			return pageDamage(l.page, "keys out of order")
		}
		previous = key
		var err error
		switch {
		case kind == branchPage:
			w.next = append(w.next, link{le.Uint64(element[8:]), l.bucket})
		case le.Uint32(element)&bucketElement != 0:
			err = w.open(l, string(key), value)
		case l.bucket != nil:
			if err = w.visit(*l.bucket, key, value); err != nil {
				err = pageDamage(l.page, err.Error())
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// open enters a bucket. A small one has its only page within its value. etcd nests none.
func (w *walker) open(in link, name string, value []byte) error {
	const bucketHeader = 16
	switch {
	case in.bucket != nil || len(value) < bucketHeader:
	case le.Uint64(value) != 0:
		w.next = append(w.next, link{le.Uint64(value), &name})
		return nil
	case len(value) >= bucketHeader+headerSize:
		return w.elements(link{in.page, &name}, value[bucketHeader:])
	}
	return pageDamage(in.page, "malformed bucket")
}

func (w *walker) checkFreelist() error {
	if w.freelist == noFreelist {
		return nil
	}
	page, err := w.read(w.freelist)
	if err != nil {
		return err
	}
	count, ids := uint64(le.Uint16(page[10:])), page[headerSize:]
	if count == math.MaxUint16 {
		count, ids = le.Uint64(ids), ids[8:]
	}
	if le.Uint16(page[8:]) != freelistPage || count > uint64(len(ids)/8) {
		return pageDamage(w.freelist, "not a freelist")
	}
	for i := range count {
		if id := le.Uint64(ids[8*i:]); id < uint64(len(w.used)) && w.used[id] {
			return pageDamage(id, "both free and in use")
		}
	}
	return nil
}
