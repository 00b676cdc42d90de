package gateway

import (
	"sync/atomic"
	"time"
)

// disk is the one that the logs are on.
type disk struct {
	path    string
	floor   int64
	hadRoom atomic.Pointer[time.Time]
}

// full also holds when the free space cannot be read.
func (d *disk) full() bool {
	if last := d.hadRoom.Load(); last != nil && time.Since(*last) < moment {
		return false
	}
	if free, err := freeSpace(d.path); err != nil || free < uint64(d.floor) {
		return true
	}
	d.hadRoom.Store(new(time.Now()))
	return false
}
