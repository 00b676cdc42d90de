package audit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrRunning is the error of a log that a process is still writing.
var ErrRunning = errors.New("its session is still running")

// SealInterrupted closes a log whose writer is gone, and returns its tip. The
// seal says that it is late and how much the writer had signed, and it keeps
// the text of a torn last line. A log that fails verification is left as it is;
// so is a sealed one, with the error [ErrClosed].
func SealInterrupted(path string, ring Keyring) (Hash, error) {
	file, err := takeOver(path)
	if err != nil {
		return Hash{}, err
	}
	defer file.Close()
	reader := NewReader(file, Trust{Keys: ring.PublicKeys()})
	if err := reader.readAll(nil); err != nil {
		return Hash{}, err
	}
	found := reader.Result()
	switch {
	case found.Fault != nil:
		return Hash{}, fmt.Errorf("it fails verification at %w", found.Fault)
	case found.State == Sealed:
		return found.Tip, ErrClosed
	case found.Lines == 0:
		return Hash{}, errors.New("it has no header; remove it, and run 'postern log forget'")
	}
	torn := string(reader.buffer[reader.taken:])
	w := newWriter(file, ring.Find(found.Session.Key), found.Session.ID, found.Position)
	w.awaited = reader.chain.tally.awaited
	if err := w.makeRoom(2 * len(torn)); err != nil {
		return Hash{}, w.explain(err)
	}
	if torn != "" {
		if err := file.Truncate(found.Size); err != nil {
			return Hash{}, err
		}
	}
	return w.close(func(d draft) draft {
		d = d.name("reason", string(Interrupted)).flag("late", true)
		return d.number("found", int64(found.Lines)).number("signed", int64(found.Vouched.Lines)).text("torn", torn, 2*maxArguments)
	})
}

// takeOver locks a log that no writer holds. It waits for the folder's turn,
// since a log that is being begun is not locked yet.
func takeOver(path string) (*os.File, error) {
	turn, err := openLocked(filepath.Join(filepath.Dir(path), latestName), 0)
	if err == nil {
		defer turn.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if free, err := tryLock(file, true); !free {
		file.Close()
		return nil, cmp.Or(err, ErrRunning)
	}
	return file, nil
}

// Forget records, in a log of its own, that the owner removed the logs which
// dir is known to lack, and returns their ids. Verification then mentions them
// and no longer fails.
func Forget(dir string, ring Keyring) (ids []string, err error) {
	report, err := Verify(Scope{Path: dir, Trust: Trust{Keys: ring.PublicKeys()}})
	if err != nil {
		return nil, err
	}
	for _, removal := range report.Removed {
		if !removal.Forgotten {
			ids = append(ids, removal.ID)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	log, err := Create(dir, ring[0], Header{Kind: "forget"})
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		err = cmp.Or(err, log.Event(Event{Kind: EventForgotten, Detail: id}))
	}
	_, sealErr := log.Seal("done")
	return ids, cmp.Or(err, sealErr)
}
