package spangate

import (
	"errors"
	"sync"
	"time"

	"postern/spangate/disguise"
	"postern/spangate/fingerprint"
)

// Config says what a tripwire protects, and what may leave all the same.
type Config struct {
	Options
	Spans   []Span   // paths may be absolute, or start at the root or the working folder
	Receipt *Receipt // may be nil
	Signers []Key    // the keys that may have signed Receipt
}

// Leak names the lines that a blocked message carried. It holds none of their text.
type Leak struct{ Span }

// Tripwire checks the messages of one conversation. It is safe for concurrent use.
type Tripwire struct {
	root Hash

	mu        sync.Mutex
	index     *Index // nil once closed
	edits     *edits
	served    *served
	joiner    disguise.Joiner
	unwrapper disguise.Unwrapper
	spare     disguise.Unwrapper // for the joins of a large message

	used         time.Time // when the last message came
	lookingAhead bool
}

// Arm opens an index, refreshing it if it is stale, and reads the served spans.
func Arm(c Config) (*Tripwire, error) {
	index, report, err := Open(c.Options)
	if err != nil {
		return nil, err
	}
	served, err := readServed(c, index.Root())
	if err != nil {
		return nil, errors.Join(err, index.Close())
	}
	if report.Files == 0 {
		c.warnf("the tripwire has nothing to protect yet: %s holds no text files", index.Root())
	}
	served.learn(index.table)
	return &Tripwire{root: newMerkleTree(served.leaves).root(), index: index, edits: newEdits(index), served: served}, nil
}

// Root is the Merkle root of the served spans, as a receipt for them has it.
func (t *Tripwire) Root() string { return t.root.String() }

// Check examines one outgoing message, which must be valid JSON. Messages must
// come in the order in which they are sent: one that passes may be the first
// part of a passage that a later one completes. One that does not is forgotten.
//
// An error means that the message could not be examined, and must be refused.
func (t *Tripwire) Check(message []byte) (*Leak, error) {
	return t.check(func() [][]byte { return t.joiner.Join(message) })
}

// CheckText is [Tripwire.Check] for plain text.
func (t *Tripwire) CheckText(text []byte) (*Leak, error) {
	return t.check(func() [][]byte { return t.joiner.JoinText(text) })
}

func (t *Tripwire) check(join func() [][]byte) (*Leak, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.index == nil {
		return nil, errors.New("the tripwire is closed")
	}
	if err := t.index.intact(); err != nil {
		return nil, err
	}
	if err := t.look(); err != nil {
		return nil, err
	}
	leak, err := t.examine(join()...)
	if (leak != nil || err != nil) && t.forget() {
		leak, err = t.examine(join()...)
	}
	if leak == nil && err == nil {
		t.joiner.Sent()
	}
	return leak, err
}

// forget drops what earlier messages left if it is no reason to block the
// present one, and reports whether that is worth a second look.
func (t *Tripwire) forget() bool {
	// Served lines in another order may spell an unserved passage. A short
	// piece is served by chance, and is excused only from the far-fetched joins.
	const noChance = 24
	news := fingerprint.Normalize(nil, t.joiner.News())
	quoted := len(news) > 0 && t.served.holds(news)
	if quoted {
		t.joiner.ForgetDetours()
	}
	// What has already left must not block what follows it, and it would once
	// an edit has put the same text into a file.
	return t.joiner.Forget(func(carried []byte) bool { return quoted && len(news) >= noChance || t.trips(carried) }) || quoted
}

func (t *Tripwire) trips(text []byte) bool {
	leak, err := t.examine(text)
	return leak != nil || err != nil
}

func (t *Tripwire) examine(texts ...[]byte) (leak *Leak, err error) {
	if len(texts[0]) > screenPart && t.screen(texts) {
		return nil, nil
	}
	indexes := t.indexes()
	err = t.unwrapper.Unwrap(texts, func(symbols []byte) bool {
		for _, index := range indexes {
			if leak == nil {
				leak = t.find(index, symbols)
			}
		}
		return leak == nil
	})
	return leak, err
}

// indexes puts edits first: their line numbers are the current ones.
func (t *Tripwire) indexes() []*Index {
	if t.edits.index == nil {
		return []*Index{t.index}
	}
	return []*Index{t.edits.index, t.index}
}

// find returns the first unserved passage in symbols, as far as it runs on.
func (t *Tripwire) find(index *Index, symbols []byte) *Leak {
	const (
		gap    = 8    // lines without a window that a passage may span
		enough = 4096 // matches after which its end no longer matters
	)
	var leak *Leak
	matches := 0
	for window, matched := range index.table.Matches(symbols) {
		if t.served.sums[window.Sum()] || leak == nil && t.served.overhangs(window, matched) {
			continue
		}
		switch span := index.locate(window); {
		case leak == nil:
			leak = &Leak{span}
		case span.Path == leak.Path && leak.Start <= span.Start && span.Start <= leak.End+gap:
			leak.End = max(leak.End, span.End)
		}
		if matches++; matches == enough {
			break
		}
	}
	return leak
}

// Close releases the index. Every later check fails.
func (t *Tripwire) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	index := t.index
	if t.index = nil; index == nil {
		return nil
	}
	return index.Close()
}
