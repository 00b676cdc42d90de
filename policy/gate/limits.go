package gate

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/adler32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"

	"postern/internal/atomicfile"
	"postern/internal/state"
	"postern/policy"
)

// limit counts n calls, which is 0 or 1, and refuses if there is no room for one.
func (g *Gate) limit(p *policy.Policy, a *policy.Action, n uint32) policy.Decision {
	if !a.IsCall() || p.Limits == (policy.Limits{PerMinute: policy.Unlimited, PerDay: policy.Unlimited}) {
		return policy.Decision{}
	}
	d, err := g.counters.count(p.Limits, n, time.Now)
	if err != nil {
		return policy.Decision{
			Verdict: policy.Deny, Rule: "limits",
			Reason: fmt.Sprintf("The counters of the call limits cannot be used: %v.", err),
			Remedy: fmt.Sprintf("Removing %s starts them again from zero.", g.counters.path()),
		}
	}
	return d
}

// counters are one tenant's calls of the last minute and the last day, in a
// file that all processes share under a lock. It is not synced: it outlives any
// process, and only a power cut can lose the last few seconds.
type counters struct {
	state  state.Dir
	tenant string
	mu     sync.Mutex // spares the threads of one process a wait in the kernel
}

func (c *counters) path() string { return c.state.Path("limits", state.FileName(c.tenant)) }

func (c *counters) count(limits policy.Limits, n uint32, clock func() time.Time) (policy.Decision, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	file, err := c.open()
	if err != nil {
		return policy.Decision{}, err
	}
	defer file.Close()
	var buffer [tallySize + 1]byte
	size, err := file.ReadAt(buffer[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return policy.Decision{}, err
	}
	var t tally
	if !t.decode(buffer[:size]) {
		return policy.Decision{}, errors.New("their file is damaged or from a newer Postern")
	}
	now := clock() // under the lock, or a slow process would seem to set it back
	for i, w := range []struct {
		name  string
		span  time.Duration
		limit int64
	}{{"minute", time.Minute, limits.PerMinute}, {"day", 24 * time.Hour, limits.PerDay}} {
		step := w.span / (slots - 1)
		rewound := t[i].advance(now.UnixNano() / int64(step))
		if wait := t[i].slotsUntilBelow(w.limit); wait > 0 {
			var err error
			if rewound {
				_, err = file.WriteAt(t.encode(buffer[:0]), 0)
			}
			return policy.Decision{
				Verdict: policy.Deny, Rule: "limits.per_" + w.name,
				Reason: fmt.Sprintf("The limit of %d calls a %s is reached.", w.limit, w.name),
				Remedy: fmt.Sprintf("Try again in %v, or raise limits.per_%s in the policy.", time.Duration(wait)*step, w.name),
			}, err
		}
	}
	t[0].calls[0] += n
	t[1].calls[0] += n
	_, err = file.WriteAt(t.encode(buffer[:0]), 0)
	return policy.Decision{}, err
}

// open creates the file whole, so that an empty one is known to be damaged.
func (c *counters) open() (*lockedfile.File, error) {
	path := c.path()
	file, err := lockedfile.OpenFile(path, os.O_RDWR, 0)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := atomicfile.Create(path, new(tally).encode(nil), 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return lockedfile.OpenFile(path, os.O_RDWR, 0)
}

// slots is one more than a window's sixtieths, so that no stretch of a full
// minute or day, wherever it starts, holds more calls than the limit.
const slots = 61

// window counts calls by age: calls[0] is the slot numbered newest.
type window struct {
	newest int64
	calls  [slots]uint32
}

// advance ages the counts. If the clock went back they are kept as they are,
// and it reports true.
func (w *window) advance(slot int64) (rewound bool) {
	age := min(slot-w.newest, slots)
	if age > 0 {
		copy(w.calls[age:], w.calls[:])
		clear(w.calls[:age])
	}
	w.newest = slot
	return age < 0
}

// slotsUntilBelow returns how many slots must pass before there is room for a call.
func (w *window) slotsUntilBelow(limit int64) int {
	var sum int64
	for age, calls := range w.calls {
		if sum += int64(calls); sum >= limit {
			return slots - age
		}
	}
	return 0
}

// tally is the content of the file: tallyMagic, the minute's window and the
// day's, in big-endian order, and the Adler-32 of all that.
type tally [2]window

const (
	tallyMagic = "postern limits 1\n"
	tallySize  = len(tallyMagic) + 2*(8+4*slots) + 4
)

func (t *tally) encode(out []byte) []byte {
	out = append(out, tallyMagic...)
	for i := range t {
		out = binary.BigEndian.AppendUint64(out, uint64(t[i].newest))
		for _, calls := range t[i].calls {
			out = binary.BigEndian.AppendUint32(out, calls)
		}
	}
	return binary.BigEndian.AppendUint32(out, adler32.Checksum(out))
}

func (t *tally) decode(data []byte) bool {
	if len(data) != tallySize || string(data[:len(tallyMagic)]) != tallyMagic ||
		adler32.Checksum(data[:tallySize-4]) != binary.BigEndian.Uint32(data[tallySize-4:]) {
		return false
	}
	data = data[len(tallyMagic):]
	for i := range t {
		t[i].newest, data = int64(binary.BigEndian.Uint64(data)), data[8:]
		for age := range t[i].calls {
			t[i].calls[age], data = binary.BigEndian.Uint32(data), data[4:]
		}
	}
	return true
}
