package witness

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"postern/audit"
)

// Cosigner is a [Witness], here or behind a [Client].
type Cosigner interface {
	Checkpoints(ctx context.Context) ([]Checkpoint, error)
	Extend(ctx context.Context, id string, offset int64, text io.Reader) (Checkpoint, error)
}

// maxPiece is how much of a log one Extend carries.
const maxPiece = 16 << 20

// Follower shows a witness what is new in a folder of logs. It keeps nothing on
// disk: the witness's checkpoints say where to go on, so it catches up after any break.
type Follower struct {
	Dir     string
	Signers []audit.PublicKey // whose logs belong in Dir, so that a missing one is noticed
	Witness Cosigner

	known   map[string]Checkpoint // nil until fetched, and after an error
	shown   map[string]fileState  // by path
	missing map[string]bool       // ids already reported
}

type fileState struct {
	id      string
	size    int64
	changed time.Time
	refusal string    // why the witness refused it, if it did
	refused time.Time // and when it last did
}

// askAgain is how long a refusal stands. The witness may since have been given
// a rotated key, and a sealed log never changes to prompt another try.
const askAgain = time.Minute

func (s fileState) settled(now fs.FileInfo) bool {
	return s.size == now.Size() && s.changed.Equal(now.ModTime()) && (s.refusal == "" || time.Since(s.refused) < askAgain)
}

// Round is what one [Follower.Sync] did. A log's refusal is reported once for each reason.
type Round struct {
	Cosigned []Checkpoint `json:"cosigned"`
	Refused  []*Refusal   `json:"refused"`
}

// Sync shows the witness every log that changed since the last call.
func (f *Follower) Sync(ctx context.Context) (round Round, err error) {
	if err = f.sync(ctx, &round); err != nil {
		f.known = nil
	}
	return round, err
}

func (f *Follower) sync(ctx context.Context, round *Round) error {
	if f.known == nil {
		checkpoints, err := f.Witness.Checkpoints(ctx)
		if err != nil {
			return err
		}
		f.known, f.shown, f.missing = map[string]Checkpoint{}, map[string]fileState{}, map[string]bool{}
		for _, c := range checkpoints {
			f.known[c.ID] = c
		}
	}
	paths, err := audit.List(f.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	present := map[string]bool{}
	for _, path := range paths {
		if err := round.note(f.show(ctx, path, round)); err != nil {
			return err
		}
		present[f.shown[path].id] = true
	}
	for _, id := range slices.Sorted(maps.Keys(f.known)) {
		c := f.known[id]
		if present[id] || f.missing[id] || !slices.Contains(f.Signers, c.Signer) {
			continue
		}
		f.missing[id] = true
		_, err := f.Witness.Extend(ctx, id, c.Size-c.LastLine, strings.NewReader(""))
		if err := round.note(err); err != nil {
			return err
		}
	}
	return nil
}

// note keeps a refusal, and returns any other error.
func (r *Round) note(err error) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		r.Refused = append(r.Refused, refusal)
		return nil
	}
	return err
}

func (f *Follower) show(ctx context.Context, path string, round *Round) error {
	info, err := os.Stat(path)
	last := f.shown[path]
	if err != nil || last.settled(info) {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	glance, err := audit.Peek(path)
	state := fileState{id: glance.Session.ID, size: info.Size(), changed: info.ModTime()}
	if err != nil {
		err = &Refusal{info.Name(), "it has no header"}
	} else {
		err = f.send(ctx, file, state.id, state.size, round)
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		if state.refusal, state.refused = refusal.Reason, time.Now(); state.refusal == last.refusal {
			err = nil
		}
	}
	f.shown[path] = state
	return err
}

// send takes the witness from its checkpoint of a log as far as it will go.
func (f *Follower) send(ctx context.Context, file *os.File, id string, size int64, round *Round) error {
	first := f.known[id]
	if size > first.Size {
		// A line that a power loss could still take back must not be co-signed.
		// Read-only media cannot sync, and need not.
		_ = file.Sync()
	}
	for at := first; ; {
		offset := at.Size - at.LastLine
		next, err := f.Witness.Extend(ctx, id, offset, io.NewSectionReader(file, offset, min(max(size-offset, 0), maxPiece)))
		if err != nil {
			return err
		}
		done := next.Size <= at.Size || next.Size >= size
		if at = next; at.Lines > 0 {
			f.known[id] = at
		}
		if done {
			if at.Lines > first.Lines {
				round.Cosigned = append(round.Cosigned, at)
			}
			return nil
		}
	}
}
