package spangate

import (
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"postern/spangate/fingerprint"
)

const (
	// screenPart is the number of symbols that one core searches at a time.
	// A text no longer than that is not worth sharing out.
	screenPart = 32 << 10
	// screenBacklog bounds the parts that wait for a core.
	screenBacklog = 256
)

var partBuffers = sync.Pool{New: func() any { return new([]byte) }}

// screen reports whether texts are certain to pass. The message and its joins are
// decoded side by side, and whichever core is free searches their readings. Those
// change nothing and name no lines, so a verdict never depends on their order:
// any doubt is left to [Tripwire.find].
func (t *Tripwire) screen(texts [][]byte) (passes bool) {
	var doubt atomic.Bool
	var decoders, searches errgroup.Group
	searches.SetLimit(screenBacklog)
	share := func(symbols []byte) (more bool) {
		for part := range fingerprint.Parts(symbols, screenPart) {
			held := partBuffers.Get().(*[]byte) // The next reading overwrites symbols.
			*held = append((*held)[:0], part...)
			searches.Go(func() error {
				defer partBuffers.Put(held)
				if t.holdsUnserved(*held) {
					doubt.Store(true)
				}
				return nil
			})
		}
		return !doubt.Load()
	}
	decoders.Go(func() error { return t.spare.Unwrap(texts[1:], share) })
	return errors.Join(t.unwrapper.Unwrap(texts[:1], share), decoders.Wait(), searches.Wait()) == nil && !doubt.Load()
}

func (t *Tripwire) holdsUnserved(symbols []byte) bool {
	for _, index := range t.indexes() {
		for window := range index.table.Matches(symbols) {
			if !t.served.sums[window.Sum()] {
				return true
			}
		}
	}
	return false
}
