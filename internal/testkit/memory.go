package testkit

import "runtime"

// Allocated returns how many bytes the process allocates while work runs, so the
// test must not be a parallel one.
func Allocated(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}
