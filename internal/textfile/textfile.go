// Package textfile reads files that people save.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the text of a file of at most limit bytes, as [Decode] gives it.
func Read(path string, limit int64) ([]byte, error) {
	data, err := ReadRaw(path, limit)
	if err != nil {
		return nil, err
	}
	return Decode(data)
}

// ReadRaw returns the bytes of a file, and refuses one of more than limit.
func ReadRaw(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	if info.Size() <= limit {
		data.Grow(int(info.Size()) + bytes.MinRead)
		_, err = data.ReadFrom(io.LimitReader(file, limit+1)) // a pipe has no size
	}
	if max(info.Size(), int64(data.Len())) > limit {
		if limit%(1<<20) == 0 {
			return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
		}
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB", path, limit>>10)
	}
	return data.Bytes(), err
}

// Decode drops a byte order mark, and converts the UTF-16 that one announces.
// Text without one is not copied.
func Decode(data []byte) ([]byte, error) {
	if len(data) == 0 || data[0] < utf8.RuneSelf {
		return data, nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}
