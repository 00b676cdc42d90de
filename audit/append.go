package audit

import (
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"postern/internal/state"
)

// sharedFolder holds a pointer for each session that [Append] writes.
const sharedFolder = ".shared"

// Append opens the log of a session that many short processes write in turn,
// and starts it if need be. The caller has the log to itself until [Log.Close]
// or [Log.Seal], so it should be quick. The cost does not depend on the log's length.
//
// A log that is sealed, or does not end in a signature by key, is left as it is,
// and the session goes on in a linked file. So no signature ever vouches for
// lines that someone else put there.
func Append(dir string, key *Key, sessionID string, header Header) (*Log, error) {
	if sessionID == "" {
		return nil, errors.New("a shared log needs a session id")
	}
	log := &Log{dir: dir, key: key, session: Session{Header: header, Shared: sessionID}}
	var err error
	if log.current, err = join(dir, key, log.session); err != nil {
		return nil, cannotStart(dir, err)
	}
	return log, nil
}

func join(dir string, key *Key, session Session) (*writer, error) {
	if err := os.MkdirAll(filepath.Join(dir, sharedFolder), 0o700); err != nil {
		return nil, err
	}
	pointer, err := openLocked(filepath.Join(dir, sharedFolder, state.FileName(session.Shared)), os.O_CREATE)
	if err != nil {
		return nil, err
	}
	defer pointer.Close()
	last, err := readPointer(pointer)
	if err != nil {
		return nil, err
	}
	if last.ID != "" {
		if w, err := resume(dir, key, last.ID); w != nil || err != nil {
			return w, err
		}
	}
	session.Continues = last.ID
	w, link, err := begin(dir, key, session)
	if err != nil {
		return nil, err
	}
	if err := writePointer(pointer, link); err != nil {
		_, _ = w.close(sealWith("not started"))
		return nil, err
	}
	return w, nil
}

// resume returns nil if the log cannot be carried on.
func resume(dir string, key *Key, id string) (*writer, error) {
	file, err := openLocked(filepath.Join(dir, id+Extension), 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	line, size, err := readLastLine(file)
	if f, ok := parseFrame(line); err == nil && ok && !f.is(TypeSeal) && key.signed(&f) {
		return newWriter(file, key, id, Position{f.seq, size, sha256.Sum256(line)}), nil
	}
	return nil, errors.Join(err, file.Close())
}

// signed reports whether k signed a line. Signing it again is quicker than
// verifying, and Ed25519 gives the same signature each time.
func (k *Key) signed(f *frame) bool {
	message := signedMessage(f.unsigned)
	return isHexOf(f.sig, ed25519.Sign(k.private, message[:]))
}

// readLastLine returns a file's last line, or nil if that is too long, and the file's size.
func readLastLine(file *os.File) (line []byte, size int64, err error) {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return nil, 0, err
	}
	size = info.Size()
	for _, window := range [...]int64{4 << 10, MaxLine + 1} {
		text := make([]byte, min(window, size))
		if _, err := file.ReadAt(text, size-int64(len(text))); err != nil {
			return nil, size, err
		}
		if line := lastLine(text); len(line) < len(text) || int64(len(text)) == size {
			return line, size, nil
		}
	}
	return nil, size, nil
}
