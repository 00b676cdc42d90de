// Package approval keeps the calls that wait for a person, in a folder that
// every Postern process of the user shares.
//
// A request is one file, named ID.EXPIRES.CALL.STATE. An answer renames it from
// "ask" to "yes" or "no", and using the answer removes it. The file system makes
// each of those steps happen once, whoever races for it. CALL is "held" while a
// process holds the call open, and otherwise the SHA-256 of the call, by which
// its retry finds the answer.
package approval

import (
	"crypto/rand"
	"encoding/hex"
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
	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/atomicfile"
	"postern/internal/state"
)

const (
	// MaxArguments bounds the size of a call that can be put to a person.
	MaxArguments = 16 << 20
	// The bounds of the queue. The oldest refused calls make room.
	maxRequests  = 256
	maxQueueSize = 64 << 20
	// refusedLife is how long a refused call can be approved, and retryLife how
	// long the approval then waits for the retry.
	refusedLife = time.Hour
	retryLife   = 15 * time.Minute
)

// ErrGone means that no request has the id: it was answered, withdrawn or has expired.
var ErrGone = errors.New("nothing waits under this id; it may have been answered, withdrawn or timed out")

// Queue is the folder of requests.
type Queue struct{ dir string }

// Open returns the queue of a state folder. It does no I/O.
func Open(dir state.Dir) Queue { return Queue{dir.Path("approvals")} }

// Prepare creates the folder, so that it belongs to a service's account even if
// an administrator is the first to watch it.
func (q Queue) Prepare() error { return os.MkdirAll(q.dir, 0o700) }

// entry is the name of a request's file.
type entry struct {
	id      string
	expires time.Time
	call    string
	state   string
}

const (
	heldCall                  = "held"
	asked, approved, rejected = "ask", "yes", "no"
)

func (q Queue) path(e entry) string {
	return filepath.Join(q.dir, fmt.Sprintf("%s.%d.%s.%s", e.id, e.expires.UnixMilli(), e.call, e.state))
}

// entries lists the requests, soonest to expire first, and removes the expired
// ones, since their arguments may be secret.
func (q Queue) entries() ([]entry, error) {
	files, err := os.ReadDir(q.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []entry
	for _, file := range files {
		parts := strings.Split(file.Name(), ".")
		if len(parts) != 4 {
			continue
		}
		millis, err := strconv.ParseInt(parts[1], 10, 64)
		switch e := (entry{parts[0], time.UnixMilli(millis), parts[2], parts[3]}); {
		case err != nil:
		case time.Now().After(e.expires):
			os.Remove(q.path(e))
		default:
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.expires.Compare(b.expires) })
	return entries, nil
}

func newID() string {
	var id [4]byte
	_, _ = rand.Read(id[:]) // it cannot fail
	return hex.EncodeToString(id[:])
}

func (q Queue) add(e entry, call Call, others []entry) error {
	if len(call.Arguments) > MaxArguments {
		return fmt.Errorf("its arguments are larger than %d MiB", MaxArguments>>20)
	}
	data, err := json.Marshal(record{formatVersion, time.Now().UTC(), call}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	if err := q.makeRoom(int64(len(data)), others); err != nil {
		return err
	}
	if err := q.Prepare(); err != nil {
		return err
	}
	return atomicfile.Create(q.path(e), data, 0o600)
}

// makeRoom removes nothing unless that lets a file of this size in.
func (q Queue) makeRoom(size int64, others []entry) error {
	sizes := make([]int64, len(others))
	for i, e := range others {
		if info, err := os.Lstat(q.path(e)); err == nil {
			sizes[i] = info.Size()
			size += sizes[i]
		}
	}
	var evicted []entry
	for i := 0; len(others)-len(evicted) >= maxRequests || size > maxQueueSize; i++ {
		if i == len(others) {
			return fmt.Errorf("the queue is full, at %d calls or %d MiB", maxRequests, maxQueueSize>>20)
		}
		if e := others[i]; e.call != heldCall && e.state == asked {
			evicted, size = append(evicted, e), size-sizes[i]
		}
	}
	for _, e := range evicted {
		os.Remove(q.path(e))
	}
	return nil
}

// Defer files a call that was refused for want of an answer, and returns the id
// by which a person can let its retry through. The same call keeps its id.
func (q Queue) Defer(call Call) (id string, err error) {
	entries, err := q.entries()
	if err != nil {
		return "", err
	}
	e := entry{newID(), time.Now().Add(refusedLife), call.digest(), asked}
	for _, other := range entries {
		if other.call == e.call && other.state == asked {
			return other.id, nil
		}
	}
	return e.id, q.add(e, call, entries)
}

// Redeem uses up an approval of exactly this call, and reports whether there was one.
func (q Queue) Redeem(call Call) bool {
	entries, _ := q.entries() // an unreadable queue approves nothing
	if len(entries) == 0 {
		return false
	}
	digest := call.digest()
	return slices.ContainsFunc(entries, func(e entry) bool {
		return e.call == digest && e.state == approved && os.Remove(q.path(e)) == nil
	})
}

// Pending returns what waits for an answer, oldest first.
func (q Queue) Pending() ([]Request, error) {
	entries, err := q.waiting()
	if err != nil {
		return nil, err
	}
	var requests []Request
	for _, e := range entries {
		r, err := q.read(e)
		switch {
		case errors.Is(err, fs.ErrNotExist): // answered meanwhile
		case err != nil:
			return nil, err
		default:
			requests = append(requests, r)
		}
	}
	slices.SortFunc(requests, func(a, b Request) int { return a.Asked.Compare(b.Asked) })
	return requests, nil
}

// IDs returns the ids of what waits, without reading any arguments.
func (q Queue) IDs() ([]string, error) {
	entries, err := q.waiting()
	var ids []string
	for _, e := range entries {
		ids = append(ids, e.id)
	}
	return ids, err
}

// Sweep removes the requests that have expired or whose holder has died.
func (q Queue) Sweep() { _, _ = q.waiting() }

// waiting leaves out, and removes, the calls whose holder has died.
func (q Queue) waiting() ([]entry, error) {
	entries, err := q.entries()
	return slices.DeleteFunc(entries, func(e entry) bool {
		if e.call == heldCall && !alive(q.holderPath(e.id)) {
			os.Remove(q.path(e))
			return true
		}
		return e.state != asked
	}), err
}

func (q Queue) find(id string) (entry, error) {
	entries, err := q.waiting()
	if err != nil {
		return entry{}, err
	}
	for _, e := range entries {
		if strings.EqualFold(e.id, id) {
			return e, nil
		}
	}
	return entry{}, ErrGone
}

// Get returns one waiting request, or [ErrGone].
func (q Queue) Get(id string) (Request, error) {
	e, err := q.find(id)
	if err != nil {
		return Request{}, err
	}
	r, err := q.read(e)
	return r, gone(err)
}

// Answer allows or rejects a waiting request, or returns [ErrGone].
func (q Queue) Answer(id string, allow bool) error {
	e, err := q.find(id)
	if err != nil {
		return err
	}
	if !allow && e.call != heldCall {
		return gone(os.Remove(q.path(e)))
	}
	return gone(os.Rename(q.path(e), q.path(e.answered(allow))))
}

func (e entry) answered(allow bool) entry {
	if e.state = rejected; allow {
		e.state = approved
	}
	if e.call != heldCall {
		e.expires = time.Now().Add(retryLife)
	}
	return e
}

func gone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return ErrGone
	}
	return err
}
