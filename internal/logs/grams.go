package logs

import "encoding/binary"

const (
	filterBits = 18
	bucketBits = 15
	// Short literals are few, so their table drops this many bits of the hash and uses half of its filter.
	shortDrop = 1
)

// gramTable finds many literals at once without looking at every byte. A literal
// is filed under stride consecutive grams, so that wherever it lies in a text,
// one of them starts at a multiple of stride.
type gramTable struct {
	size, stride, drop int
	filter             filter
	// buckets and next are indexes into entries, whose first is unused.
	buckets [1 << bucketBits]int32
	entries []gramEntry
}

// filter has a bit for each hash, and stays in a near cache. A smaller one lets too many grams through.
type filter [1 << filterBits / 32]uint32

func (f *filter) passes(gram uint64, drop int) int {
	hash := gramHash(gram) >> drop
	return int(f[hash/32] >> (hash % 32) & 1)
}

type gramEntry struct {
	gram uint64
	// head is the literal's first word, under headMask. It turns most near misses away without a look at the literal.
	head, headMask        uint64
	literal, offset, next int32
}

func (t *gramTable) shortestLiteral() int { return t.size + t.stride - 1 }

func (t *gramTable) mask() uint64 { return ^uint64(0) >> (64 - 8*t.size) }

func gramHash(gram uint64) uint64 { return gram * 0x9e3779b97f4a7c15 >> (64 - filterBits) }

func (t *gramTable) gramsOf(literal string) []uint64 {
	padded := append([]byte(literal), make([]byte, wordSize)...)
	grams := make([]uint64, len(literal)-t.size+1)
	for i := range grams {
		grams[i] = wordAt(padded, i) & t.mask()
	}
	return grams
}

// fill files each literal under its rarest grams. What is common among the
// literals, like "failed to", is common in logs too.
func (t *gramTable) fill(literals []string, members []int32) {
	counts := make([]uint16, 1<<filterBits)
	for _, literal := range literals {
		if len(literal) >= t.size {
			for _, gram := range t.gramsOf(literal) {
				counts[gramHash(gram)]++
			}
		}
	}
	t.entries = make([]gramEntry, 1, 1+len(members)*t.stride)
	for _, id := range members {
		grams := t.gramsOf(literals[id])
		best, lowest := 0, 0
		for start := 0; start+t.stride <= len(grams); start++ {
			cost := 0
			for _, gram := range grams[start : start+t.stride] {
				cost += int(counts[gramHash(gram)])
			}
			if start == 0 || cost < lowest {
				best, lowest = start, cost
			}
		}
		head := wordAt(append([]byte(literals[id]), make([]byte, wordSize)...), 0)
		headMask := ^uint64(0) >> (64 - 8*min(len(literals[id]), wordSize))
		for offset := best; offset < best+t.stride; offset++ {
			t.add(gramEntry{gram: grams[offset], head: head, headMask: headMask, literal: id, offset: int32(offset)})
		}
	}
}

func (t *gramTable) add(entry gramEntry) {
	hash := gramHash(entry.gram)
	bit := hash >> t.drop
	t.filter[bit/32] |= 1 << (bit % 32)
	bucket := &t.buckets[hash>>(filterBits-bucketBits)]
	entry.next, *bucket = *bucket, int32(len(t.entries))
	t.entries = append(t.entries, entry)
}

// siftBlock is how many bytes are sifted before their suspects are verified.
const siftBlock = 512

// suspects are the offsets in a block whose grams passed the filter.
type suspects [siftBlock / 2]uint16

// The two sifts do not branch on the filter, which would be unpredictable, and are
// written out because most of a scan is spent here. They read a word past the block.

func (t *gramTable) siftLong(block []byte, out *suspects) (count int) {
	filter := &t.filter
	for at := 0; at+2*wordSize <= len(block); at += wordSize {
		b := pairAt(block, at)
		out[uint8(count)] = uint16(at)
		count += filter.passes(b.word(0), 0)
		out[uint8(count)] = uint16(at + 4)
		count += filter.passes(b.word(4), 0)
	}
	return count
}

func (t *gramTable) siftShort(block []byte, out *suspects) (count int) {
	filter := &t.filter
	for at := 0; at+2*wordSize <= len(block); at += wordSize {
		b := pairAt(block, at)
		out[uint8(count)] = uint16(at)
		count += filter.passes(uint64(binary.LittleEndian.Uint32(b[0:])), shortDrop)
		out[uint8(count)] = uint16(at + 2)
		count += filter.passes(uint64(binary.LittleEndian.Uint32(b[2:])), shortDrop)
		out[uint8(count)] = uint16(at + 4)
		count += filter.passes(uint64(binary.LittleEndian.Uint32(b[4:])), shortDrop)
		out[uint8(count)] = uint16(at + 6)
		count += filter.passes(uint64(binary.LittleEndian.Uint32(b[6:])), shortDrop)
	}
	return count
}
