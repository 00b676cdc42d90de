package register

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"io"
	"slices"
	"strings"

	"postern/internal/jsonedit"
)

// Unwrapping a remote entry gives back its meaning, and nearly always its bytes.
// Where members had to move, the entry carries a layout: the original bytes,
// compressed with the plain result as dictionary. That holds references to the
// values rather than copies, and zlib's checksum of the dictionary voids it once
// the user edits the entry.
const layoutVersion = "1:"

func encodeLayout(original, plain []byte) string {
	var packed bytes.Buffer
	// The level is valid, and a buffer takes every write.
	writer, _ := zlib.NewWriterLevelDict(&packed, zlib.BestCompression, plain)
	_, _ = writer.Write(original)
	writer.Close()
	return layoutVersion + base64.RawURLEncoding.EncodeToString(packed.Bytes())
}

// decodeLayout returns nil for a layout that is void, damaged or of another version.
func decodeLayout(layout string, plain []byte) []byte {
	encoded, known := strings.CutPrefix(layout, layoutVersion)
	reader, err := zlib.NewReaderDict(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(encoded)), plain)
	if !known || err != nil {
		return nil
	}
	original, err := io.ReadAll(io.LimitReader(reader, int64(len(plain))+64<<10))
	if err != nil {
		return nil
	}
	return original
}

// restoreLayouts applies c's layouts to its plain unwrapping. Nobody can read a
// layout in a review, so it may change how entries are spelled but not what they say.
func (c *Config) restoreLayouts(plain *Config, indexes []int) *Config {
	originals := map[int][]byte{}
	indexes = slices.DeleteFunc(slices.Clone(indexes), func(i int) bool {
		if layout := c.Entries[i].shape.env.Get(layoutVariable); layout != nil {
			originals[i] = decodeLayout(layout.Text, plain.entryText(i))
		}
		// In JSON it must stay within the entry, since parts of the rest are not compared.
		return originals[i] == nil || !c.isTOML() && !c.isValue(string(originals[i]))
	})
	exact, err := plain.rewrite(indexes, func(p *plan, i int) error {
		at := plain.syntax.extent(plain.Entries[i].shape.entry)
		p.do(edit{Start: at.start, End: at.end, Text: string(originals[i])})
		return nil
	})
	if err != nil || exact != plain && !sameValue(exact.root, plain.root) {
		return plain
	}
	return exact
}

// sameValue ignores the order of members, and members that are null or empty.
func sameValue(a, b *node) bool {
	switch {
	case isBlank(a) || isBlank(b):
		return isBlank(a) == isBlank(b)
	case a.Kind != b.Kind || a.Text != b.Text:
		return false
	case a.Kind == jsonedit.Array:
		return slices.EqualFunc(a.Children, b.Children, sameValue)
	}
	pairs := map[string][2]*node{}
	for side, object := range []*node{a, b} {
		for _, m := range object.Members() {
			pair := pairs[m.Key]
			pair[side] = m
			pairs[m.Key] = pair
		}
	}
	for _, pair := range pairs {
		if !sameValue(pair[0], pair[1]) {
			return false
		}
	}
	return true
}

func isBlank(n *node) bool { return isNull(n) || n.Kind == jsonedit.Object && len(n.Children) == 0 }
