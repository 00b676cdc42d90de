// Package denials remembers what the sandbox refused a server, and words it so
// that the user finds the grant in seconds.
//
// It is an aid and not evidence: the signed log is the record.
package denials

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"mvdan.cc/sh/v3/syntax"

	"postern/internal/atomicfile"
	"postern/internal/state"
)

// The flags that a denial can name.
const (
	AllowHost  = "--allow-host"
	AllowRead  = "--allow-read"
	AllowWrite = "--allow-write"
)

// Denial is a grant that a server lacked. The server may have chosen Value.
type Denial struct {
	Flag  string    `json:"flag"`
	Value string    `json:"value"`
	Count int       `json:"count"`
	Last  time.Time `json:"last"`
}

// String returns the grant as it is typed in a shell.
func (d Denial) String() string { return d.Flag + " " + quote(d.Value) }

// AllowCommand returns the command that saves the grants for server.
func AllowCommand(server string, list []Denial) string {
	command := "postern allow " + quote(server)
	for _, denial := range list {
		command += " " + denial.String()
	}
	return command
}

func quote(word string) string {
	quoted, err := syntax.Quote(word, syntax.LangBash)
	if err != nil {
		return strconv.Quote(word) // It has a zero byte.
	}
	return quoted
}

const (
	formatVersion = 1
	maxKept       = 20
	maxAge        = 7 * 24 * time.Hour
)

type file struct {
	Version int      `json:"version"`
	Denials []Denial `json:"denials"`
}

func pathOf(dir state.Dir, server string) string {
	return dir.Path("denials", state.FileName(server)+".json")
}

// Recent returns the server's denials of the last week, the newest first.
func Recent(dir state.Dir, server string) ([]Denial, error) {
	path := pathOf(dir, server)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var stored file
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err == nil && stored.Version != formatVersion {
		err = fmt.Errorf("it has format version %d, and this Postern knows %d", stored.Version, formatVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; it is safe to remove", path, err)
	}
	return slices.DeleteFunc(stored.Denials, func(d Denial) bool { return time.Since(d.Last) > maxAge }), nil
}

// Forget drops the denials that granted says are settled.
func Forget(dir state.Dir, server string, granted func(Denial) bool) error {
	if list, err := Recent(dir, server); err != nil || !slices.ContainsFunc(list, granted) {
		return err
	}
	return update(dir, server, func(list []Denial) []Denial { return slices.DeleteFunc(list, granted) })
}

// update rewrites the file, which several sessions of a server may share.
func update(dir state.Dir, server string, change func([]Denial) []Denial) error {
	path := pathOf(dir, server)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(strings.TrimSuffix(path, ".json") + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	list, err := Recent(dir, server)
	if err != nil {
		return err
	}
	text, err := json.Marshal(file{formatVersion, change(list)})
	if err != nil {
		return err
	}
	return atomicfile.Replace(path, append(text, '\n'), 0o600)
}

// merge puts denial first in list, added to an equal one, and keeps list short.
func merge(list []Denial, denial Denial) []Denial {
	if i := slices.IndexFunc(list, func(d Denial) bool { return d.Flag == denial.Flag && d.Value == denial.Value }); i >= 0 {
		denial.Count += list[i].Count
		list = slices.Delete(list, i, i+1)
	}
	return slices.Insert(list[:min(len(list), maxKept-1)], 0, denial)
}
