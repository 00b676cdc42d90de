package spangate

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"postern/internal/atomicfile"
	"postern/spangate/fingerprint"
)

// A draft is an index that is yet to be written. It never holds all the
// windows in memory: they are in a spool, and in the index that it replaces.
type draft struct {
	tree  tree
	files []file
	read  *fingerprint.Spool

	old   []fingerprint.Window
	moves []move   // of all the old index's lines, in order
	near  []uint32 // for every linesPerHint of those, the first move that has one
	kept  int      // the old windows that stay
}

// A move says what becomes of the old lines up to last.
type move struct {
	last, by uint32 // by wraps around for a move upwards
	stays    bool
}

const linesPerHint = 256

// keep takes over the windows of the files that have not changed since x.
func (d *draft) keep(x *Index, changed []int) {
	if len(changed) == len(d.files) {
		return
	}
	base, done := 0, 0 // the new lines and the old ones so far
	add := func(m move) {
		if n := len(d.moves) - 1; n >= 0 && d.moves[n].by == m.by && d.moves[n].stays == m.stays {
			d.moves = d.moves[:n]
		}
		for d.moves = append(d.moves, m); len(d.near)*linesPerHint <= int(m.last); {
			d.near = append(d.near, uint32(len(d.moves)-1))
		}
	}
	for i, f := range d.files {
		if _, isNew := slices.BinarySearch(changed, i); !isNew && f.lines > 0 {
			if f.base > done {
				add(move{last: uint32(f.base)})
			}
			done = f.base + f.lines
			add(move{uint32(done), uint32(base - f.base), true})
		}
		base += f.lines
	}
	if done > 0 {
		d.old = x.table.Windows()
	}
	for batch := range d.keptWindows {
		d.kept += len(batch)
	}
}

func (d *draft) keptWindows(yield func([]fingerprint.Window) bool) {
	var kept []fingerprint.Window
	for batch := range slices.Chunk(d.old, 4<<10) {
		kept = kept[:0]
		for _, w := range batch {
			if w.Line > d.moves[len(d.moves)-1].last {
				continue
			}
			at := d.near[w.Line/linesPerHint]
			for d.moves[at].last < w.Line {
				at++
			}
			if w.Line += d.moves[at].by; d.moves[at].stays {
				kept = append(kept, w)
			}
		}
		if !yield(kept) {
			return
		}
	}
}

func (d *draft) count() int { return d.read.Count() + d.kept }

func (d *draft) windows(yield func([]fingerprint.Window) bool) {
	for batch := range d.read.All {
		if !yield(batch) {
			return
		}
	}
	d.keptWindows(yield)
}

// write writes the index but for its checksum, which it returns.
func (d *draft) write(to io.Writer) (sum []byte, err error) {
	header := binary.NativeEndian.AppendUint32([]byte(indexMagic), indexVersion)
	_, err = to.Write(append(header, 0, 0, 0, 0))
	crc := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	w := bufio.NewWriterSize(io.MultiWriter(to, crc), 64<<10)
	err = cmp.Or(err, binary.Write(w, binary.NativeEndian, uint64(d.count())),
		fingerprint.WriteTable(w, d.count(), d.windows), d.read.Err(), writeFiles(w, d.tree, d.files), w.Flush())
	return binary.NativeEndian.AppendUint32(nil, crc.Sum32()), err
}

func (d *draft) save(file *os.File) error {
	sum, err := d.write(file)
	if err == nil {
		_, err = file.WriteAt(sum, checksumOffset)
	}
	return err
}

// replace saves the index under a name, and returns it. It is mapped before it
// gets that name, which another process may take at any time.
func (d *draft) replace(name string) (x *Index, err error) {
	err = atomicfile.ReplaceWith(name, func(file *os.File) (err error) {
		if err = d.save(file); err == nil {
			x, err = load(file.Name())
		}
		return err
	}, 0o600)
	switch {
	case x == nil:
	case err != nil:
		return nil, errors.Join(err, x.Close())
	case x.mapped != nil:
		x.mapped.name = name
	}
	return x, err
}

func (d *draft) encode() ([]byte, error) {
	const roomPerFile = 128
	size := headerSize + fingerprint.TableSize(d.count())
	for _, f := range d.files {
		size += roomPerFile + len(f.outline)
	}
	data := bytes.NewBuffer(make([]byte, 0, size))
	sum, err := d.write(data)
	copy(data.Bytes()[checksumOffset:], sum)
	return data.Bytes(), err
}

func (d *draft) inMemory() (*Index, error) {
	data, err := d.encode()
	if err != nil {
		return nil, err
	}
	return decodeIndex(data)
}
