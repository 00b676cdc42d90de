package audit

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// List returns the logs in a folder and the folders below it, oldest first.
// A path that is no folder is taken for a log.
func List(path string) ([]string, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return []string{path}, nil
	}
	logs, _, err := walk(path)
	return logs, err
}

// walk returns the logs under dir, and its folders' pointers to their latest logs.
func walk(dir string) (logs, pointers []string, err error) {
	// The separator makes WalkDir follow a dir that is a link.
	root := filepath.Clean(dir) + string(filepath.Separator)
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == root:
			return err
		case entry.Name() == latestName && isFile(path, entry):
			pointers = append(pointers, path)
		case entry.IsDir() && entry.Name()[0] == '.':
			return fs.SkipDir
		case entry.Name()[0] != '.' && strings.HasSuffix(path, Extension) && isFile(path, entry):
			logs = append(logs, path)
		}
		return nil
	})
	slices.SortStableFunc(logs, func(a, b string) int { return cmp.Compare(filepath.Base(a), filepath.Base(b)) })
	return logs, pointers, err
}

func isFile(path string, entry fs.DirEntry) bool {
	if entry.Type().IsRegular() {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Glance is what a log's first and last lines claim. Nothing in it is verified.
type Glance struct {
	File    string
	Session Session
	State   State // never Damaged
	Lines   uint64
	Changed time.Time
	Seal    *Seal

	first Hash
}

// Peek reads the two ends of a log, in a time that does not depend on its length.
func Peek(path string) (Glance, error) {
	g := Glance{File: path, State: Interrupted}
	file, err := os.Open(path)
	if err != nil {
		return g, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return g, err
	}
	g.Changed = info.ModTime()
	first, err := bufio.NewReader(io.LimitReader(file, MaxLine)).ReadBytes('\n')
	if err != nil || decode(first, &g.Session) != nil || !ValidID(g.Session.ID) {
		return g, &fs.PathError{Op: "read", Path: path, Err: errors.New("not a Postern log")}
	}
	g.first = sha256.Sum256(first)
	last, _, err := readLastLine(file)
	f, whole := parseFrame(last)
	g.Lines = f.seq
	switch seal := new(Seal); {
	case whole && f.is(TypeSeal) && decode(last, seal) == nil:
		g.State, g.Seal = Sealed, seal
	case whole && f.sig != nil && g.Session.Shared != "", held(path):
		g.State = Open
	}
	return g, err
}

// Recent returns each server's latest session, by the server's name. It opens
// one file for each server. A folder that does not exist has none.
func Recent(dir string) (map[string]Glance, error) {
	logs, err := List(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	recent, seen := map[string]Glance{}, map[string]bool{}
	for _, path := range slices.Backward(logs) {
		server := serverPart(filepath.Base(path))
		if seen[server] {
			continue
		}
		if glance, err := Peek(path); err == nil {
			seen[server] = true
			if other, ok := recent[glance.Session.Server]; !ok || other.Session.Time.Before(glance.Session.Time) {
				recent[glance.Session.Server] = glance
			}
		}
	}
	return recent, nil
}

// serverPart returns what the names of one server's logs share; see [newID].
func serverPart(name string) string {
	if start, end := strings.IndexByte(name, '-'), strings.LastIndexByte(name, '-'); start < end {
		return name[start:end]
	}
	return name
}
