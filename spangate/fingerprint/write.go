package fingerprint

import (
	"bytes"
	"cmp"
	"io"
	"iter"
	"slices"
	"sort"
	"unsafe"
)

// leastRoom is the number of windows that [WriteTable] sorts at a time, at least.
const leastRoom = 1 << 20

// WriteTable writes what [OpenTable] reads. It goes through the count windows
// of batches up to a dozen times, and so needs only three bytes for each.
func WriteTable(w io.Writer, count int, batches iter.Seq[[]Window]) error {
	return writeTable(w, count, batches, min(count, leastRoom))
}

func writeTable(w io.Writer, count int, batches iter.Seq[[]Window], least int) error {
	// One buffer serves for each filter, and then for one range of buckets after another.
	buffer := make([]Window, max(least, slots(count)/2+1))
	words, _ := take[uint64](bytesOf(buffer), slots(count))
	f, ends := filter(words), make([]uint32, len(words)+1)
	for batch := range batches {
		for _, window := range batch {
			f.add(window.prefix)
		}
	}
	_, prefixErr := w.Write(bytesOf(f))
	clear(f)
	for batch := range batches {
		for _, window := range batch {
			f.add(uint32(window.key >> 32))
			ends[f.bucket(window.key)+1]++
		}
	}
	_, err := w.Write(bytesOf(f))
	err = cmp.Or(prefixErr, err)
	for b := range f {
		ends[b+1] += ends[b]
	}
	var next []uint32 // where the next window of each bucket in the range goes
	for from, to := 0, 0; from < len(f) && err == nil; from = to {
		start := ends[from]
		to = max(from+1, sort.Search(len(ends), func(b int) bool { return int(ends[b]) > int(start)+cap(buffer) })-1)
		size := int(ends[to] - start) // One bucket alone may not fit.
		buffer, next = slices.Grow(buffer[:0], size)[:size], append(next[:0], ends[from:to]...)
		for batch := range batches {
			for _, window := range batch {
				if b := f.bucket(window.key) - uint64(from); b < uint64(len(next)) {
					buffer[next[b]-start] = window
					next[b]++
				}
			}
		}
		_, err = w.Write(bytesOf(buffer))
	}
	if err == nil {
		_, err = w.Write(bytesOf(ends))
	}
	return err
}

// NewTable returns a table in memory.
func NewTable(batches ...[]Window) *Table {
	count := 0
	for _, batch := range batches {
		count += len(batch)
	}
	data := bytes.NewBuffer(make([]byte, 0, TableSize(count)))
	_ = WriteTable(data, count, slices.Values(batches)) // A buffer takes all.
	return OpenTable(data.Bytes(), count)
}

func bytesOf[T uint32 | uint64 | Window](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}
