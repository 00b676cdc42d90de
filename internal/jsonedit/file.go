package jsonedit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/text/encoding/unicode"

	"postern/internal/atomicfile"
	"postern/internal/state"
	"postern/internal/textfile"
)

// MaxSize bounds a file. Claude Code's own can reach tens of megabytes.
const MaxSize = 64 << 20

// ErrChanged means that a file is no longer what [Open] read.
var ErrChanged = errors.New("another program changed it meanwhile; nothing was written, so try again")

// File is a text file, in any syntax, as it was at one moment.
type File struct {
	Path string
	Text []byte // UTF-8, without a byte order mark

	raw []byte // nil if there was no file
}

// Open reads a file.
func Open(path string) (*File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	raw, err := textfile.ReadRaw(path, MaxSize)
	if err != nil {
		return nil, err
	}
	// UTF-8 is not decoded, so that stray bytes from a Windows code page survive.
	text, isUTF8 := bytes.CutPrefix(raw, []byte(utf8Mark))
	if !isUTF8 {
		text, err = textfile.Decode(raw)
	}
	return &File{Path: path, Text: text, raw: raw}, err
}

// OpenOrNew is [Open], and takes a missing file for an empty one.
func OpenOrNew(path string) (*File, error) {
	file, err := Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &File{Path: path}, nil
	}
	return file, err
}

// Save replaces the file with text, atomically and in the file's encoding. Its
// mode stays, and so does a link to it; a new file gets mode 0600.
//
// The old bytes are first copied to the file whose name is returned. That is in
// the state folder, since a config holds secrets and a copy beside it would be
// neither hidden from servers nor ignored by git.
func (f *File) Save(text []byte, dir state.Dir) (backup string, err error) {
	if bytes.Equal(text, f.Text) {
		return "", nil
	}
	if !bytes.Equal(f.encode(f.Text), f.raw) {
		return "", fmt.Errorf("%s is damaged UTF-16; save it as UTF-8 and try again", f.Path)
	}
	backups := dir.Path("backups")
	if err := errors.Join(os.MkdirAll(backups, 0o700), os.MkdirAll(filepath.Dir(f.Path), 0o700)); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(backups, ".lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if f.raw != nil {
		backup = filepath.Join(backups, time.Now().UTC().Format("20060102T150405.000000000Z-")+filepath.Base(f.Path)+".bak")
		if err := atomicfile.Create(backup, f.raw, 0o600); err != nil {
			return "", fmt.Errorf("cannot back up %s: %w", f.Path, err)
		}
	}
	raw := f.encode(text)
	if err := atomicfile.ReplaceIf(f.Path, raw, 0o600, f.unchanged); err != nil {
		return "", err
	}
	f.Text, f.raw = text, raw
	return backup, nil
}

func (f *File) unchanged() error {
	now, err := OpenOrNew(f.Path)
	if err == nil && !bytes.Equal(now.raw, f.raw) {
		return fmt.Errorf("%s: %w", f.Path, ErrChanged)
	}
	return err
}

const utf8Mark = "\xef\xbb\xbf"

func (f *File) encode(text []byte) []byte {
	order := unicode.BigEndian
	switch {
	case bytes.HasPrefix(f.raw, []byte(utf8Mark)):
		return append([]byte(utf8Mark), text...)
	case bytes.HasPrefix(f.raw, []byte("\xff\xfe")):
		order = unicode.LittleEndian
	case !bytes.HasPrefix(f.raw, []byte("\xfe\xff")):
		return text
	}
	// UTF-16 can hold any text.
	raw, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().Bytes(append([]byte(utf8Mark), text...))
	return raw
}
