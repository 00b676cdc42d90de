package witness

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"postern/audit"
	"postern/internal/atomicfile"
)

// Refusal says why a witness will not co-sign a log.
type Refusal struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

func (r *Refusal) Error() string { return "the witness refuses " + r.ID + ": " + r.Reason }

// errStale says that the sender did not know the latest checkpoint.
var errStale = errors.New("the witness has moved on; ask it for its checkpoints again")

// Witness co-signs the logs of some signers. It is safe for concurrent use.
type Witness struct {
	dir     string
	key     *audit.Key
	signers []audit.PublicKey
	lock    *flock.Flock

	mu     sync.Mutex
	latest map[string]Checkpoint
}

// Key returns the key of the witness in dir, and creates both on first use.
// All but the key may be read by other accounts, so that they can verify.
func Key(dir string) (*audit.Key, error) {
	if err := os.MkdirAll(filepath.Join(dir, latestFolder), 0o755); err != nil {
		return nil, fmt.Errorf("cannot create the witness's folder: %w", err)
	}
	return audit.LoadOrCreateKey(filepath.Join(dir, "witness.key"))
}

// Open starts the witness in dir. Only one process at a time can, since two
// could co-sign the two sides of a fork.
func Open(dir string, signers []audit.PublicKey) (*Witness, error) {
	key, err := Key(dir)
	if err != nil {
		return nil, err
	}
	w := &Witness{dir: dir, key: key, signers: signers, lock: flock.New(filepath.Join(dir, "lock")), latest: map[string]Checkpoint{}}
	if mine, err := w.lock.TryLock(); !mine {
		return nil, cmp.Or(err, fmt.Errorf("another witness is running in %s", dir))
	}
	checkpoints, err := ReadFolder(dir)
	for _, c := range checkpoints {
		err = cmp.Or(err, c.check([]audit.PublicKey{key.PublicKey()}))
		w.latest[c.ID] = c
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// PublicKey is what verifiers give as --witness-key.
func (w *Witness) PublicKey() audit.PublicKey { return w.key.PublicKey() }

func (w *Witness) Close() error { return w.lock.Close() }

// Checkpoints returns the latest checkpoint of each log.
func (w *Witness) Checkpoints(context.Context) ([]Checkpoint, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedFunc(maps.Values(w.latest), func(a, b Checkpoint) int { return cmp.Compare(a.ID, b.ID) }), nil
}

// Extend reads a log from an offset, and co-signs the last signed line there.
// The offset is that of the last line co-signed so far, so that the witness
// sees that the log still has it. A log that has not, or that does not verify,
// gets a [*Refusal].
func (w *Witness) Extend(_ context.Context, id string, offset int64, text io.Reader) (Checkpoint, error) {
	w.mu.Lock()
	known := w.latest[id]
	w.mu.Unlock()
	if offset != known.Size-known.LastLine {
		return known, errStale
	}
	reader := audit.NewReader(text, audit.Trust{Keys: w.signers})
	if known.Lines > 0 {
		if err := stillHas(text, &known); err != nil {
			return known, err
		}
		reader = audit.NewReaderAt(text, known.Signer, known.Anchor)
	}
	next, err := advance(id, reader)
	if err != nil || next.Lines == 0 {
		return known, err
	}
	if !slices.Contains(w.signers, next.Signer) {
		return known, &Refusal{id, "its key is no longer one that --pubkey names"}
	}
	return next, w.keep(&known, &next)
}

func stillHas(text io.Reader, known *Checkpoint) error {
	line := make([]byte, known.LastLine)
	switch _, err := io.ReadFull(text, line); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return &Refusal{known.ID, fmt.Sprintf("it shrank or was removed: it had %d lines", known.Lines)}
	case err != nil:
		return err
	case sha256.Sum256(line) != known.Tip:
		return &Refusal{known.ID, fmt.Sprintf("it forked: line %d is not the one that was co-signed", known.Lines)}
	}
	return nil
}

// advance returns the zero Checkpoint if there is no new signed line.
func advance(id string, reader *audit.Reader) (next Checkpoint, err error) {
	for result := reader.Result(); ; {
		block, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return next, nil
		case err != nil:
			return next, err
		case result.Fault != nil:
			return next, &Refusal{id, result.Fault.Error()}
		case result.Session.ID != id:
			return next, &Refusal{id, "its header names another id"}
		}
		for line := range block.Lines() {
			if line.Number == result.Vouched.Lines {
				anchor := audit.Anchor{ID: id, Position: result.Vouched, Sealed: result.Seal != nil}
				next = Checkpoint{Anchor: anchor, LastLine: int64(len(line.Text)), Signer: result.Session.Key}
			}
		}
	}
}

// keep signs next and puts it on disk, unless the log has moved on from known.
func (w *Witness) keep(known, next *Checkpoint) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.latest[next.ID].Position != known.Position {
		return errStale
	}
	if err := next.sign(w.key, time.Now()); err != nil {
		return err
	}
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	text = append(text, '\n')
	if err := atomicfile.Replace(filepath.Join(w.dir, latestFolder, next.ID+".json"), text, 0o644); err != nil {
		return err
	}
	w.latest[next.ID] = *next
	// The latest checkpoint implies the earlier ones; the history adds when each was seen.
	history, err := os.OpenFile(filepath.Join(w.dir, "history"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = history.Write(text)
	return errors.Join(err, history.Close())
}
