package spangate

import (
	"encoding/binary"
	"io"

	"postern/spangate/symbols"
)

// The list of files is made of varints. A string or a list follows its length.

func writeFiles(w io.Writer, t tree, files []file) error {
	text := appendNumber(appendText(nil, t.root), len(t.include))
	for _, dir := range t.include {
		text = appendText(text, dir)
	}
	_, err := w.Write(appendNumber(text, len(files)))
	for i := 0; i < len(files) && err == nil; i++ {
		f := &files[i]
		text = appendText(text[:0], f.path)
		for _, n := range [...]int64{f.stamp.size, f.stamp.modified, f.stamp.changed, int64(f.state), int64(f.lines)} {
			text = appendNumber(text, n)
		}
		text = appendText(text, f.outline)
		_, err = w.Write(text)
	}
	return err
}

func (x *Index) readFiles(data []byte) (ok bool) {
	r := reader{rest: data}
	x.tree.root = string(r.text())
	for range r.count() {
		x.tree.include = append(x.tree.include, string(r.text()))
	}
	x.files = make([]file, r.count())
	base := 0
	for i := range x.files {
		f := &x.files[i]
		f.entry = entry{string(r.text()), stamp{r.number(), r.number(), r.number()}}
		f.state, f.base, f.lines, f.outline = state(r.number()), base, int(r.number()), r.text()
		if base += f.lines; f.lines < 0 || f.lines > MaxFileSize || base > maxLines {
			return false
		}
	}
	return !r.failed && len(r.rest) == 0
}

// appendOutline keeps the symbols that lie within a file of so many lines.
func appendOutline(dst []byte, outline symbols.File, lines int) []byte {
	const longestName = 256
	dst = appendText(dst, outline.Package)
	for _, s := range outline.Symbols {
		if s.Start < 1 || s.End < s.Start || s.Start > lines || len(s.Name) > longestName {
			continue
		}
		dst = appendNumber(appendNumber(appendText(dst, s.Name), s.Start), min(s.End, lines))
		dst = appendNumber(dst, len(s.Refs))
		for _, ref := range s.Refs {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(ref))
		}
	}
	return dst
}

// symbol reads one symbol of an outline, after its package. The references stay encoded.
func (r *reader) symbol() (s symbols.Symbol, refs []byte) {
	s = symbols.Symbol{Name: string(r.text()), Start: int(r.number()), End: int(r.number())}
	return s, r.take(4 * r.count())
}

func decodeRefs(data []byte) []symbols.Ref {
	refs := make([]symbols.Ref, len(data)/4)
	for i := range refs {
		refs[i] = symbols.Ref(binary.LittleEndian.Uint32(data[4*i:]))
	}
	return refs
}

func appendNumber[T int | int64](dst []byte, n T) []byte { return binary.AppendVarint(dst, int64(n)) }

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(appendNumber(dst, len(text)), text...)
}

// reader gives zero values from the first fault on.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) number() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		*r = reader{failed: true}
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// count reads the length of something whose items take at least a byte each.
func (r *reader) count() int {
	n := r.number()
	if n < 0 || n > int64(len(r.rest)) {
		*r = reader{failed: true}
		return 0
	}
	return int(n)
}

func (r *reader) take(n int) []byte {
	if n > len(r.rest) {
		*r = reader{failed: true}
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) text() []byte { return r.take(r.count()) }
