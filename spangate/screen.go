package spangate

import (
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

// screen reports whether texts are certain to pass. The other cores search each
// reading while this one decodes the next. They change nothing and name no lines,
// so a verdict never depends on their order: any doubt is left to [Tripwire.find].
func (t *Tripwire) screen(texts [][]byte) (passes bool) {
	var doubt atomic.Bool
	var searches errgroup.Group
	searches.SetLimit(screenBacklog)
	err := t.unwrapper.Unwrap(texts, func(symbols []byte) bool {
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
	})
	return searches.Wait() == nil && err == nil && !doubt.Load()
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
