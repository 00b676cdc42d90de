// Package resident keeps a long-running process small. Starting up touches
// most of the program file, and the kernel maps far more around each touch.
package resident

import (
	"runtime"
	"runtime/debug"
	"time"
)

// mostMapped is more of the program than serving a call needs. So calls alone
// cause no trim, and do not pay for fetching their pages again.
const mostMapped = 9 << 20

// TrimSoon lets go of the program's pages once start-up is over. They stay in
// the page cache, and those still in use come back on demand. It does so again
// whenever the process rests with many mapped, and returns the unused heap too
// if a burst of work has ended.
func TrimSoon() {
	time.AfterFunc(100*time.Millisecond, func() {
		var memory runtime.MemStats
		var work activity
		mapped := meter()
		trim()
		// The first listing and call map much again, so the first looks come sooner.
		for pause := 50 * time.Millisecond; ; pause = min(pause+pause/8, time.Second) {
			time.Sleep(pause)
			runtime.ReadMemStats(&memory)
			resting, afterBurst := work.look(memory.TotalAlloc)
			if afterBurst {
				debug.FreeOSMemory()
			}
			if afterBurst || resting && mapped() > mostMapped {
				trim()
			}
		}
	})
}

// activity tells work from rest by the bytes allocated so far.
type activity struct{ atLastLook, atLastBurst uint64 }

// look reports whether next to nothing was allocated since the last look, and
// if so, whether much was since the last burst.
func (a *activity) look(allocated uint64) (resting, afterBurst bool) {
	const much, little = 2 << 20, 16 << 10
	resting, a.atLastLook = allocated-a.atLastLook < little, allocated
	if afterBurst = resting && allocated-a.atLastBurst >= much; afterBurst {
		a.atLastBurst = allocated
	}
	return resting, afterBurst
}
