// Package resident keeps a long-running process small. Starting up touches
// most of the program file, and the kernel maps far more around each touch.
package resident

import (
	"runtime"
	"runtime/debug"
	"time"
)

// TrimSoon lets go of the program's pages once start-up is over. They stay in
// the page cache, and those still in use come back on demand. It does so again,
// and returns the unused heap, whenever a burst of work has ended.
func TrimSoon() {
	time.AfterFunc(100*time.Millisecond, func() {
		trim()
		var memory runtime.MemStats
		var work bursts
		for range time.Tick(time.Second) {
			if runtime.ReadMemStats(&memory); work.ended(memory.TotalAlloc) {
				debug.FreeOSMemory()
				trim()
			}
		}
	})
}

// bursts tells work from rest by the bytes allocated so far.
type bursts struct{ atLastLook, atLastEnd uint64 }

// ended reports whether much was allocated since it last said so, and next to
// nothing since the last look. An occasional small call is no burst, so it does
// not pay for fetching its pages again.
func (b *bursts) ended(allocated uint64) bool {
	const much, little = 2 << 20, 16 << 10
	resting := allocated-b.atLastLook < little
	if b.atLastLook = allocated; !resting || allocated-b.atLastEnd < much {
		return false
	}
	b.atLastEnd = allocated
	return true
}
