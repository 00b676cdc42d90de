package fingerprint

import (
	"iter"
	"unsafe"
)

// Table finds windows in messages. It is one block of memory without pointers,
// so a mapped file serves as a table at once.
//
// Almost every anchor of a message is dismissed by one load from the filter of
// prefixes. The rest try each length against the filter of sums, and only what
// passes both reaches a bucket.
type Table struct {
	prefixes, sums filter
	windows        []Window // grouped by bucket
	ends           []uint32 // bucket b is windows[ends[b]:ends[b+1]]
}

// windowsPerSlot gives a window 16 bits of each filter.
const windowsPerSlot = 4

func slots(count int) int { return count/windowsPerSlot + 1 }

// TableSize is the number of bytes that a table of count windows takes.
func TableSize(count int) int { return slots(count)*(8+8+4) + 4 + count*int(unsafe.Sizeof(Window{})) }

// OpenTable reads a table of count windows in place. data must be aligned to
// eight bytes and hold [TableSize] of them, in this machine's byte order.
func OpenTable(data []byte, count int) *Table {
	t, n := new(Table), slots(count)
	t.prefixes, data = take[uint64](data, n)
	t.sums, data = take[uint64](data, n)
	t.windows, data = take[Window](data, count)
	t.ends, _ = take[uint32](data, n+1)
	return t
}

func take[T uint32 | uint64 | Window](data []byte, n int) (values []T, rest []byte) {
	if n == 0 {
		return nil, data // There may be no room for even one to point at.
	}
	rest = data[n*int(unsafe.Sizeof(*new(T))):]
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), n), rest
}

// Windows returns all that the table holds. The caller must not change them.
func (t *Table) Windows() []Window { return t.windows }

// Matches yields each known window in symbols, with the symbols that it covers.
func (t *Table) Matches(symbols []byte) iter.Seq2[Window, []byte] {
	return func(yield func(Window, []byte) bool) {
		var positions [stretch]uint16
		var hashes [stretch]uint32
		var words [stretch]uint64
		for base, last := 0, len(symbols)-minCore; base <= last; base += stretch {
			offsets := anchors(&positions, symbols[base:], last-base+1)
			for i, offset := range offsets {
				hashes[i] = uint32(hashPrefix(symbols[base+int(offset):]) >> 32)
			}
			t.prefixes.load(words[:], hashes[:len(offsets)])
			for i, offset := range offsets {
				if filterBits(hashes[i])&^words[i] == 0 && !t.matchAt(symbols, base+int(offset), yield) {
					return
				}
			}
		}
	}
}

// Parts cuts symbols every size, with such overlap that each window lies whole in a part.
func Parts(symbols []byte, size int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for start := 0; start+minWindow <= len(symbols); start += size {
			if !yield(symbols[start:min(start+size+maxWindow, len(symbols))]) {
				return
			}
		}
	}
}

// matchAt yields the windows whose core begins at symbols[start].
func (t *Table) matchAt(symbols []byte, start int, yield func(Window, []byte) bool) (more bool) {
	var hashes batch
	cores := hashCores(&hashes, symbols[start:])
	var tops [len(hashes)]uint32
	var words [len(hashes)]uint64
	for step, core := range cores {
		tops[step] = uint32(core >> 32)
	}
	t.sums.load(words[:], tops[:len(cores)])
	for step := range cores {
		if filterBits(tops[step])&^words[step] != 0 {
			continue
		}
		b, tried := t.sums.bucket(cores[step]), uint64(0)
		for i := int(t.ends[b]); i < min(int(t.ends[b+1]), len(t.windows)); i++ {
			w := t.windows[i]
			if w.key>>24 != cores[step]>>24 || w.prefix != uint32(cores[0]>>32) || w.Sum() == tried {
				continue
			}
			tried = w.Sum()
			if matched := w.around(symbols, start, start+minCore+step*coreStep); matched != nil && !yield(w, matched) {
				return false
			}
		}
	}
	return true
}

// bucket is the slot of a core's hash in the filter of sums.
func (f filter) bucket(hash uint64) uint64 { return f.slot(uint32(hash >> 32)) }

// filter is a Bloom filter that keeps all three bits of a hash in one word.
type filter []uint64

func (f filter) slot(hash uint32) uint64 { return uint64(hash) * uint64(len(f)) >> 32 }

func (f filter) add(hash uint32) { f[f.slot(hash)] |= filterBits(hash) }

// load fetches the word of each hash. That has a loop of its own, so that the
// cache misses overlap.
func (f filter) load(words []uint64, hashes []uint32) {
	words = words[:len(hashes)]
	for i, hash := range hashes {
		words[i] = f[f.slot(hash)]
	}
}

func filterBits(hash uint32) uint64 {
	return 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(uint64(hash)*odd2>>58)
}
