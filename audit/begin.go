package audit

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"postern/internal/atomicfile"
	"postern/internal/state"
)

// Extension ends the name of every log; the rest of the name is its id.
const Extension = ".jsonl"

const (
	idTimeLayout = "20060102T150405.000000Z"
	idRandom     = 4 // bytes
)

// newID returns TIME-SERVER-RANDOM. Ids tell servers apart, and sort in the
// order that their logs were begun, also after the clock was set back.
func newID(now time.Time, server, after string) string {
	stamp, _, _ := strings.Cut(after, "-")
	if last, err := time.Parse(idTimeLayout, stamp); err == nil && now.Sub(last) < time.Microsecond {
		now = last.Add(time.Microsecond)
	}
	const spareDigits = 14 // of the twenty that end a state.FileName
	name := state.FileName(server)
	var random [idRandom]byte
	rand.Read(random[:])
	return now.UTC().Format(idTimeLayout) + "-" + name[:len(name)-spareDigits] + "-" + hex.EncodeToString(random[:])
}

// ValidID reports whether id has the form of a log's id, which makes it safe
// as a file name and in a URL.
func ValidID(id string) bool {
	const longest = 128
	return id != "" && len(id) <= longest && '0' <= id[0] && id[0] <= '9' &&
		strings.Trim(id, "0123456789abcdefghijklmnopqrstuvwxyzTZ.-") == ""
}

// begin starts a log in dir, linked to the one begun before it. The file
// appears with its header or not at all, and its name is synced in the background.
func begin(dir string, key *Key, session Session) (*writer, Link, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, Link{}, err
	}
	latest, err := openLocked(filepath.Join(dir, latestName), os.O_CREATE)
	if err != nil {
		return nil, Link{}, err
	}
	defer latest.Close()
	if session.After, err = readPointer(latest); err != nil {
		return nil, Link{}, err
	}
	session.Time, session.Key = time.Now(), key.PublicKey()
	session.ID = newID(session.Time, session.Server, session.After.ID)
	header, hash := make(draft, 0, 1024).session(&session).chain(0, Hash{}, key)
	if len(header) > MaxLine {
		return nil, Link{}, fmt.Errorf("the grants take more than the limit of %d KiB", MaxLine>>10)
	}
	path := filepath.Join(dir, session.ID+Extension)
	file, err := publish(path, header)
	if err != nil {
		return nil, Link{}, err
	}
	link := Link{session.ID, hash}
	w := newWriter(file, key, session.ID, Position{Lines: 1, Size: int64(len(header)), Tip: hash})
	if err = w.makeRoom(0); err == nil {
		err = writePointer(latest, link)
	}
	if err != nil {
		return nil, Link{}, errors.Join(err, file.Close(), os.Remove(path))
	}
	w.inBackground(func() error { return errors.Join(file.Sync(), atomicfile.SyncDir(dir)) })
	return w, link, nil
}

// publish creates a log with its first line, and returns it locked. The
// caller holds the folder's turn, so one temporary name serves all.
func publish(path string, header []byte) (*os.File, error) {
	temp := filepath.Join(filepath.Dir(path), ".new")
	if err := os.WriteFile(temp, header, 0o600); err != nil {
		os.Remove(temp)
		return nil, err
	}
	if err := os.Rename(temp, path); err != nil {
		return nil, err
	}
	return openLocked(path, 0)
}
