package spangate

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"sort"
	"strings"

	"postern/spangate/fingerprint"
)

// An index file is a header, a [fingerprint.Table], and the list of files:
//
//	 0  "postern index\n\x00\x00"
//	16  version                      uint32
//	20  CRC-32C of all that follows  uint32
//	24  number of windows            uint64
//	32  the table
//	    root, included folders, files; see writeFiles
//
// Numbers are in the machine's byte order, so elsewhere the version is unknown.
const (
	indexMagic     = "postern index\n\x00\x00"
	indexVersion   = 1
	checksumOffset = 20
	headerSize     = 32
)

// errRebuild marks an index that only [Build] can repair.
var errRebuild = errors.New("rebuild it with 'postern index'")

// Index is what is known of the files below a root. It holds hashes, paths and
// the names of declarations, and no other text.
type Index struct {
	tree   tree
	files  []file // in order of path
	table  *fingerprint.Table
	mapped *mapping // nil for an index in memory
}

// file is one file of an index. The table numbers the lines of all files in one
// sequence, in which this one's come after base.
type file struct {
	entry
	state       state
	base, lines int
	outline     []byte // see appendOutline
}

type state uint8

const (
	complete   state = iota
	unparsed         // text whose symbols wait for postern-symbols
	unparsable       // text that is too large to parse, or that the parser failed on
	notText
	tooLarge
	unreadable
)

func (s state) isText() bool { return s < notText }

// String says why a file is not protected.
func (s state) String() string {
	switch s {
	case notText:
		return "binary"
	case tooLarge:
		return fmt.Sprintf("larger than %d MiB", MaxFileSize>>20)
	}
	return "unreadable"
}

// Root is the indexed folder.
func (x *Index) Root() string { return x.tree.root }

// Close releases the index's memory.
func (x *Index) Close() error {
	mapped := x.mapped
	if x.table, x.files, x.mapped = nil, nil, nil; mapped == nil {
		return nil
	}
	return errors.Join(mapped.release(), mapped.file.Close())
}

// mapping is the file whose pages an index reads.
type mapping struct {
	name    string
	file    *os.File
	info    os.FileInfo
	release func() error
}

// intact fails once the mapped file has been written to, as by cp: the table
// would then be noise that matches nothing. Replacing the file does no harm.
func (x *Index) intact() error {
	if x.mapped == nil {
		return nil
	}
	now, err := x.mapped.file.Stat()
	if err == nil && (now.Size() != x.mapped.info.Size() || !now.ModTime().Equal(x.mapped.info.ModTime())) {
		err = fmt.Errorf("the index %s was overwritten while in use; restart the server", x.mapped.name)
	}
	return err
}

func (x *Index) file(name string) *file {
	if i, ok := slices.BinarySearchFunc(x.files, name, func(f file, name string) int { return strings.Compare(f.path, name) }); ok {
		return &x.files[i]
	}
	return nil
}

// locate returns the lines that a window of the table came from.
func (x *Index) locate(w fingerprint.Window) Span {
	f := x.files[sort.Search(len(x.files)-1, func(i int) bool { return x.files[i].base+x.files[i].lines >= int(w.Line) })]
	start := int(w.Line) - f.base
	return Span{f.path, start, start + w.MoreLines()}
}

// load maps an index file as it is, fresh or not.
func load(name string) (x *Index, err error) {
	source, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() {
		if x == nil || x.mapped == nil {
			source.Close()
		}
	}()
	info, err := source.Stat()
	if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() && info.Size() == 0 {
		return nil, fmt.Errorf("the index %s is empty; %w", name, errRebuild)
	}
	magic := make([]byte, len(indexMagic))
	if _, err := source.ReadAt(magic, 0); err != nil || string(magic) != indexMagic {
		return nil, fmt.Errorf("%s is not a Postern index", name)
	}
	data, release, err := mapFile(source, int(info.Size()))
	if err != nil {
		return nil, fmt.Errorf("cannot read the index %s: %w", name, err)
	}
	if x, err = decodeIndex(data); err != nil {
		if release != nil {
			_ = release() // The fault in the file is the one to report.
		}
		return nil, fmt.Errorf("the index %s %w; %w", name, err, errRebuild)
	}
	if release != nil {
		x.mapped = &mapping{name, source, info, release}
	}
	return x, nil
}

func decodeIndex(data []byte) (*Index, error) {
	damaged := errors.New("is damaged")
	if len(data) < headerSize {
		return nil, damaged
	}
	if version := binary.NativeEndian.Uint32(data[16:]); version != indexVersion {
		return nil, fmt.Errorf("has version %d, and this program reads version %d", version, indexVersion)
	}
	count := binary.NativeEndian.Uint64(data[24:])
	if binary.NativeEndian.Uint32(data[checksumOffset:]) != checksum(data) ||
		count > uint64(len(data)) || headerSize+fingerprint.TableSize(int(count)) > len(data) {
		return nil, damaged
	}
	x := &Index{table: fingerprint.OpenTable(data[headerSize:], int(count))}
	if !x.readFiles(data[headerSize+fingerprint.TableSize(int(count)):]) || count > 0 && len(x.files) == 0 {
		return nil, damaged
	}
	return x, nil
}

func checksum(index []byte) uint32 {
	return crc32.Checksum(index[24:], crc32.MakeTable(crc32.Castagnoli))
}
