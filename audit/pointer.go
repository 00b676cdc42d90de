package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// A pointer is a small file that names one log, so that finding it never
// takes a look at the others. Its lock gives processes their turns.
//
// Only its first line counts, "postern-link 1 ID HASH", so one write replaces it.
const (
	pointerMagic = "postern-link"
	latestName   = ".latest" // the pointer to the log begun last in a folder
)

// openLocked opens a file for writing and waits for its lock.
func openLocked(path string, flag int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|flag, 0o600)
	if err != nil {
		return nil, err
	}
	if err := waitLock(file); err != nil {
		file.Close()
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return file, nil
}

// readPointer returns the zero Link if the file is new, or was damaged by a crash.
func readPointer(file *os.File) (Link, error) {
	var text [2 * maxName]byte
	n, err := file.ReadAt(text[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return Link{}, err
	}
	line, _, _ := bytes.Cut(text[:n], []byte("\n"))
	fields := strings.Fields(string(line))
	if len(fields) < 2 || fields[0] != pointerMagic {
		return Link{}, nil
	}
	if fields[1] != "1" {
		return Link{}, fmt.Errorf("%s has version %q, which this Postern does not know; upgrade it", file.Name(), fields[1])
	}
	if len(fields) != 4 || !ValidID(fields[2]) {
		return Link{}, nil
	}
	if hash, err := ParseHash(fields[3]); err == nil {
		return Link{fields[2], hash}, nil
	}
	return Link{}, nil
}

func writePointer(file *os.File, to Link) error {
	_, err := file.WriteAt([]byte(pointerMagic+" 1 "+to.ID+" "+to.Hash.String()+"\n"), 0)
	return err
}
