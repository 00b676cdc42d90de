// Package watch follows a file that other processes change, for the price of
// one stat a look.
package watch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"postern/internal/textfile"
)

// File is the last seen state of Path. It is not safe for concurrent use.
type File struct {
	Path  string
	Limit int64 // in bytes

	Data    []byte // as stored
	Err     error  // why Data is nil; [fs.ErrNotExist] if there is no file
	Settled bool   // the last write is old enough that another must change the time stamp

	info fs.FileInfo
}

// Refresh looks at the file and reports whether Data or Err changed.
func (f *File) Refresh() bool {
	info, err := os.Stat(f.Path)
	switch {
	case err != nil:
		return f.fail(err)
	case !info.Mode().IsRegular(): // reading a pipe would hang
		return f.fail(fmt.Errorf("%s is not a regular file", f.Path))
	case f.Settled && same(info, f.info):
		return false
	}
	settled := time.Since(info.ModTime()).Abs() > tick(info)
	data, err := textfile.ReadRaw(f.Path, f.Limit)
	if err != nil {
		return f.fail(err)
	}
	changed := f.info == nil || !bytes.Equal(data, f.Data)
	f.Data, f.Err, f.info, f.Settled = data, nil, info, settled
	return changed
}

// Missing reports whether the last look found no file.
func (f *File) Missing() bool { return errors.Is(f.Err, fs.ErrNotExist) }

func (f *File) fail(err error) bool {
	unchanged := f.Missing() && errors.Is(err, fs.ErrNotExist) || f.Err != nil && f.Err.Error() == err.Error()
	f.Data, f.Err, f.info, f.Settled = nil, err, nil, false
	return !unchanged
}

func same(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

// tick bounds how long two writes can get the same time stamp. Until it has
// passed, only the content tells whether the file changed.
func tick(info fs.FileInfo) time.Duration {
	if info.ModTime().Nanosecond() == 0 {
		return 2 * time.Second // FAT, HFS+
	}
	return 20 * time.Millisecond
}
