package audit

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
)

// Log records one session. Its methods are safe to call concurrently, and
// none of them keeps a slice that it is given.
type Log struct {
	dir     string
	key     *Key
	session Session

	mu      sync.RWMutex // held for writing only to change files
	rollAt  int64
	part    uint64             // counts the files before the current one
	current *writer            // takes all decisions and events
	earlier map[uint64]*writer // by part; each is sealed when its last outcome comes
	sealed  bool
}

// A [Seq] holds the part above the line number.
const lineBits = 40

// reasonRolled is the seal's reason in a file that a longer session left behind.
const reasonRolled = "rolled"

// Create starts a new log in dir, which is made if need be. The cost does not
// depend on how many logs are there.
func Create(dir string, key *Key, header Header) (*Log, error) {
	log := &Log{dir: dir, key: key, session: Session{Header: header}}
	var err error
	if log.current, _, err = begin(dir, key, log.session); err != nil {
		return nil, cannotStart(dir, err)
	}
	return log, nil
}

func cannotStart(dir string, err error) error {
	return fmt.Errorf("cannot start a log in %s: %w; it must be a writable folder with free space", dir, err)
}

// Path names the file that takes new records.
func (l *Log) Path() string {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.current.file.Name()
}

// Decide queues a decision; the call may go on only after a [Log.Commit].
// After an error nothing was recorded, and the call must be refused. A full
// disk shows here: space for the outcome and the seal is held in advance.
func (l *Log) Decide(d Decision) (Seq, error) {
	if d.Verdict != Allow && d.Verdict != Ask && d.Verdict != Deny {
		return 0, errors.New("a decision's verdict must be allow, ask or deny")
	}
	if d.Server == l.session.Server {
		d.Server = ""
	}
	sum := contentSum(d.Content)
	l.rollIfLong()
	l.mu.RLock()
	defer l.mu.RUnlock()
	line, err := l.current.decide(&d, sum)
	if err != nil {
		return 0, err
	}
	return Seq(l.part<<lineBits | line), nil
}

// Commit puts all that is queued on disk, with one signature, one write and
// one sync, which concurrent callers share. After an error the caller must
// refuse its calls and give each the outcome [StatusUnsent].
func (l *Log) Commit() error {
	l.mu.RLock()
	current := l.current
	l.mu.RUnlock()
	return current.commit() // A file is committed before it stops being current.
}

// Outcome queues the end of an allowed call. It is written with the next
// commit, or within some milliseconds.
func (l *Log) Outcome(o Outcome) error {
	sum := contentSum(o.Content)
	part, line := uint64(o.Of)>>lineBits, uint64(o.Of)&(1<<lineBits-1)
	l.mu.RLock()
	w, rolled := l.current, part != l.part
	if rolled {
		w = l.earlier[part]
	}
	err := ErrNotAwaited
	if w != nil {
		err = w.outcome(line, &o, sum)
	}
	l.mu.RUnlock()
	if err == nil && rolled {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.sealIfAnswered(part)
	}
	return err
}

// Event queues an event. It is written like an outcome.
func (l *Log) Event(e Event) error {
	if e.Kind == "" {
		return errors.New("an event needs a kind")
	}
	if e.Server == l.session.Server {
		e.Server = ""
	}
	l.rollIfLong()
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.current.event(&e)
}

// Seal ends the log and returns the hash of its last line. Calls that still
// await an outcome are recorded as lost. The reason must hold no secret.
func (l *Log) Seal(reason string) (tip Hash, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sealed = true
	for part, w := range l.earlier {
		delete(l.earlier, part)
		_, sealErr := w.close(sealWith(reasonRolled))
		err = errors.Join(err, sealErr)
	}
	tip, sealErr := l.current.close(sealWith(reason))
	return tip, errors.Join(err, sealErr)
}

// Close writes what is queued and lets go of a log from [Append] without
// sealing it. After [Log.Seal] it does nothing.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, err := l.current.close(nil); !errors.Is(err, ErrClosed) {
		return err
	}
	return nil
}

func sealWith(reason string) func(draft) draft {
	return func(d draft) draft { return d.name("reason", reason) }
}

// RollOver makes a log from [Create] go on in a new, linked file whenever the
// current one passes size bytes. Each file verifies alone: an outcome goes to
// the file of its decision, which is sealed once it awaits no more.
func (l *Log) RollOver(size int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.rollAt, l.earlier = size, map[uint64]*writer{}
}

func (l *Log) long() bool {
	if l.rollAt == 0 || l.sealed {
		return false
	}
	size, _ := l.current.load()
	return size >= l.rollAt
}

// rollIfLong leaves the current file in use if a new one cannot be begun.
func (l *Log) rollIfLong() {
	l.mu.RLock()
	long := l.long()
	l.mu.RUnlock()
	if !long {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.long() || l.current.commit() != nil {
		return
	}
	session := l.session
	session.Continues = strings.TrimSuffix(filepath.Base(l.current.file.Name()), Extension)
	if next, _, err := begin(l.dir, l.key, session); err == nil {
		l.earlier[l.part], l.current = l.current, next
		l.part++
		_ = l.sealIfAnswered(l.part - 1) // All its decisions are on disk; at worst it reads as interrupted.
	}
}

func (l *Log) sealIfAnswered(part uint64) error {
	w := l.earlier[part]
	if w == nil {
		return nil
	}
	if _, awaited := w.load(); awaited > 0 {
		return nil
	}
	delete(l.earlier, part)
	_, err := w.close(sealWith(reasonRolled))
	return err
}
