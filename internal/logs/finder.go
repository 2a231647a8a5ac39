package logs

import "bytes"

// dictionary is every literal of a set, in lower case, indexed for one search.
type dictionary struct {
	literals []string
	// tables take the literals in order of length. Those too short for any are searched one by one.
	tables [2]*gramTable
}

func newDictionary(literals []string) *dictionary {
	d := &dictionary{
		literals: literals, tables: [...]*gramTable{{size: 8, stride: 4}, {size: 4, stride: 2, drop: shortDrop}},
	}
	var members [len(d.tables)][]int32
	for id, literal := range literals {
		for i, table := range d.tables {
			if len(literal) >= table.shortestLiteral() {
				members[i] = append(members[i], int32(id))
				break
			}
		}
	}
	for i, table := range d.tables {
		table.fill(literals, members[i])
	}
	return d
}

func (d *dictionary) isIndexed(id int32) bool {
	return len(d.literals[id]) >= d.tables[len(d.tables)-1].shortestLiteral()
}

// finder says which literals one text holds.
type finder struct {
	*dictionary
	lower []byte
	// found lists the indexed literals of the text, each once.
	found []int32
	// sightings are valid if they carry the number of this search, which spares clearing them.
	sightings []sighting
	search    uint64
	batch     suspects
}

type sighting struct {
	search uint64
	// at is the offset of the literal, or negative if it is known to be absent.
	at int32
}

func newFinder(d *dictionary) finder {
	return finder{dictionary: d, sightings: make([]sighting, len(d.literals))}
}

func (f *finder) find(text []byte) {
	f.search++
	padded := append(lowerASCII(f.lower, text), make([]byte, 2*wordSize)...)
	f.lower, f.found = padded[:len(text)], f.found[:0]
	long, short := f.tables[0], f.tables[1]
	for from := 0; from < len(text); from += siftBlock {
		block := padded[from:min(from+siftBlock+wordSize, len(padded)-1)]
		f.verify(long, padded, from, long.siftLong(block, &f.batch))
		f.verify(short, padded, from, short.siftShort(block, &f.batch))
	}
}

func (f *finder) verify(table *gramTable, padded []byte, from, suspects int) {
	mask, entries := table.mask(), table.entries
	for _, offset := range f.batch[:suspects] {
		at := from + int(offset)
		gram := wordAt(padded, at) & mask
		for i := table.buckets[gramHash(gram)>>(filterBits-bucketBits)]; i != 0; i = entries[i].next {
			entry := &entries[i]
			start := at - int(entry.offset)
			if entry.gram != gram || start < 0 || wordAt(padded, start)&entry.headMask != entry.head {
				continue
			}
			seen := &f.sightings[entry.literal]
			if seen.search != f.search && hasAt(f.lower, start, f.literals[entry.literal]) {
				*seen = sighting{f.search, int32(start)}
				f.found = append(f.found, entry.literal)
			}
		}
	}
}

func (f *finder) has(id int32) bool {
	seen := &f.sightings[id]
	if seen.search != f.search {
		if f.isIndexed(id) {
			return false
		}
		*seen = sighting{f.search, int32(bytes.Index(f.lower, []byte(f.literals[id])))}
	}
	return seen.at >= 0
}

// group is literals of which one will do.
type group struct{ indexed, short []int32 }

func (d *dictionary) group(ids []int32) (g group) {
	for _, id := range ids {
		if d.isIndexed(id) {
			g.indexed = append(g.indexed, id)
		} else {
			g.short = append(g.short, id)
		}
	}
	return g
}

func (f *finder) hasAny(g *group) bool {
	sightings, search := f.sightings, f.search
	for _, id := range g.indexed {
		if sightings[id].search == search {
			return true
		}
	}
	for _, id := range g.short {
		if f.has(id) {
			return true
		}
	}
	return false
}

// spans reports whether an indexed literal covers both offsets of the text.
func (f *finder) spans(text []byte, first, last int) bool {
	f.find(text)
	for _, id := range f.found {
		if at := int(f.sightings[id].at); at <= first && last < at+len(f.literals[id]) {
			return true
		}
	}
	return false
}
