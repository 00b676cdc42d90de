// Package state locates Postern's state folder and names what it holds.
package state

import (
	"fmt"
	"os"
	"path/filepath"
)

// Dir is the absolute path of the state folder.
type Dir string

// Locate returns $POSTERN_HOME, or ~/.postern. It creates nothing.
func Locate() (Dir, error) {
	path := os.Getenv("POSTERN_HOME")
	if path == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot find the state folder: %w; set POSTERN_HOME", err)
		}
		path = filepath.Join(home, ".postern")
	}
	path, err := filepath.Abs(path)
	return Dir(path), err
}

// Open is [Locate], and creates the folder with mode 0700 if it is missing.
func Open() (Dir, error) {
	dir, err := Locate()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return "", fmt.Errorf("cannot create the state folder: %w; set POSTERN_HOME to a writable folder", err)
	}
	return dir, nil
}

// Path names something inside the folder.
func (d Dir) Path(elem ...string) string {
	return filepath.Join(string(d), filepath.Join(elem...))
}

// Key is the default signing key.
func (d Dir) Key() string { return d.Path("key") }

// Receipts is the default folder of session logs.
func (d Dir) Receipts() string { return d.Path("receipts") }

// Policy is the user's policy file.
func (d Dir) Policy() string { return d.Path("policy.json") }

// Lock is the default file of pinned tool definitions.
func (d Dir) Lock() string { return d.Path("postern.lock") }

// Home is the private home of the named server.
func (d Dir) Home(server string) string { return d.Path("homes", FileName(server)) }
